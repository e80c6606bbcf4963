rule_files: [../../../manifests/prometheus/unstored-writes.yaml]
tests:
  - name: updates on two API servers that neither replica sees
    interval: 1m
    input_series:
      - {series: 'apiserver_request_total{cluster="eu", instance="1", verb="PUT", code="200", group="apps", resource="deployments"}', values: 0+180x30}
      - {series: 'apiserver_request_total{cluster="eu", instance="2", verb="APPLY", code="200", group="apps", resource="deployments"}', values: 0+180x30}
      - {series: 'loopwatch_writes_total{cluster="eu", instance="a", group="apps", resource="deployments", manager="m"}', values: 0+60x30}
      - {series: 'loopwatch_writes_total{cluster="eu", instance="b", group="apps", resource="deployments", manager="m"}', values: 0+60x30}
      - {series: 'loopwatch_writes_total{cluster="eu", instance="a", group="apps", resource="deployments", manager="m", change="unstored"}', values: 0+300x30}
      - {series: 'loopwatch_watch_up{cluster="eu", group="apps", resource="deployments"}', values: 1+0x30}
      - {series: 'loopwatch_objects{cluster="eu", group="apps", resource="deployments"}', values: 60+0x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: LoopwatchUnstoredWrites}
      - eval_time: 30m
        alertname: LoopwatchUnstoredWrites
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, group: apps, resource: deployments}
            exp_annotations:
              summary: Something keeps sending unchanged deployments.apps.
              description: |-
                Harm: The API server gets 5.0 updates a second that change nothing.
                First step: Find the writer with: loopwatch top
                A slow one shows only in the audit log or, for most kinds, through the admission webhook.

  - name: routine applies, dry runs, conflicts, stored writes and unwatched resources are quiet
    interval: 1m
    input_series:
      # 3000 objects, each applied once a minute, on an API server that two jobs scrape.
      - {series: 'apiserver_request_total{job="a", verb="APPLY", code="200", resource="configmaps"}', values: 0+3000x30}
      - {series: 'apiserver_request_total{job="b", verb="APPLY", code="200", resource="configmaps"}', values: 0+3000x30}
      - {series: 'apiserver_request_total{job="a", verb="APPLY", code="200", resource="configmaps", dry_run="All"}', values: 0+3000x30}
      - {series: 'apiserver_request_total{job="a", verb="PUT", code="409", resource="configmaps"}', values: 0+3000x30}
      - {series: 'loopwatch_watch_up{resource="configmaps"}', values: 1+0x30}
      - {series: 'loopwatch_objects{resource="configmaps"}', values: 3000+0x30}
      - {series: 'apiserver_request_total{verb="PATCH", code="200", resource="pods", subresource="status"}', values: 0+3000x30}
      - {series: 'loopwatch_writes_total{resource="pods", change="status"}', values: 0+3000x30}
      - {series: 'loopwatch_watch_up{resource="pods"}', values: 1+0x30}
      - {series: 'loopwatch_objects{resource="pods"}', values: 10+0x30}
      - {series: 'apiserver_request_total{verb="PUT", code="200", resource="nodes"}', values: 0+3000x30}
      - {series: 'loopwatch_watch_up{resource="nodes"}', values: 0+0x30}
      - {series: 'loopwatch_objects{resource="nodes"}', values: 10+0x30}
      - {series: 'apiserver_request_total{verb="PUT", code="200", resource="leases"}', values: 0+3000x30}
    alert_rule_test:
      - {eval_time: 30m, alertname: LoopwatchUnstoredWrites}
