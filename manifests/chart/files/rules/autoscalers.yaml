{{- $hpa := "cluster, namespace, group, kind, name, pattern" }}
{{- $severity := .Values.alerts.severity }}

# One series per finding, whichever cause each replica gives.
- record: loopwatch:autoscaler:open
  expr: |
    topk by ({{ $hpa }}) (1,
      max by ({{ $hpa }}, cause) (
        max_over_time(loopwatch_finding{pattern=~"runaway|stuck|blind"}[{{ .Values.alerts.hold }}])
      )
    )

- record: loopwatch:metrics_outage:autoscalers
  expr: |
    count by (cluster, pattern, cause) (
      loopwatch:autoscaler:open{pattern="blind", cause="metric-unavailable"}
    ) >= {{ .Values.alerts.stormSize }}

{{- range list
  (list "Runaway" "keeps growing while its metrics are at or under target")
  (list "Stuck" "stays well above the size that its metrics ask for")
  (list "Blind" "cannot compute how many pods to run")
}}
{{- $state := first . }}
- alert: LoopwatchAutoscaler{{ $state }}
  expr: |
    {{- include "loopwatch.findingAlert" (list $ (printf `loopwatch:autoscaler:open{pattern="%s"}` (lower $state))) | nindent 4 }}
    {{- if and (eq $state "Blind") (not (has "LoopwatchMetricsOutage" $.Values.alerts.disabled)) }}
    unless on (cluster, pattern, cause) loopwatch:metrics_outage:autoscalers
    {{- end }}
  for: 2m
  labels:
    severity: {{ get $severity (print "autoscaler" $state) | quote }}
    {{- include "loopwatch.notIdentity" "" | nindent 4 }}
  annotations:
    {{- include "loopwatch.annotations" (list $ (last .)) | nindent 4 }}
{{- end }}

- alert: LoopwatchMetricsOutage
  expr: |
    max by (cluster) (loopwatch:metrics_outage:autoscalers)
  for: 2m
  labels:
    severity: {{ quote $severity.autoscalerBlind }}
  annotations:
    summary: >-
      <% $value %> autoscalers cannot read their metrics.
    description: |-
      Harm: Their workloads do not follow their load.
      Possible cause: A metrics server or adapter is down.
      First step: Look for one that is not available in: kubectl get apiservices
    incident_url: "#find/pattern=blind&cause=metric-unavailable"
