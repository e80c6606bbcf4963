{{/*
The groups in files/rules, with what every alert has in common. There, <% %> is Prometheus's
templating and the usual braces are Helm's.
*/}}
{{- define "loopwatch.ruleGroups" -}}
{{- $alerts := .Values.alerts -}}
{{- $groups := list -}}
{{- $known := list -}}
{{- range $name := list "loops" "autoscalers" "health" "unstored-writes" -}}
  {{- $text := tpl ($.Files.Get (printf "files/rules/%s.yaml" $name)) $ -}}
  {{- $rules := list -}}
  {{- range $rule := $text | replace "<%" "{{" | replace "%>" "}}" | fromYamlArray -}}
    {{- if $rule.alert -}}
      {{- $known = append $known $rule.alert -}}
      {{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" $alerts.runbookUrl (lower $rule.alert)) -}}
      {{- range $label, $value := omit $alerts.labels "severity" -}}
        {{- $_ := set $rule.labels $label (toString $value) -}}
      {{- end -}}
    {{- end -}}
    {{- if not (has $rule.alert $alerts.disabled) -}}
      {{- $rules = append $rules $rule -}}
    {{- end -}}
  {{- end -}}
  {{- if and $rules (or (ne $name "unstored-writes") $alerts.unstoredWrites.enabled) -}}
    {{- $groups = append $groups (dict "name" (printf "loopwatch.%s" $name) "rules" $rules) -}}
  {{- end -}}
{{- end -}}
{{- range $alerts.disabled -}}
  {{- if not (has . $known) -}}
    {{- fail (printf "alerts.disabled: there is no alert %s. There are: %s" . (join ", " $known)) -}}
  {{- end -}}
{{- end -}}
{{- toYaml $groups -}}
{{- end }}

{{/* A label that anyone in the cluster can choose. In chat, <...> would be a link or a mention. */}}
{{- define "loopwatch.text" -}}
<% $labels.{{ . }} | reReplaceAll "[<>]" "_" %>
{{- end }}

{{- define "loopwatch.object" -}}
<% $labels.kind %> <% with $labels.namespace %><% . %>/<% end %>{{ include "loopwatch.text" "name" }}
{{- end }}

{{- define "loopwatch.writers" -}}
<% if $labels.managers %>{{ include "loopwatch.text" "managers" }}<% else %>not recorded<% end %>
{{- end }}

{{/*
Takes the context and a selector of findings. It leaves out those for which another finding of their
incident alerts, and gives that one the label incident.
*/}}
{{- define "loopwatch.oncePerIncident" -}}
{{- $findings := last . -}}
{{- $on := "on (cluster, namespace, group, kind, name, pattern)" -}}
{{- if (first .).Values.alerts.perObject -}}
{{ $findings }}
{{- else -}}
(
  {{ $findings }} + {{ $on }} group_left (incident) (
    0 * loopwatch:incident:lead
    and on (cluster, incident) count by (cluster, incident) (loopwatch:finding:incident) > 1
  )
  or {{ $on }} {{ $findings }}
)
unless {{ $on }} (loopwatch:finding:incident unless loopwatch:incident:lead)
{{- end -}}
{{- end }}

{{- define "loopwatch.others" -}}
<% with $labels.incident %> This alert stands for all findings of incident <% . %>, which the dashboard lists.<% end %>
{{- end }}
