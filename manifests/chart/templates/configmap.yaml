{{- if include "loopwatch.config" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "loopwatch.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- include "loopwatch.config" . | nindent 4 }}
{{- end }}
