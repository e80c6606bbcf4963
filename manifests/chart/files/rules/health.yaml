{{- $install := "cluster, namespace, service" }}
{{- $severity := .Values.alerts.severity }}

# absent() alone would lose the cluster label, and stay quiet while another cluster has a target.
- alert: LoopwatchDown
  expr: |
    (
      max by ({{ $install }}) (max_over_time(up{job="loopwatch"}[6h]))
      unless max by ({{ $install }}) (up{job="loopwatch"}) == 1
    )
    or max by (cluster) (absent_over_time(up{job="loopwatch"}[6h]))
  for: 10m
  labels:
    severity: {{ quote $severity.down }}
  annotations:
    summary: loopwatch is down.
    description: Prometheus cannot scrape any replica of loopwatch, so update loops go unreported.

# The value is the number of resources, or 0 if no watch has even started.
- alert: LoopwatchBlind
  expr: |
    count by ({{ $install }}) (
      max by ({{ $install }}, group, resource) (loopwatch_watch_up) == 0
    )
    or 0 * (
      max by ({{ $install }}) (loopwatch_build_info)
      unless max by ({{ $install }}) (loopwatch_watch_up)
    )
  for: 15m
  labels:
    severity: {{ quote $severity.blind }}
  annotations:
    summary: loopwatch cannot watch <% if $value %><% $value %><% else %>any<% end %> of its resources.
    description: Update loops on them go unreported. loopwatch's log names them and says why.

- alert: LoopwatchForbidden
  expr: |
    count by ({{ $install }}) (
      max by ({{ $install }}, group, resource) (loopwatch_watch_forbidden)
      unless max by ({{ $install }}, group, resource) (loopwatch_watch_up unless loopwatch_watch_forbidden) == 1
    )
  for: 15m
  labels:
    severity: {{ $severity.forbidden | default "info" | quote }}
  annotations:
    summary: loopwatch may not watch <% $value %> of the resources that the cluster serves.
    description: Slow update loops on them go unreported. The command "loopwatch check" names them, with the rule to add.

- alert: LoopwatchSourceSilent
  expr: |
    max by ({{ $install }}, source) (loopwatch_source_up) == 0
  for: 10m
  labels:
    severity: {{ quote $severity.blind }}
  annotations:
    summary: loopwatch hears nothing from its <% if eq $labels.source "audit" %>audit log<% else %>admission webhook<% end %>.
    description: Loops that no watch shows go unreported, and those that it has shown stay open.

# Anyone who can reach the port can cause the other reasons, and they lose nothing of the API server's.
- alert: LoopwatchDroppingObservations
  expr: |
    max by ({{ $install }}, source, reason) (
      rate(loopwatch_observations_dropped_total{reason=~"overload|too-large|unfiltered"}[5m])
    ) > 0
  for: 15m
  labels:
    severity: {{ quote $severity.droppingEvidence }}
  annotations:
    summary: loopwatch keeps dropping what its <% if eq $labels.source "audit" %>audit log<% else %>admission webhook<% end %> sends.
    description: "The reason is <% $labels.reason %>. loopwatch's log says what to change."

# The two that are left out are top lists, which leave series out on any large cluster.
- alert: LoopwatchDroppingSeries
  expr: |
    max by ({{ $install }}, metric) (
      loopwatch_series_dropped{metric!~"loopwatch_object_writes_total|loopwatch_incident_rank|loopwatch_client_requests_per_second"}
    ) > 0
  for: 15m
  labels:
    severity: {{ quote $severity.droppingSeries }}
  annotations:
    summary: >-
      <% $labels.metric %> has reached its cap.
    description: loopwatch is leaving out or merging <% $value %> of its series.

- alert: LoopwatchDroppingEvidence
  expr: |
    max by ({{ $install }}) (increase(loopwatch_limit_reached_total{limit="memory"}[1h])) > 0
  labels:
    severity: {{ quote $severity.droppingEvidence }}
  annotations:
    summary: loopwatch has reached its budget for evidence.
    description: Update loops in the namespaces that change the most may go unreported.

# A failed save is tried again each second, so the counter grows for as long as the fault lasts.
- alert: LoopwatchNotSaving
  expr: |
    max by ({{ $install }}) (rate(loopwatch_state_save_failures_total[5m])) > 0
  for: 15m
  labels:
    severity: {{ quote $severity.droppingEvidence }}
  annotations:
    summary: loopwatch cannot save its state file.
    description: A restart would lose the findings and the evidence since the last save. loopwatch's log says why.
