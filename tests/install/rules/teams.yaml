rule_files: [../../../manifests/prometheus/rules.yaml]
tests:
  - name: an alert keeps its sentences and its team while loopwatch restarts, and takes new ones as they come
    interval: 1m
    input_series:
      - {series: 'loopwatch_finding{kind="Job", name="a", pattern="rejected", managers="ci"}', values: 1+0x5 stale _x3 1+0x9}
      - {series: 'loopwatch_finding_harm{kind="Job", name="a", pattern="rejected", incident="i1", team="data"}', values: 2+0x5 stale _x3 2+0x9}
      - {series: 'loopwatch_finding_info{kind="Job", name="a", pattern="rejected", what="Job a: <!here> fails.", harm="Much.", first_step="Mend it.", risk="none."}', values: 1+0x5 stale}
      - {series: 'loopwatch_finding_info{kind="Job", name="a", pattern="rejected", what="Job a: ci fails.", harm="Much.", writer="ci is a Job."}', values: _x10 1+0x9}
    alert_rule_test:
      - eval_time: 8m
        alertname: LoopwatchLoop
        exp_alerts:
          - exp_labels: &labels {severity: warning, pattern: rejected, kind: Job, name: a, team: data}
            exp_annotations:
              summary: "Job a: _!here_ fails."
              description: "Harm: Much.\nFirst step: Mend it.\nRisk: none."
      - eval_time: 12m
        alertname: LoopwatchLoop
        exp_alerts:
          - exp_labels: *labels
            exp_annotations: {summary: "Job a: ci fails.", description: "Harm: Much.\nWriter: ci is a Job."}
    promql_expr_test:
      - {expr: 'max(count_over_time(ALERTS{kind="Job"}[1h]))', eval_time: 15m, exp_samples: [{value: 14}]}

  - name: an incident alerts once for each team
    interval: 1m
    input_series:
      - {series: 'loopwatch_finding{name="a1", pattern="fight"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{name="a1", pattern="fight", incident="i1", team="a"}', values: 4+0x10}
      - {series: 'loopwatch_finding{name="a2", pattern="fight"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{name="a2", pattern="fight", incident="i1", team="a"}', values: 2+0x10}
      - {series: 'loopwatch_finding{name="b1", pattern="noop"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{name="b1", pattern="noop", incident="i1", team="b"}', values: 1+0x10}
      - {series: 'loopwatch_finding{name="c1", pattern="blind"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{name="c1", pattern="blind", incident="i1", team="c"}', values: 3+0x10}
    promql_expr_test:
      - expr: count by (name, team) (count_over_time(ALERTS{alertstate="firing", name!=""}[1h]))
        eval_time: 10m
        exp_samples:
          - {labels: '{name="a1", team="a"}', value: 1}
          - {labels: '{name="b1", team="b"}', value: 1}
          - {labels: '{name="c1", team="c"}', value: 1}

  - name: series that a restart of Prometheus has left behind do not break the alert
    interval: 1m
    input_series:
      - {series: 'loopwatch_finding{name="a", pattern="fight"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{name="a", pattern="fight", incident="i1"}', values: 4+0x10}
      - {series: 'loopwatch_finding_info{name="a", pattern="fight", what="new"}', values: 1+0x10}
      - {series: 'loopwatch:finding:text{name="a", pattern="fight", what="old"}', values: _x4 0}
    promql_expr_test:
      - {expr: 'max(count_over_time(ALERTS{name="a"}[1h]))', eval_time: 10m, exp_samples: [{value: 9}]}
