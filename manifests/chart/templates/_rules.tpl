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
        {{- $value = toString $value -}}
        {{- /* A finding's own team wins. */ -}}
        {{- $_ := set $rule.labels $label (ternary (printf "{{ or $labels.team %q }}" $value) $value (eq $label "team")) -}}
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

{{/* Without an address of the user's own, it is that of the page, if that has one. `--reuse-values` can bring the bare path along. */}}
{{- define "loopwatch.runbookUrl" -}}
{{- if not (has (.Values.alerts.runbookUrl | default "") (list "" "docs/alerts.md")) -}}
{{ .Values.alerts.runbookUrl }}
{{- else if .Values.pageUrl -}}
{{ include "loopwatch.pageUrl" . }}docs/alerts.md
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
<% if $labels.managers %>{{ include "loopwatch.text" "managers" }}<% else %>an unrecorded writer<% end %>
{{- end }}

{{/* The labels of loopwatch_finding_info that hold sentences. */}}
{{- define "loopwatch.textLabels" -}}
what, harm, writer, declared_in, changed_before, why, more, first_step, risk, undo, fix, fix_risk
{{- end }}

{{/* Takes more labels. An empty value takes one out of the alert's identity, and the text can still use it. */}}
{{- define "loopwatch.notIdentity" -}}
{{- range printf "%s, cause, incident, %s" . (include "loopwatch.textLabels" .) | splitList ", " | compact }}
{{ . }}: ""
{{- end }}
{{- end }}

{{/*
Takes the context and a selector of findings. It leaves out those that do not have the lead, and gives
the others their team, their sentences and, to each that stands for others, the label incident.
*/}}
{{- define "loopwatch.findingAlert" -}}
{{- $findings := last . -}}
{{- $loop := "cluster, namespace, group, kind, name, pattern" -}}
{{- $bare := printf "or on (%s) 0 * max by (%s) (%s)" $loop $loop $findings -}}
(
  {{ $findings }}
  unless on ({{ $loop }}) (loopwatch:finding:incident unless loopwatch:incident:lead)
) + on ({{ $loop }}) group_left (incident, team) topk by ({{ $loop }}) (1,
  {{- if not (first .).Values.alerts.perObject }}
  0 * loopwatch:finding:incident
  and on (cluster, incident, team) count by (cluster, incident, team) (loopwatch:finding:incident) > 1
  or on ({{ $loop }})
  {{- end }}
  0 * max without (incident) (loopwatch:finding:incident)
  {{ $bare }}
) + on ({{ $loop }}) group_left ({{ include "loopwatch.textLabels" . }}) topk by ({{ $loop }}) (1,
  loopwatch:finding:text {{ $bare }}
)
{{- end }}

{{/* Takes the context, and what to say of the object where a cap has left out the finding's sentences. */}}
{{- define "loopwatch.annotations" -}}
summary: >-
  <% if $labels.what %>{{ include "loopwatch.text" "what" }}<% else %>{{ include "loopwatch.object" . }} {{ last . }}.<% end %>
description: |-
  {{- include "loopwatch.description" (first .) | nindent 2 }}
  <%- with $labels.incident %>
  More objects are in the same incident, <% . %>. The dashboard lists them.<% end %>
incident_url: {{ include "loopwatch.find" (list "group" "kind" "namespace" "name" "pattern") | quote }}
{{- end }}

{{/* A line for each sentence that the finding has, under the heading that a report gives it. */}}
{{- define "loopwatch.description" -}}
<% if $labels.what %>Harm: {{ include "loopwatch.text" "harm" }}
{{- range list
  (list "writer" "Writer: ") (list "declared_in" "Declared in: ") (list "changed_before" "Changed before: ") (list "why" "")
  (list "first_step" "First step: ") (list "risk" "Risk: ") (list "undo" "Undo: ") (list "fix" "Fix: ") (list "fix_risk" "Risk: ")
  (list "more" "More: ")
}}
<%- if $labels.{{ first . }} %>
{{ last . }}{{ include "loopwatch.text" (first .) }}<% end %>
{{- end }}
<%- else %>
<%- if $labels.managers %>Writer: {{ include "loopwatch.text" "managers" }}
<% end %>
<%- with $labels.cause %>Possible cause: <% . %>
<% end %>First step: Read its fix in: kubectl -n {{ .Release.Namespace }} exec deploy/{{ include "loopwatch.fullname" . }} -- /loopwatch show<% end %>
{{- end }}
