{{- with .Values.pageService -}}
{{- if .enabled -}}
{{- if not $.Values.page }}
{{- fail "pageService.enabled needs page: true" }}
{{- end -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "loopwatch.fullname" $ | trunc 58 | trimSuffix "-" }}-page
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "loopwatch.labels" $ | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  # The page of a replica that is not ready says what it cannot see.
  publishNotReadyAddresses: true
  # Each replica has its own findings.
  sessionAffinity: ClientIP
  selector:
    {{- include "loopwatch.selector" $ | nindent 4 }}
  ports:
    - name: page
      port: 8081
      targetPort: page
{{- end }}
{{- end }}
