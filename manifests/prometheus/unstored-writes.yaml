# Generated from manifests/chart by 'make manifests'. Edit the chart, not this file.
groups:
  - name: loopwatch.unstored-writes
    rules:
    - alert: LoopwatchUnstoredWrites
      annotations:
        description: |-
          Harm: The API server gets {{ $value | printf "%.1f" }} updates a second that change nothing.
          First step: Find the writer with: loopwatch top
          A slow one shows only in the audit log or, for most kinds, through the admission webhook.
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
