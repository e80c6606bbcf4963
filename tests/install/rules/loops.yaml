rule_files: [../../../manifests/prometheus/rules.yaml]
tests:
  - name: two replicas that disagree give one alert, which outlasts the restart of either
    interval: 1m
    input_series:
      - series: loopwatch_finding{instance="a", cluster="eu", pattern="fight", group="apps", kind="Deployment", namespace="shop", name="search", managers="argocd,hpa", field="spec.replicas", cause="replicas-in-manifest"}
        values: 1+0x5 stale
      - {series: 'loopwatch_finding_harm{instance="a", cluster="eu", pattern="fight", group="apps", kind="Deployment", namespace="shop", name="search", incident="i1"}', values: 4+0x5 stale}
      - series: loopwatch_finding{instance="b", cluster="eu", pattern="fight", group="apps", kind="Deployment", namespace="shop", name="search", managers="argocd", field="metadata.labels.a", cause="contested-field"}
        values: _x3 1+0x37 stale
      - {series: 'loopwatch_finding_harm{instance="b", cluster="eu", pattern="fight", group="apps", kind="Deployment", namespace="shop", name="search", incident="i1"}', values: _x3 4+0x37 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: LoopwatchLoop}
      - eval_time: 2m
        alertname: LoopwatchLoop
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, pattern: fight, group: apps, kind: Deployment, namespace: shop, name: search}
            exp_annotations:
              summary: Deployment shop/search is in an update loop.
              description: |-
                Writer: argocd,hpa
                Possible cause: replicas-in-manifest
                First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show
      - {eval_time: 52m, alertname: LoopwatchLoop}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="LoopwatchLoop", alertstate="firing"}[1h])
        eval_time: 49m
        exp_samples:
          - labels: '{alertname="LoopwatchLoop", alertstate="firing", severity="warning", cluster="eu", pattern="fight", group="apps", kind="Deployment", namespace="shop", name="search"}'
            value: 48

  - name: a lone replica finds the loop again after a restart, with another cause, and the alert never stops
    interval: 1m
    input_series:
      - series: loopwatch_finding{instance="a", pattern="noop", kind="Node", name="<!here>", cause="empty-value"}
        values: 1+0x5 stale
      - {series: 'loopwatch_finding_harm{instance="a", pattern="noop", kind="Node", name="<!here>", incident="i1"}', values: 1+0x5 stale}
      - series: loopwatch_finding{instance="b", pattern="noop", kind="Node", name="<!here>", cause="needless-write"}
        values: _x14 1+0x20
      - {series: 'loopwatch_finding_harm{instance="b", pattern="noop", kind="Node", name="<!here>", incident="i2"}', values: _x14 1+0x20}
    alert_rule_test:
      - eval_time: 30m
        alertname: LoopwatchLoop
        exp_alerts:
          - exp_labels: {severity: info, pattern: noop, kind: Node, name: <!here>}
            exp_annotations:
              summary: Node _!here_ is in an update loop.
              description: |-
                Possible cause: needless-write
                First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show
    promql_expr_test:
      - expr: sum(count_over_time(ALERTS{alertname="LoopwatchLoop", alertstate="firing"}[1h]))
        eval_time: 30m
        exp_samples: [{value: 29}]

  - name: the severity follows the harm
    interval: 1m
    input_series:
      - {series: 'loopwatch_finding{name="restarts", pattern="churn"}', values: 1+0x30}
      - {series: 'loopwatch_finding_harm{name="restarts", pattern="churn", incident="restarts"}', values: 5+0x30}
      - {series: 'loopwatch_finding{name="flaps", pattern="flapping"}', values: 1+0x30}
      - {series: 'loopwatch_finding_harm{name="flaps", pattern="flapping", incident="flaps"}', values: 4+0x30}
      - {series: 'loopwatch_finding{name="recreated", pattern="recreate"}', values: 1+0x30}
      - {series: 'loopwatch_finding_harm{name="recreated", pattern="recreate", incident="recreated"}', values: 3+0x30}
      - {series: 'loopwatch_finding{name="grows", pattern="growth"}', values: 1+0x30}
      - {series: 'loopwatch_finding_harm{name="grows", pattern="growth", incident="grows"}', values: 3+0x30}
      - {series: 'loopwatch_finding{name="hot", pattern="noop"}', values: 1+0x30}
      - {series: 'loopwatch_finding_harm{name="hot", pattern="noop", incident="hot"}', values: 2+0x30}
      - {series: 'loopwatch_finding{name="slow", pattern="noop"}', values: 1+0x30}
      - {series: 'loopwatch_finding_harm{name="slow", pattern="noop", incident="slow"}', values: 1+0x30}
      - {series: 'loopwatch_finding{name="autoscaler", pattern="runaway"}', values: 1+0x30}
      - {series: 'loopwatch_finding_harm{name="autoscaler", pattern="runaway", incident="autoscaler"}', values: 4+0x30}
    promql_expr_test:
      - expr: count by (name, severity) (ALERTS{alertname="LoopwatchLoop", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{name="restarts", severity="warning"}', value: 1}
          - {labels: '{name="flaps", severity="warning"}', value: 1}
          - {labels: '{name="recreated", severity="warning"}', value: 1}
          - {labels: '{name="grows", severity="warning"}', value: 1}
          - {labels: '{name="hot", severity="warning"}', value: 1}
          - {labels: '{name="slow", severity="info"}', value: 1}

  - name: the sixth alike loop in a cluster turns five alerts into one, and spares the others
    interval: 1m
    input_series:
      - {series: 'loopwatch_finding{cluster="eu", instance="a", pattern="noop", kind="HPA", managers="keda", cause="order", namespace="x", name="1"}', values: 1+0x20}
      - {series: 'loopwatch_finding_harm{cluster="eu", instance="a", pattern="noop", kind="HPA", namespace="x", name="1", incident="i1"}', values: 1+0x20}
      - {series: 'loopwatch_finding{cluster="eu", instance="a", pattern="noop", kind="HPA", managers="keda", cause="order", namespace="x", name="2"}', values: 1+0x20}
      - {series: 'loopwatch_finding_harm{cluster="eu", instance="a", pattern="noop", kind="HPA", namespace="x", name="2", incident="i2"}', values: 1+0x20}
      - {series: 'loopwatch_finding{cluster="eu", instance="a", pattern="noop", kind="HPA", managers="keda", cause="order", namespace="x", name="3"}', values: 1+0x20}
      - {series: 'loopwatch_finding_harm{cluster="eu", instance="a", pattern="noop", kind="HPA", namespace="x", name="3", incident="i3"}', values: 1+0x20}
      - {series: 'loopwatch_finding{cluster="eu", instance="a", pattern="noop", kind="HPA", managers="keda", cause="order", namespace="y", name="4"}', values: 1+0x20}
      - {series: 'loopwatch_finding_harm{cluster="eu", instance="a", pattern="noop", kind="HPA", namespace="y", name="4", incident="i4"}', values: 1+0x20}
      - {series: 'loopwatch_finding{cluster="eu", instance="a", pattern="noop", kind="HPA", managers="keda", cause="order", namespace="y", name="5"}', values: 1+0x20}
      - {series: 'loopwatch_finding_harm{cluster="eu", instance="a", pattern="noop", kind="HPA", namespace="y", name="5", incident="i5"}', values: 1+0x20}
      - {series: 'loopwatch_finding{cluster="eu", instance="a", pattern="noop", kind="HPA", managers="keda", cause="order", namespace="y", name="6"}', values: _x10 1+0x10}
      - {series: 'loopwatch_finding_harm{cluster="eu", instance="a", pattern="noop", kind="HPA", namespace="y", name="6", incident="i6"}', values: _x10 1+0x10}
      # The other replica's accounts of the same objects.
      - {series: 'loopwatch_finding{cluster="eu", instance="b", pattern="noop", kind="HPA", managers="keda", cause="order", namespace="x", name="1", field="spec"}', values: 1+0x20}
      - {series: 'loopwatch_finding_harm{cluster="eu", instance="b", pattern="noop", kind="HPA", namespace="x", name="1", incident="i1"}', values: 1+0x20}
      - {series: 'loopwatch_finding{cluster="eu", instance="b", pattern="noop", kind="HPA", managers="keda", cause="other", namespace="x", name="2"}', values: 1+0x20}
      - {series: 'loopwatch_finding_harm{cluster="eu", instance="b", pattern="noop", kind="HPA", namespace="x", name="2", incident="i2"}', values: 1+0x20}
      - {series: 'loopwatch_finding{cluster="us", instance="c", pattern="noop", kind="HPA", managers="keda", cause="order", namespace="x", name="7"}', values: 1+0x20}
      - {series: 'loopwatch_finding_harm{cluster="us", instance="c", pattern="noop", kind="HPA", namespace="x", name="7", incident="i7"}', values: 1+0x20}
      - {series: 'loopwatch_finding{cluster="eu", instance="a", pattern="noop", kind="HPA", managers="flux", cause="order", namespace="x", name="8"}', values: 1+0x20}
      - {series: 'loopwatch_finding_harm{cluster="eu", instance="a", pattern="noop", kind="HPA", namespace="x", name="8", incident="i8"}', values: 1+0x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: LoopwatchStorm}
      - eval_time: 12m
        alertname: LoopwatchStorm
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, pattern: noop, kind: HPA, managers: keda}
            exp_annotations:
              summary: 6 HPA objects are in the same update loop, written by keda.
              description: |-
                Writer: keda
                Possible cause: order
                First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show
                Look for what they share, such as a controller, a template or an upgrade. The dashboard lists them.
    promql_expr_test:
      - expr: count(ALERTS{alertname="LoopwatchLoop"})
        eval_time: 9m
        exp_samples: [{value: 7}]
      - expr: count by (name) (ALERTS{alertname="LoopwatchLoop"})
        eval_time: 12m
        exp_samples: [{labels: '{name="7"}', value: 1}, {labels: '{name="8"}', value: 1}]

  - name: a spawn has an alert of its own and no other, once, whatever cause each replica gives
    interval: 1m
    input_series:
      - series: loopwatch_finding{instance="a", pattern="spawn", group="apps", kind="Deployment", namespace="shop", name="web", managers="kube-controller-manager,kubelet", cause="evicted-pods"}
        values: 1+0x10 stale
      - {series: 'loopwatch_finding_harm{instance="a", pattern="spawn", group="apps", kind="Deployment", namespace="shop", name="web", incident="i1"}', values: 6+0x10 stale}
      - series: loopwatch_finding{instance="b", pattern="spawn", group="apps", kind="Deployment", namespace="shop", name="web", managers="kube-controller-manager,kubelet", cause="rejected-pods"}
        values: _x5 1+0x3 stale
      - {series: 'loopwatch_finding_harm{instance="b", pattern="spawn", group="apps", kind="Deployment", namespace="shop", name="web", incident="i1"}', values: _x5 6+0x3 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: LoopwatchSpawn}
      - {eval_time: 3m, alertname: LoopwatchLoop}
      - eval_time: 3m
        alertname: LoopwatchSpawn
        exp_alerts:
          - exp_labels: {severity: warning, pattern: spawn, group: apps, kind: Deployment, namespace: shop, name: web}
            exp_annotations:
              summary: Deployment shop/web keeps getting new pods or other objects that come to nothing.
              description: |-
                Writer: kube-controller-manager,kubelet
                Possible cause: evicted-pods
                First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show
      - {eval_time: 25m, alertname: LoopwatchSpawn}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing", alertname="LoopwatchSpawn"})', eval_time: 8m, exp_samples: [{value: 1}]}

  - name: a loop of reads has an alert of its own and no other
    interval: 1m
    input_series:
      - {series: 'loopwatch_finding{pattern="reads", kind="Pod", namespace="shop", name="*", managers="system:serviceaccount:ops:agent", cause="repeated-list"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{pattern="reads", kind="Pod", namespace="shop", name="*", incident="i1"}', values: 2+0x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: LoopwatchReads}
      - eval_time: 3m
        alertname: LoopwatchReads
        exp_alerts:
          - exp_labels: {severity: warning, pattern: reads, kind: Pod, namespace: shop, name: "*"}
            exp_annotations:
              summary: Pod shop/* is read far more often than it changes.
              description: |-
                Writer: system:serviceaccount:ops:agent
                Possible cause: repeated-list
                First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show
    promql_expr_test:
      - {expr: 'count(ALERTS{pattern="reads"})', eval_time: 8m, exp_samples: [{value: 1}]}

  - name: an incident alerts once, through one finding, however its members come and go
    interval: 1m
    input_series:
      - {series: 'loopwatch_finding{namespace="x", kind="Widget", name="b", pattern="churn", managers="op"}', values: 1+0x40}
      - {series: 'loopwatch_finding_harm{namespace="x", kind="Widget", name="b", pattern="churn", incident="i1"}', values: 2+0x40}
      - {series: 'loopwatch_finding{namespace="w", kind="Widget", name="a", pattern="churn", managers="op"}', values: _x5 1+0x10 stale}
      - {series: 'loopwatch_finding_harm{namespace="w", kind="Widget", name="a", pattern="churn", incident="i1"}', values: _x5 2+0x10 stale}
      # Another replica has another id for it.
      - {series: 'loopwatch_finding_harm{instance="2", namespace="w", kind="Widget", name="a", pattern="churn", incident="i0"}', values: _x7 2+0x8 stale}
      - {series: 'loopwatch_finding_harm{instance="2", namespace="x", kind="Widget", name="b", pattern="churn", incident="i0"}', values: _x7 2+0x33}
      # It began as an incident of its own, which a third finding merged with that one.
      - {series: 'loopwatch_finding{namespace="x", kind="Secret", name="c", pattern="noop"}', values: _x4 1+0x11 stale}
      - {series: 'loopwatch_finding_harm{namespace="x", kind="Secret", name="c", pattern="noop", incident="i2"}', values: _x4 1 stale}
      - {series: 'loopwatch_finding_harm{namespace="x", kind="Secret", name="c", pattern="noop", incident="i1"}', values: _x5 1+0x10 stale}
    alert_rule_test:
      - eval_time: 12m
        alertname: LoopwatchLoop
        exp_alerts:
          - exp_labels: {severity: warning, pattern: churn, kind: Widget, namespace: x, name: b}
            exp_annotations:
              summary: Widget x/b is in an update loop.
              description: |-
                Writer: op
                First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show
                More objects are in the same incident, i1. The dashboard lists them.
    promql_expr_test:
      - expr: sum by (name) (count_over_time(ALERTS{alertstate="firing", alertname="LoopwatchLoop"}[1h]))
        eval_time: 40m
        exp_samples: [{labels: '{name="b"}', value: 39}]

  - name: loopwatch's own harm sets the severity, and the gravest finding speaks for its incident
    interval: 1m
    input_series:
      - {series: 'loopwatch_finding{name="slow", pattern="noop"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{name="slow", pattern="noop", incident="i1"}', values: 1+0x10}
      - {series: 'loopwatch_finding{name="mild", pattern="churn"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{name="mild", pattern="churn", incident="i2"}', values: 1+0x10}
      - {series: 'loopwatch_finding{name="pods", pattern="spawn"}', values: _x1 1+0x9}
      - {series: 'loopwatch_finding_harm{name="pods", pattern="spawn", incident="i2"}', values: _x1 6+0x9}
      - {series: 'loopwatch_finding{name="hpa-1", pattern="blind"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{name="hpa-1", pattern="blind", incident="i3"}', values: 3+0x10}
      - {series: 'loopwatch_finding{name="hpa-2", pattern="blind"}', values: _x3 1+0x7}
      - {series: 'loopwatch_finding_harm{name="hpa-2", pattern="blind", incident="i3"}', values: _x3 3+0x7}
    promql_expr_test:
      - expr: count by (name, severity) (count_over_time(ALERTS{alertstate="firing", name!=""}[1h]))
        eval_time: 10m
        exp_samples:
          - {labels: '{name="slow", severity="info"}', value: 1}
          - {labels: '{name="pods", severity="warning"}', value: 1}
          - {labels: '{name="hpa-1", severity="warning"}', value: 1}

  - name: a storm speaks for the rest of its incident, and for a second storm in it
    interval: 1m
    input_series:
      - {series: 'loopwatch_finding{kind="Service", name="1", pattern="noop"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{kind="Service", name="1", pattern="noop", incident="i1"}', values: 1+0x10}
      - {series: 'loopwatch_finding{kind="Service", name="2", pattern="noop"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{kind="Service", name="2", pattern="noop", incident="i1"}', values: 1+0x10}
      - {series: 'loopwatch_finding{kind="Service", name="3", pattern="noop"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{kind="Service", name="3", pattern="noop", incident="i1"}', values: 1+0x10}
      - {series: 'loopwatch_finding{kind="Service", name="4", pattern="noop"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{kind="Service", name="4", pattern="noop", incident="i1"}', values: 1+0x10}
      - {series: 'loopwatch_finding{kind="Service", name="5", pattern="noop"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{kind="Service", name="5", pattern="noop", incident="i1"}', values: 1+0x10}
      - {series: 'loopwatch_finding{kind="Service", name="6", pattern="noop"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{kind="Service", name="6", pattern="noop", incident="i1"}', values: 1+0x10}
      - {series: 'loopwatch_finding{kind="Ingress", name="1", pattern="noop"}', values: _x3 1+0x7}
      - {series: 'loopwatch_finding_harm{kind="Ingress", name="1", pattern="noop", incident="i1"}', values: _x3 1+0x7}
      - {series: 'loopwatch_finding{kind="Ingress", name="2", pattern="noop"}', values: _x3 1+0x7}
      - {series: 'loopwatch_finding_harm{kind="Ingress", name="2", pattern="noop", incident="i1"}', values: _x3 1+0x7}
      - {series: 'loopwatch_finding{kind="Ingress", name="3", pattern="noop"}', values: _x3 1+0x7}
      - {series: 'loopwatch_finding_harm{kind="Ingress", name="3", pattern="noop", incident="i1"}', values: _x3 1+0x7}
      - {series: 'loopwatch_finding{kind="Ingress", name="4", pattern="noop"}', values: _x3 1+0x7}
      - {series: 'loopwatch_finding_harm{kind="Ingress", name="4", pattern="noop", incident="i1"}', values: _x3 1+0x7}
      - {series: 'loopwatch_finding{kind="Ingress", name="5", pattern="noop"}', values: _x3 1+0x7}
      - {series: 'loopwatch_finding_harm{kind="Ingress", name="5", pattern="noop", incident="i1"}', values: _x3 1+0x7}
      - {series: 'loopwatch_finding{kind="Ingress", name="6", pattern="noop"}', values: _x3 1+0x7}
      - {series: 'loopwatch_finding_harm{kind="Ingress", name="6", pattern="noop", incident="i1"}', values: _x3 1+0x7}
      - {series: 'loopwatch_finding{kind="Role", name="1", pattern="noop"}', values: 1+0x10}
      - {series: 'loopwatch_finding_harm{kind="Role", name="1", pattern="noop", incident="i1"}', values: 1+0x10}
    promql_expr_test:
      - expr: count by (alertname, kind) (count_over_time(ALERTS{alertstate="firing", kind!=""}[1h]))
        eval_time: 10m
        exp_samples: [{labels: '{alertname="LoopwatchStorm", kind="Service"}', value: 1}]

  - name: a finding that has closed does not take the lead from one that closed before it
    interval: 1m
    input_series:
      - {series: 'loopwatch_finding{name="first", pattern="fight"}', values: 1+0x5 stale}
      - {series: 'loopwatch_finding_harm{name="first", pattern="fight", incident="i1"}', values: 4+0x5 stale}
      - {series: 'loopwatch_finding{name="later", pattern="noop"}', values: 1+0x11 stale}
      - {series: 'loopwatch_finding_harm{name="later", pattern="noop", incident="i1"}', values: 1+0x11 stale}
      - {series: 'loopwatch_finding{name="fixed", pattern="fight"}', values: 1+0x5 stale}
      - {series: 'loopwatch_finding_harm{name="fixed", pattern="fight", incident="i2"}', values: 4+0x5 stale}
      - {series: 'loopwatch_finding{name="goes-on", pattern="noop"}', values: 1+0x30}
      - {series: 'loopwatch_finding_harm{name="goes-on", pattern="noop", incident="i2"}', values: 1+0x30}
    promql_expr_test:
      - expr: count by (name) (count_over_time(ALERTS{alertstate="firing", name!=""}[1h]))
        eval_time: 30m
        exp_samples:
          - {labels: '{name="first"}', value: 1}
          - {labels: '{name="fixed"}', value: 1}
          - {labels: '{name="goes-on"}', value: 1}
