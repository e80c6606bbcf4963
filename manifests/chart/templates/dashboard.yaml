{{- with .Values.dashboard -}}
{{- if .enabled -}}
{{- $dashboard := $.Files.Get "files/dashboard.json" | fromJson -}}
{{- with include "loopwatch.pageUrl" $ -}}
  {{- include "loopwatch.linkDashboard" (list $dashboard .) -}}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "loopwatch.fullname" $ }}-dashboard
  namespace: {{ .namespace | default $.Release.Namespace | quote }}
  labels:
    {{- include "loopwatch.labels" $ | nindent 4 }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  loopwatch.json: {{ $dashboard | toRawJson | quote }}
{{- end }}
{{- end }}
