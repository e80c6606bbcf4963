rule_files: [../../../manifests/prometheus/rules.yaml]
tests:
  - name: a cluster is down when its last replica fails or vanishes
    interval: 1m
    input_series:
      - {series: 'up{job="loopwatch", cluster="eu", instance="a"}', values: 0+0x30}
      - {series: 'up{job="loopwatch", cluster="eu", instance="b"}', values: 1+0x30}
      - {series: 'up{job="loopwatch", cluster="us", instance="c"}', values: 1+0x5 0+0x25}
      - {series: 'up{job="loopwatch", cluster="asia", instance="d"}', values: 1+0x5 stale}
    alert_rule_test:
      - {eval_time: 15m, alertname: LoopwatchDown}
      - eval_time: 30m
        alertname: LoopwatchDown
        exp_alerts:
          - exp_labels: {severity: warning, cluster: us}
            exp_annotations: &down
              summary: loopwatch is down.
              description: Prometheus cannot scrape any replica of loopwatch, so update loops go unreported.
              runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchdown
          - {exp_labels: {severity: warning, cluster: asia}, exp_annotations: *down}

  - name: a target that never loaded is down too
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1+0x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: LoopwatchDown
        exp_alerts: [{exp_labels: {severity: warning}, exp_annotations: *down}]

  - name: blind is what no replica watches, but not what was never permitted
    interval: 1m
    input_series:
      - {series: 'loopwatch_build_info{cluster="eu", instance="a"}', values: 1+0x30}
      - {series: 'loopwatch_watch_forbidden{cluster="eu", instance="a", resource="widgets"}', values: 1+0x30}
      - {series: 'loopwatch_watch_up{cluster="eu", instance="a", resource="pods"}', values: 0+0x30}
      - {series: 'loopwatch_watch_up{cluster="eu", instance="b", resource="pods"}', values: 1+0x30}
      - {series: 'loopwatch_watch_up{cluster="eu", instance="a", resource="nodes"}', values: 1+0x10 0+0x20}
      - {series: 'loopwatch_watch_up{cluster="eu", instance="b", resource="nodes"}', values: 1+0x10 0+0x20}
      - {series: 'loopwatch_build_info{cluster="us", instance="c"}', values: _x10 1+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: LoopwatchBlind}
      - eval_time: 30m
        alertname: LoopwatchBlind
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu}
            exp_annotations:
              summary: loopwatch cannot watch 1 of its resources.
              description: Update loops on them go unreported. loopwatch's log names them and says why.
              runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchblind
          - exp_labels: {severity: warning, cluster: us}
            exp_annotations:
              summary: loopwatch cannot watch any of its resources.
              description: Update loops on them go unreported. loopwatch's log names them and says why.
              runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchblind

  - name: a cap matters unless it is the top list's
    interval: 1m
    input_series:
      - {series: 'loopwatch_series_dropped{cluster="eu", instance="a", metric="loopwatch_object_writes_total"}', values: 900+0x40}
      - {series: 'loopwatch_series_dropped{cluster="eu", instance="a", metric="loopwatch_writes_total"}', values: 0+0x20 3+0x20}
      - {series: 'loopwatch_series_dropped{cluster="eu", instance="b", metric="loopwatch_writes_total"}', values: 0+0x20 2+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: LoopwatchDroppingSeries}
      - eval_time: 40m
        alertname: LoopwatchDroppingSeries
        exp_alerts:
          - exp_labels: {severity: info, cluster: eu, metric: loopwatch_writes_total}
            exp_annotations:
              summary: loopwatch_writes_total has reached its cap.
              description: loopwatch is leaving out or merging 3 of its series.
              runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchdroppingseries

  - name: lost evidence is reported for an hour, and one odd object is not
    interval: 1m
    input_series:
      - {series: 'loopwatch_limit_reached_total{cluster="eu", instance="a", limit="size"}', values: 0+1x90}
      - {series: 'loopwatch_limit_reached_total{cluster="eu", instance="a", limit="memory"}', values: 0+0x10 40+0x80}
    alert_rule_test:
      - {eval_time: 10m, alertname: LoopwatchDroppingEvidence}
      - eval_time: 60m
        alertname: LoopwatchDroppingEvidence
        exp_alerts:
          - exp_labels: {severity: info, cluster: eu}
            exp_annotations:
              summary: loopwatch has reached its budget for evidence.
              description: Update loops in the namespaces that change the most may go unreported.
              runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchdroppingevidence
      - {eval_time: 80m, alertname: LoopwatchDroppingEvidence}

  - name: a source is silent when no replica hears it
    interval: 1m
    input_series:
      - {series: 'loopwatch_source_up{cluster="eu", instance="a", source="admission"}', values: 1+0x10 0+0x20}
      - {series: 'loopwatch_source_up{cluster="eu", instance="a", source="audit"}', values: 0+0x30}
      - {series: 'loopwatch_source_up{cluster="eu", instance="b", source="audit"}', values: 1+0x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: LoopwatchSourceSilent}
      - eval_time: 25m
        alertname: LoopwatchSourceSilent
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, source: admission}
            exp_annotations:
              summary: loopwatch hears nothing from its admission webhook.
              description: Loops that no watch shows go unreported, and those that it has shown stay open.
              runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchsourcesilent

  - name: lasting drops are reported, and one flood or a port scan is not
    interval: 1m
    input_series:
      - {series: 'loopwatch_observations_dropped_total{cluster="eu", source="audit", reason="too-large"}', values: 0+0x10 1+1x30}
      - {series: 'loopwatch_observations_dropped_total{cluster="eu", source="admission", reason="overload"}', values: 0+0x10 900+0x30}
      - {series: 'loopwatch_observations_dropped_total{cluster="eu", source="admission", reason="handshake"}', values: 0+5x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: LoopwatchDroppingObservations}
      - eval_time: 30m
        alertname: LoopwatchDroppingObservations
        exp_alerts:
          - exp_labels: {severity: info, cluster: eu, source: audit, reason: too-large}
            exp_annotations:
              summary: loopwatch keeps dropping what its audit log sends.
              description: The reason is too-large. loopwatch's log says what to change.
              runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchdroppingobservations

  - name: a kind that is served but forbidden gives one low alert, until any replica may watch it
    interval: 1m
    input_series:
      - {series: 'loopwatch_watch_forbidden{namespace="lw", service="lw", instance="a", group="example.com", resource="widgets"}', values: 1+0x30}
      - {series: 'loopwatch_watch_forbidden{namespace="lw", service="lw", instance="b", group="example.com", resource="widgets"}', values: 1+0x20 stale}
      - {series: 'loopwatch_watch_up{namespace="lw", service="lw", instance="b", group="example.com", resource="widgets"}', values: _x21 1+0x9}
    alert_rule_test:
      - {eval_time: 14m, alertname: LoopwatchForbidden}
      - eval_time: 16m
        alertname: LoopwatchForbidden
        exp_alerts:
          - exp_labels: {severity: info, namespace: lw, service: lw}
            exp_annotations:
              summary: loopwatch may not watch 1 of the resources that the cluster serves.
              description: Slow update loops on them go unreported. The command "loopwatch check" names them, with the rule to add.
              runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchforbidden
      - {eval_time: 23m, alertname: LoopwatchForbidden}

  - name: so does a kind that is forbidden in one namespace, and watched in another
    interval: 1m
    input_series:
      - {series: 'loopwatch_watch_forbidden{cluster="eu", instance="a", resource="pods"}', values: 1+0x30}
      - {series: 'loopwatch_watch_up{cluster="eu", instance="a", resource="pods"}', values: 1+0x30}
    alert_rule_test:
      - eval_time: 16m
        alertname: LoopwatchForbidden
        exp_alerts:
          - exp_labels: {severity: info, cluster: eu}
            exp_annotations:
              summary: loopwatch may not watch 1 of the resources that the cluster serves.
              description: Slow update loops on them go unreported. The command "loopwatch check" names them, with the rule to add.
              runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchforbidden

  - name: saves that keep failing on any replica are reported, and one that failed is not
    interval: 1m
    input_series:
      - {series: 'loopwatch_state_save_failures_total{cluster="eu", instance="a"}', values: 0+0x10 60+60x20 1260+0x20}
      - {series: 'loopwatch_state_save_failures_total{cluster="eu", instance="b"}', values: 0+0x50}
      - {series: 'loopwatch_state_save_failures_total{cluster="us", instance="c"}', values: 0+0x10 1+0x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: LoopwatchNotSaving}
      - eval_time: 30m
        alertname: LoopwatchNotSaving
        exp_alerts:
          - exp_labels: {severity: info, cluster: eu}
            exp_annotations:
              summary: loopwatch cannot save its state file.
              description: A restart would lose the findings and the evidence since the last save. loopwatch's log says why.
              runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchnotsaving
      - {eval_time: 40m, alertname: LoopwatchNotSaving}
