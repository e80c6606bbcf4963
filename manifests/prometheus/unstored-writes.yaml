# Generated from manifests/chart by 'make manifests'. Edit the chart, not this file.
groups:
  - name: loopwatch.unstored-writes
    rules:
    - alert: LoopwatchUnstoredWrites
      annotations:
        description: The API server accepts {{ $value | printf "%.1f" }} updates a second
          that it does not store. No watch shows them, but the audit log names the writer
          and the object. For most kinds, so does the admission webhook.
        runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchunstoredwrites
        summary: Something keeps sending unchanged {{ $labels.resource }}{{ with $labels.group
          }}.{{ . }}{{ end }}.
      expr: |
        (
          max by (cluster, group, resource) (
            sum by (cluster, group, resource, job) (
              rate(apiserver_request_total{verb=~"PUT|PATCH|APPLY", code=~"2..", dry_run="", subresource=~"|status|scale"}[5m])
            )
          )
          - (
            max by (cluster, group, resource) (sum without (manager, change) (rate(loopwatch_writes_total{change!~"unstored|rejected"}[5m])))
            or 0 * max by (cluster, group, resource) (loopwatch_watch_up)
          )
        )
        > 1 + max by (cluster, group, resource) (loopwatch_objects) / 60
        and max by (cluster, group, resource) (loopwatch_watch_up) == 1
      for: 15m
      labels:
        severity: warning
