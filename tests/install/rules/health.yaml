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
              description: |-
                Harm: Prometheus cannot scrape any replica, so no loop is reported.
                First step: Check its pods: kubectl get pods -A -l app.kubernetes.io/name=loopwatch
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
              description: |-
                Harm: The loops that this would show are not reported, and open findings do not close.
                First step: Read why in its log: kubectl -n loopwatch logs -l app.kubernetes.io/name=loopwatch --tail=-1
          - exp_labels: {severity: warning, cluster: us}
            exp_annotations:
              summary: loopwatch cannot watch any of its resources.
              description: |-
                Harm: The loops that this would show are not reported, and open findings do not close.
                First step: Read why in its log: kubectl -n loopwatch logs -l app.kubernetes.io/name=loopwatch --tail=-1

  - name: a cap matters unless it is the top list's
    interval: 1m
    input_series:
      - {series: 'loopwatch_series_dropped{cluster="eu", instance="a", metric="loopwatch_object_writes_total"}', values: 900+0x40}
      - {series: 'loopwatch_series_dropped{cluster="eu", instance="a", metric="loopwatch_writes_total"}', values: 0+0x20 3+0x20}
      - {series: 'loopwatch_series_dropped{cluster="eu", instance="b", metric="loopwatch_writes_total"}', values: 0+0x20 2+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: LoopwatchDegraded}
      - eval_time: 40m
        alertname: LoopwatchDegraded
        exp_alerts:
          - exp_labels: {severity: info, cluster: eu, reason: series}
            exp_annotations:
              summary: loopwatch has reached the cap on one of its metrics.
              description: |-
                Harm: Some loops may not be reported. This can wait for the morning.
                First step: See which in the metric loopwatch_series_dropped.

  - name: lost evidence is reported for an hour, and one odd object is not
    interval: 1m
    input_series:
      - {series: 'loopwatch_limit_reached_total{cluster="eu", instance="a", limit="size"}', values: 0+1x90}
      - {series: 'loopwatch_limit_reached_total{cluster="eu", instance="a", limit="memory"}', values: 0+0x10 40+0x80}
    alert_rule_test:
      - {eval_time: 10m, alertname: LoopwatchDegraded}
      - eval_time: 60m
        alertname: LoopwatchDegraded
        exp_alerts:
          - exp_labels: {severity: info, cluster: eu, reason: memory}
            exp_annotations:
              summary: loopwatch has reached its memory budget.
              description: |-
                Harm: Some loops may not be reported. This can wait for the morning.
                First step: Read why in its log: kubectl -n loopwatch logs -l app.kubernetes.io/name=loopwatch --tail=-1
      - {eval_time: 80m, alertname: LoopwatchDegraded}

  - name: a source is silent when no replica hears it
    interval: 1m
    input_series:
      - {series: 'loopwatch_source_up{cluster="eu", instance="a", source="admission"}', values: 1+0x10 0+0x20}
      - {series: 'loopwatch_source_up{cluster="eu", instance="a", source="audit"}', values: 0+0x30}
      - {series: 'loopwatch_source_up{cluster="eu", instance="b", source="audit"}', values: 1+0x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: LoopwatchBlind}
      - eval_time: 26m
        alertname: LoopwatchBlind
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, source: admission}
            exp_annotations:
              summary: loopwatch hears nothing from its admission webhook.
              description: |-
                Harm: The loops that this would show are not reported, and open findings do not close.
                First step: Read why in its log: kubectl -n loopwatch logs -l app.kubernetes.io/name=loopwatch --tail=-1

  - name: lasting drops are reported, and one flood or a port scan is not
    interval: 1m
    input_series:
      - {series: 'loopwatch_observations_dropped_total{cluster="eu", source="audit", reason="too-large"}', values: 0+0x10 1+1x30}
      - {series: 'loopwatch_observations_dropped_total{cluster="eu", source="admission", reason="overload"}', values: 0+0x10 900+0x30}
      - {series: 'loopwatch_observations_dropped_total{cluster="eu", source="admission", reason="handshake"}', values: 0+5x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: LoopwatchDegraded}
      - eval_time: 30m
        alertname: LoopwatchDegraded
        exp_alerts:
          - exp_labels: {severity: info, cluster: eu, reason: dropping}
            exp_annotations:
              summary: loopwatch keeps dropping what its audit log or admission webhook sends.
              description: |-
                Harm: Some loops may not be reported. This can wait for the morning.
                First step: Read why in its log: kubectl -n loopwatch logs -l app.kubernetes.io/name=loopwatch --tail=-1

  - name: a kind that is served but forbidden gives one low alert, until any replica may watch it
    interval: 1m
    input_series:
      - {series: 'loopwatch_watch_forbidden{namespace="lw", service="lw", instance="a", group="example.com", resource="widgets"}', values: 1+0x30}
      - {series: 'loopwatch_watch_forbidden{namespace="lw", service="lw", instance="b", group="example.com", resource="widgets"}', values: 1+0x20 stale}
      - {series: 'loopwatch_watch_up{namespace="lw", service="lw", instance="b", group="example.com", resource="widgets"}', values: _x21 1+0x9}
    alert_rule_test:
      - {eval_time: 14m, alertname: LoopwatchDegraded}
      - eval_time: 16m
        alertname: LoopwatchDegraded
        exp_alerts:
          - exp_labels: {severity: info, namespace: lw, service: lw, reason: forbidden}
            exp_annotations:
              summary: loopwatch may not watch 1 of the resources that the cluster serves.
              description: |-
                Harm: Some loops may not be reported. This can wait for the morning.
                First step: Get the role that permits them from: kubectl -n lw exec deploy/lw -- /loopwatch check
      - {eval_time: 23m, alertname: LoopwatchDegraded}

  - name: so does a kind that is forbidden in one namespace, and watched in another
    interval: 1m
    input_series:
      - {series: 'loopwatch_watch_forbidden{cluster="eu", instance="a", resource="pods"}', values: 1+0x30}
      - {series: 'loopwatch_watch_up{cluster="eu", instance="a", resource="pods"}', values: 1+0x30}
    alert_rule_test:
      - eval_time: 16m
        alertname: LoopwatchDegraded
        exp_alerts:
          - exp_labels: {severity: info, cluster: eu, reason: forbidden}
            exp_annotations:
              summary: loopwatch may not watch 1 of the resources that the cluster serves.
              description: |-
                Harm: Some loops may not be reported. This can wait for the morning.
                First step: Get the role that permits them from: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch check

  - name: saves that keep failing on any replica are reported, and one that failed is not
    interval: 1m
    input_series:
      - {series: 'loopwatch_state_save_failures_total{cluster="eu", instance="a"}', values: 0+0x10 60+60x20 1260+0x20}
      - {series: 'loopwatch_state_save_failures_total{cluster="eu", instance="b"}', values: 0+0x50}
      - {series: 'loopwatch_state_save_failures_total{cluster="us", instance="c"}', values: 0+0x10 1+0x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: LoopwatchDegraded}
      - eval_time: 30m
        alertname: LoopwatchDegraded
        exp_alerts:
          - exp_labels: {severity: info, cluster: eu, reason: not-saving}
            exp_annotations:
              summary: loopwatch cannot save its state file.
              description: |-
                Harm: A restart would lose recent findings. This can wait for the morning.
                First step: Read why in its log: kubectl -n loopwatch logs -l app.kubernetes.io/name=loopwatch --tail=-1
      - {eval_time: 40m, alertname: LoopwatchDegraded}

  - name: a webhook that gets every update cannot wait
    interval: 1m
    input_series:
      - {series: 'loopwatch_observations_dropped_total{source="admission", reason="unfiltered"}', values: 0+9x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: LoopwatchDegraded
        exp_alerts:
          - exp_labels: {severity: info, reason: unfiltered}
            exp_annotations:
              summary: loopwatch gets every update through its admission webhook.
              description: |-
                Harm: Every update in the cluster waits for loopwatch.
                First step: Restore the matchConditions of its ValidatingWebhookConfiguration, or delete that.
