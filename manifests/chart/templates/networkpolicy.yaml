{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "loopwatch.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "loopwatch.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- $hasWebhook := (.Values.admissionWebhook | default dict).enabled }}
  {{- $readers := and (.Values.pageService | default dict).enabled .Values.networkPolicy.pageReaders }}
  {{- if or .Values.networkPolicy.scrapers $readers $hasWebhook }}
  ingress:
    {{- with .Values.networkPolicy.scrapers }}
    - ports:
        - {port: metrics, protocol: TCP}
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- with $readers }}
    - ports:
        - {port: page, protocol: TCP}
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- if $hasWebhook }}
    - ports:
        - {port: admission, protocol: TCP}
      {{- with .Values.networkPolicy.webhookCallers | default .Values.networkPolicy.apiServer }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
  {{- end }}
  egress:
    - ports:
        {{- range .Values.networkPolicy.apiServerPorts }}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
      {{- with .Values.networkPolicy.apiServer }}
      to:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    # Some providers give pods the API server's name in place of its address.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
{{- end }}
