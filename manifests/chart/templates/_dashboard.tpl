{{/* Takes the dashboard and the page's address, and links each row about a finding to its incident. */}}
{{- define "loopwatch.linkDashboard" -}}
{{- $page := last . -}}
{{- $object := list "kind" "namespace" "name" "pattern" -}}
{{- $tables := dict
  "Incidents, the worst first" $object
  "Objects of each incident" $object
  "What to do" $object
  "Open findings" $object
  "Autoscaler findings" (rest $object)
-}}
{{- $_ := set (first .) "links" (list (dict "type" "link" "title" "loopwatch's page" "url" $page "targetBlank" true)) -}}
{{- range $panel := (first .).panels -}}
  {{- with get $tables $panel.title -}}
    {{- $labels := list -}}
    {{- range . -}}
      {{- $labels = append $labels (printf "%s=${__data.fields.%s:percentencode}" . .) -}}
    {{- end -}}
    {{- $link := dict "title" "Open the incident" "url" (printf "%s#find/%s" $page (join "&" $labels)) "targetBlank" true -}}
    {{- $override := dict "matcher" (dict "id" "byName" "options" "Name") "properties" (list (dict "id" "links" "value" (list $link))) -}}
    {{- $_ := set $panel.fieldConfig "overrides" (append $panel.fieldConfig.overrides $override) -}}
  {{- end -}}
{{- end -}}
{{- end }}
