{{/*
The groups in files/rules, with what every alert has in common. There, <% %> is Prometheus's
templating and the usual braces are Helm's.
*/}}
{{- define "loopwatch.ruleGroups" -}}
{{- $alerts := .Values.alerts -}}
{{- $page := include "loopwatch.pageUrl" . -}}
{{- $runbook := include "loopwatch.runbookUrl" . -}}
{{- $groups := list -}}
{{- $known := list -}}
{{- range $name := list "loops" "autoscalers" "health" "unstored-writes" -}}
  {{- $text := tpl ($.Files.Get (printf "files/rules/%s.yaml" $name)) $ -}}
  {{- $rules := list -}}
  {{- range $rule := $text | replace "<%" "{{" | replace "%>" "}}" | fromYamlArray -}}
    {{- if $rule.alert -}}
      {{- $known = append $known $rule.alert -}}
      {{- with $runbook -}}
        {{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" . (lower $rule.alert)) -}}
      {{- end -}}
      {{- if and $page $rule.annotations.incident_url -}}
        {{- $_ := set $rule.annotations "incident_url" (print $page $rule.annotations.incident_url) -}}
      {{- else -}}
        {{- $_ := unset $rule.annotations "incident_url" -}}
      {{- end -}}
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

{{/* Without an address of the user's own, it is that of the page. `--reuse-values` can bring the bare path along. */}}
{{- define "loopwatch.runbookUrl" -}}
{{- if not (has (.Values.alerts.runbookUrl | default "") (list "" "docs/alerts.md")) -}}
{{ .Values.alerts.runbookUrl }}
{{- else if or .Values.pageUrl .Values.page -}}
{{ include "loopwatch.pageUrl" . | default "http://127.0.0.1:8081/" }}docs/alerts.md
{{- end -}}
{{- end }}

{{/* The page's fragment for the findings that have these of the alert's labels. An incident's id can change. */}}
{{- define "loopwatch.find" -}}
#find/{{ range $n, $label := . }}{{ if $n }}&{{ end }}{{ $label }}=<% $labels.{{ $label }} | urlquery %>{{ end }}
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
Takes the context and a selector of findings. It leaves out those that do not have the lead, and
gives the label incident to each that stands for others.
*/}}
{{- define "loopwatch.oncePerIncident" -}}
{{- $findings := last . -}}
{{- $on := "on (cluster, namespace, group, kind, name, pattern)" -}}
{{- if (first .).Values.alerts.perObject -}}
{{ $findings }}
{{- else -}}
(
  {{ $findings }} + {{ $on }} group_left (incident) (
    0 * loopwatch:finding:incident
    and on (cluster, incident) count by (cluster, incident) (loopwatch:finding:incident) > 1
  )
  or {{ $on }} {{ $findings }}
)
{{- end }}
unless {{ $on }} (loopwatch:finding:incident unless loopwatch:incident:lead)
{{- end }}

{{- define "loopwatch.others" -}}
<% with $labels.incident %> This alert stands for all findings of incident <% . %>, which the dashboard lists.<% end %>
{{- end }}
