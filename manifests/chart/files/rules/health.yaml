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
    description: |-
      Harm: Prometheus cannot scrape any replica, so no loop is reported.
      First step: Check its pods: kubectl get pods -A -l app.kubernetes.io/name=loopwatch

{{- $log := "First step: Read why in its log: kubectl -n <% or $labels.namespace `loopwatch` %> logs -l app.kubernetes.io/name=loopwatch --tail=-1" }}

# For watches, the value is the number of resources, or 0 if no watch has even started.
- alert: LoopwatchBlind
  expr: |
    count by ({{ $install }}) (
      max by ({{ $install }}, group, resource) (loopwatch_watch_up) == 0
    )
    or 0 * (
      max by ({{ $install }}) (loopwatch_build_info)
      unless max by ({{ $install }}) (loopwatch_watch_up)
    )
    or max by ({{ $install }}, source) (loopwatch_source_up) == 0
  for: 15m
  labels:
    severity: {{ quote $severity.blind }}
  annotations:
    summary: >-
      loopwatch
      <%- if eq $labels.source "audit" %> hears nothing from its audit log
      <%- else if $labels.source %> hears nothing from its admission webhook
      <%- else %> cannot watch <% if $value %><% $value %><% else %>any<% end %> of its resources<% end %>.
    description: |-
      Harm: The loops that this would show are not reported, and open findings do not close.
      {{ $log }}

{{- /* Anyone who can reach the port can cause the other reasons for dropping, and they lose nothing of the API server's. */}}
{{- $dropping := `rate(loopwatch_observations_dropped_total{reason=~"overload|too-large"}[5m]) > 0` }}
{{- /* Those that are left out are top lists, which leave series out on any large cluster. */}}
{{- $capped := `loopwatch_series_dropped{metric!~"loopwatch_object_writes_total|loopwatch_incident_rank|loopwatch_finding_info|loopwatch_client_requests_per_second"} > 0` }}
{{- $forbidden := printf "max by (%s, group, resource) (loopwatch_watch_forbidden) unless max by (%s, group, resource) (loopwatch_watch_up unless loopwatch_watch_forbidden) == 1" $install $install }}

# A failed save is tried again each second, so that counter grows for as long as the fault lasts.
- alert: LoopwatchDegraded
  expr: |
    {{- range $n, $it := list
      (list "forbidden" $forbidden)
      (list "dropping" $dropping)
      (list "unfiltered" `rate(loopwatch_observations_dropped_total{reason="unfiltered"}[5m]) > 0`)
      (list "series" $capped)
      (list "memory" `increase(loopwatch_limit_reached_total{limit="memory"}[1h]) > 0`)
      (list "not-saving" "rate(loopwatch_state_save_failures_total[5m]) > 0")
    }}
    {{ if $n }}or {{ end }}label_replace(count by ({{ $install }}) ({{ last $it }}), "reason", "{{ first $it }}", "", "")
    {{- end }}
  for: 15m
  labels:
    severity: >-
      <% if eq $labels.reason "forbidden" %>{{ $severity.forbidden | default "info" }}
      <%- else if eq $labels.reason "series" %>{{ $severity.droppingSeries }}
      <%- else %>{{ $severity.droppingEvidence }}<% end %>
  annotations:
    summary: >-
      loopwatch
      <%- if eq $labels.reason "forbidden" %> may not watch <% $value %> of the resources that the cluster serves
      <%- else if eq $labels.reason "dropping" %> keeps dropping what its audit log or admission webhook sends
      <%- else if eq $labels.reason "unfiltered" %> gets every update through its admission webhook
      <%- else if eq $labels.reason "series" %> has reached the cap on one of its metrics
      <%- else if eq $labels.reason "memory" %> has reached its memory budget
      <%- else %> cannot save its state file<% end %>.
    description: |-
      Harm: <% if eq $labels.reason "unfiltered" %>Every update in the cluster waits for loopwatch.
      <%- else if eq $labels.reason "not-saving" %>A restart would lose recent findings. This can wait for the morning.
      <%- else %>Some loops may not be reported. This can wait for the morning.<% end %>
      <% if eq $labels.reason "forbidden" %>First step: Get the role that permits them from: kubectl -n <% or $labels.namespace `loopwatch` %> exec deploy/<% or $labels.service `loopwatch` %> -- /loopwatch check
      <%- else if eq $labels.reason "unfiltered" %>First step: Restore the matchConditions of its ValidatingWebhookConfiguration, or delete that.
      <%- else if eq $labels.reason "series" %>First step: See which in the metric loopwatch_series_dropped.
      <%- else %>{{ $log }}<% end %>
