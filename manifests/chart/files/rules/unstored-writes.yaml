{{- $resource := "cluster, group, resource" }}
{{- $settings := .Values.alerts.unstoredWrites }}

# The maxima keep two jobs that scrape one API server, or two replicas, from counting twice.
- alert: LoopwatchUnstoredWrites
  expr: |
    (
      max by ({{ $resource }}) (
        sum by ({{ $resource }}, job) (
          rate(apiserver_request_total{verb=~"PUT|PATCH|APPLY", code=~"2..", dry_run="", subresource=~"|status|scale"}[5m])
        )
      )
      - (
        max by ({{ $resource }}) (sum without (manager, change) (rate(loopwatch_writes_total{change!~"unstored|rejected"}[5m])))
        or 0 * max by ({{ $resource }}) (loopwatch_watch_up)
      )
    )
    > {{ $settings.perSecond }} + max by ({{ $resource }}) (loopwatch_objects) / {{ $settings.applyIntervalSeconds }}
    and max by ({{ $resource }}) (loopwatch_watch_up) == 1
  for: 15m
  labels:
    severity: {{ quote .Values.alerts.severity.unstoredWrites }}
  annotations:
    summary: Something keeps sending unchanged <% $labels.resource %><% with $labels.group %>.<% . %><% end %>.
    description: |-
      Harm: The API server gets <% $value | printf "%.1f" %> updates a second that change nothing.
      First step: Find the writer with: loopwatch top
      A slow one shows only in the audit log or, for most kinds, through the admission webhook.
