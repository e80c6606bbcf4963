rule_files: [../../../manifests/prometheus/rules.yaml]
tests:
  - name: each state has its own alert, once, until the finding has been gone a while
    interval: 1m
    input_series:
      - {series: 'loopwatch_finding{instance="a", cluster="eu", pattern="runaway", kind="HPA", namespace="shop", name="web", cause="selector-overlap"}', values: 1+0x10 stale}
      - {series: 'loopwatch_finding_harm{instance="a", cluster="eu", pattern="runaway", kind="HPA", namespace="shop", name="web", incident="web"}', values: 4+0x10 stale}
      - {series: 'loopwatch_finding{instance="b", cluster="eu", pattern="runaway", kind="HPA", namespace="shop", name="web", cause="rollout-surge"}', values: _x14 1+0x20 stale}
      - {series: 'loopwatch_finding_harm{instance="b", cluster="eu", pattern="runaway", kind="HPA", namespace="shop", name="web", incident="web"}', values: _x14 4+0x20 stale}
      - {series: 'loopwatch_finding{pattern="stuck", kind="HPA", namespace="shop", name="api", cause="missing-samples"}', values: 1+0x10 stale}
      - {series: 'loopwatch_finding_harm{pattern="stuck", kind="HPA", namespace="shop", name="api", incident="api"}', values: 1+0x10 stale}
      - {series: 'loopwatch_finding{pattern="blind", kind="HPA", namespace="shop", name="jobs", cause="metric-unavailable"}', values: 1+0x10 stale}
      - {series: 'loopwatch_finding_harm{pattern="blind", kind="HPA", namespace="shop", name="jobs", incident="jobs"}', values: 3+0x10 stale}
    alert_rule_test:
      - eval_time: 25m
        alertname: LoopwatchAutoscalerRunaway
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, pattern: runaway, kind: HPA, namespace: shop, name: web}
            exp_annotations:
              summary: HPA shop/web keeps growing while its metrics are at or under target.
              description: |-
                Possible cause: rollout-surge
                First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show
      - eval_time: 2m
        alertname: LoopwatchAutoscalerStuck
        exp_alerts:
          - exp_labels: {severity: info, pattern: stuck, kind: HPA, namespace: shop, name: api}
            exp_annotations:
              summary: HPA shop/api stays well above the size that its metrics ask for.
              description: |-
                Possible cause: missing-samples
                First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show
      - eval_time: 2m
        alertname: LoopwatchAutoscalerBlind
        exp_alerts:
          - exp_labels: {severity: warning, pattern: blind, kind: HPA, namespace: shop, name: jobs}
            exp_annotations:
              summary: HPA shop/jobs cannot compute how many pods to run.
              description: |-
                Possible cause: metric-unavailable
                First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show
      - {eval_time: 5m, alertname: LoopwatchMetricsOutage}
      - {eval_time: 50m, alertname: LoopwatchAutoscalerRunaway}
      - {eval_time: 25m, alertname: LoopwatchAutoscalerStuck}
      - {eval_time: 25m, alertname: LoopwatchAutoscalerBlind}
    promql_expr_test:
      - expr: sum(count_over_time(ALERTS{alertname="LoopwatchAutoscalerRunaway", alertstate="firing"}[1h]))
        eval_time: 30m
        exp_samples: [{value: 29}]

  - name: a dead metrics server is one alert, and no storm
    interval: 1m
    input_series:
      - {series: 'loopwatch_finding{cluster="eu", pattern="blind", name="1", cause="metric-unavailable"}', values: 1+0x5}
      - {series: 'loopwatch_finding_harm{cluster="eu", pattern="blind", name="1", incident="metric-unavailable"}', values: 3+0x5}
      - {series: 'loopwatch_finding{cluster="eu", pattern="blind", name="2", cause="metric-unavailable"}', values: 1+0x5}
      - {series: 'loopwatch_finding_harm{cluster="eu", pattern="blind", name="2", incident="metric-unavailable"}', values: 3+0x5}
      - {series: 'loopwatch_finding{cluster="eu", pattern="blind", name="3", cause="metric-unavailable"}', values: 1+0x5}
      - {series: 'loopwatch_finding_harm{cluster="eu", pattern="blind", name="3", incident="metric-unavailable"}', values: 3+0x5}
      - {series: 'loopwatch_finding{cluster="eu", pattern="blind", name="4", cause="metric-unavailable"}', values: 1+0x5}
      - {series: 'loopwatch_finding_harm{cluster="eu", pattern="blind", name="4", incident="metric-unavailable"}', values: 3+0x5}
      - {series: 'loopwatch_finding{cluster="eu", pattern="blind", name="5", cause="metric-unavailable"}', values: 1+0x5}
      - {series: 'loopwatch_finding_harm{cluster="eu", pattern="blind", name="5", incident="metric-unavailable"}', values: 3+0x5}
      - {series: 'loopwatch_finding{cluster="eu", pattern="blind", name="6", cause="metric-unavailable"}', values: 1+0x5}
      - {series: 'loopwatch_finding_harm{cluster="eu", pattern="blind", name="6", incident="metric-unavailable"}', values: 3+0x5}
      - {series: 'loopwatch_finding{cluster="eu", pattern="blind", name="7", cause="missing-request"}', values: 1+0x5}
      - {series: 'loopwatch_finding_harm{cluster="eu", pattern="blind", name="7", incident="missing-request"}', values: 3+0x5}
    alert_rule_test:
      - eval_time: 5m
        alertname: LoopwatchMetricsOutage
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu}
            exp_annotations:
              summary: 6 autoscalers cannot read their metrics.
              description: |-
                Harm: Their workloads do not follow their load.
                Possible cause: A metrics server or adapter is down.
                First step: Look for one that is not available in: kubectl get apiservices
      - {eval_time: 5m, alertname: LoopwatchStorm}
      - {eval_time: 5m, alertname: LoopwatchLoop}
    promql_expr_test:
      - expr: count by (name) (ALERTS{alertname="LoopwatchAutoscalerBlind"})
        eval_time: 5m
        exp_samples: [{labels: '{name="7"}', value: 1}]
