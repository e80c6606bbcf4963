# Generated from manifests/chart by 'make manifests'. Edit the chart, not this file.
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: loopwatch
  namespace: "loopwatch"
  labels:
    app.kubernetes.io/name: loopwatch
    app.kubernetes.io/instance: "loopwatch"
    app.kubernetes.io/version: "0.1.0"
    release: kube-prometheus-stack
spec:
  # Makes it job="loopwatch", which the rules expect, whatever the release is called.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: loopwatch
      app.kubernetes.io/instance: "loopwatch"
  endpoints:
    - port: metrics
      # Keeps the looping object's namespace, which loopwatch's own would replace.
      honorLabels: true
      interval: 30s
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: loopwatch
  namespace: "loopwatch"
  labels:
    app.kubernetes.io/name: loopwatch
    app.kubernetes.io/instance: "loopwatch"
    app.kubernetes.io/version: "0.1.0"
    release: kube-prometheus-stack
spec:
  groups:
    - name: loopwatch.loops
      rules:
      - expr: |
          max by (cluster, namespace, group, kind, name, pattern, managers, field, cause) (
            max_over_time(loopwatch_finding{pattern!~"runaway|stuck|blind"}[10m])
          )
        record: loopwatch:loop:open
      - expr: |
          max by (cluster, namespace, group, kind, name, pattern, incident) (max_over_time(loopwatch_finding_harm[10m]))
          and topk by (cluster, namespace, group, kind, name, pattern) (1,
            (100 + max by (cluster, namespace, group, kind, name, pattern, incident) (loopwatch_finding_harm) and loopwatch:finding:incident)
            or 10 + max by (cluster, namespace, group, kind, name, pattern, incident) (loopwatch_finding_harm)
            or (loopwatch:finding:incident and max by (cluster, namespace, group, kind, name, pattern, incident) (max_over_time(loopwatch_finding_harm[10m])))
            or 0 * max by (cluster, namespace, group, kind, name, pattern, incident) (max_over_time(loopwatch_finding_harm[10m]))
          )
        record: loopwatch:finding:incident
      - expr: |
          topk by (cluster, namespace, group, kind, name, pattern) (1,
            loopwatch:loop:open * on (cluster, namespace, group, kind, name, pattern) group_left () loopwatch:finding:incident
          )
        record: loopwatch:loop:harm
      - expr: |
          max by (cluster, namespace, group, kind, name, pattern) (
            max_over_time(loopwatch_finding_last_repeat_timestamp_seconds[10m])
          )
        record: loopwatch:loop:last_repeat
      - expr: |
          count by (cluster, group, kind, pattern, managers, cause) (max without (field) (loopwatch:loop:open)) >= 6
          and (
            count by (cluster, group, kind, pattern, managers, cause) (max by (cluster, namespace, group, kind, name, pattern, managers, cause) (loopwatch_finding)) >= 6
            or (loopwatch:storm:objects and on (cluster, group, kind, pattern, managers) loopwatch:incident:lead{name=""})
          )
        record: loopwatch:storm:objects
      - expr: |
          max without (field) (loopwatch:loop:open and on (cluster, group, kind, pattern, managers, cause) loopwatch:storm:objects)
          and on (cluster, group, kind, pattern, managers, cause) loopwatch:storm:objects offset 2m
          unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:loop:last_repeat <= loopwatch:loop:last_repeat offset 1s unless on (cluster, namespace, group, kind, name, pattern) loopwatch:storm:repeated)
        record: loopwatch:storm:repeated
      - expr: |
          20 + (7 * group by (cluster, group, kind, pattern, managers, incident) ((loopwatch:loop:open and on (cluster, group, kind, pattern, managers, cause) loopwatch:storm:objects) * on (cluster, namespace, group, kind, name, pattern) group_left (incident) loopwatch:finding:incident)) or
          20 + (loopwatch:finding:incident{pattern="spawn"}) or
          20 + (loopwatch:finding:incident{pattern="reads"}) or
          20 + (loopwatch:finding:incident{pattern!~"reads|spawn|runaway|stuck|blind"} == 5) or
          20 + (loopwatch:finding:incident{pattern!~"reads|spawn|runaway|stuck|blind"} == 4) or
          20 + (loopwatch:finding:incident{pattern!~"reads|spawn|runaway|stuck|blind"} == 3) or
          20 + (loopwatch:finding:incident{pattern!~"reads|spawn|runaway|stuck|blind"} == 2) or
          10 + (loopwatch:finding:incident{pattern!~"reads|spawn|runaway|stuck|blind"} == 1) or
          20 + (loopwatch:finding:incident{pattern="runaway"}) or
          20 + (loopwatch:finding:incident{pattern="blind"}) or
          10 + (loopwatch:finding:incident{pattern="stuck"}) or
          0 * loopwatch:finding:incident
        record: loopwatch:finding:weight
      - expr: |
          topk by (cluster, incident) (1,
            (0.25 + loopwatch:finding:weight and ignoring (incident) (max by (cluster, namespace, group, kind, name, pattern) (loopwatch_incident_rank) or max by (cluster, group, kind, pattern, managers) (loopwatch_incident_rank)) or loopwatch:finding:weight)
            and ignoring (incident) (
              max by (cluster, namespace, group, kind, name, pattern) (loopwatch_finding)
              unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:loop:open and on (cluster, group, kind, pattern, managers, cause) loopwatch:storm:objects)
              or max by (cluster, group, kind, pattern, managers) (loopwatch:storm:objects)
            )
          )
        record: loopwatch:incident:first
      - expr: |
          topk by (cluster, incident) (1,
            (
              0.5 + (0.25 + loopwatch:finding:weight and ignoring (incident) (max by (cluster, namespace, group, kind, name, pattern) (loopwatch_incident_rank) or max by (cluster, group, kind, pattern, managers) (loopwatch_incident_rank)) or loopwatch:finding:weight) and ignoring (incident) loopwatch:incident:lead
              unless floor(loopwatch:finding:weight / 10) < floor(loopwatch:incident:lead / 10)
              unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:loop:open and on (cluster, group, kind, pattern, managers, cause) count by (cluster, group, kind, pattern, managers, cause) (loopwatch:storm:repeated) >= 6)
            )
            or loopwatch:incident:first{pattern=~"runaway|stuck|blind"}
            or loopwatch:incident:first and ignoring (incident) (
              (max by (cluster, namespace, group, kind, name, pattern) (loopwatch_finding offset 2m) unless loopwatch:loop:last_repeat <= loopwatch:loop:last_repeat offset 1s)
              or max by (cluster, group, kind, pattern, managers) ((loopwatch:loop:open and on (cluster, group, kind, pattern, managers, cause) count by (cluster, group, kind, pattern, managers, cause) (loopwatch:storm:repeated) >= 6) unless on (cluster, namespace, group, kind, name, pattern) loopwatch:loop:last_repeat <= loopwatch:loop:last_repeat offset 1s)
            )
          )
        record: loopwatch:incident:lead
      - alert: LoopwatchLoop
        annotations:
          description: '{{ $labels.pattern }} on {{ $labels.kind }} {{ with $labels.namespace
            }}{{ . }}/{{ end }}{{ $labels.name | reReplaceAll "[<>]" "_" }}. Writers:
            {{ if $labels.managers }}{{ $labels.managers | reReplaceAll "[<>]" "_" }}{{
            else }}not recorded{{ end }}. {{- if $labels.field }} Field: {{ $labels.field
            | reReplaceAll "[<>]" "_" }}.{{ end }} {{- with $labels.cause }} Likely cause:
            {{ . }}.{{ end }} loopwatch''s log has the evidence and the fix.{{ with $labels.incident
            }} This alert stands for all findings of incident {{ . }}, which the dashboard
            lists.{{ end }}'
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchloop
          summary: '{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{
            $labels.name | reReplaceAll "[<>]" "_" }} is in an update loop {{- if eq $value
            5.0 }} that restarts its pods {{- else if eq $value 4.0 }} that keeps changing
            its size {{- else if eq $labels.pattern "recreate" }} that keeps deleting
            it {{- else if eq $labels.pattern "growth" }} that keeps making it larger
            {{- else if eq $value 2.0 }} with a write every few seconds{{ end }}.'
        expr: |
          (
            loopwatch:loop:harm{pattern!~"reads|spawn"} + on (cluster, namespace, group, kind, name, pattern) group_left (incident) (
              0 * loopwatch:finding:incident
              and on (cluster, incident) count by (cluster, incident) (loopwatch:finding:incident) > 1
            )
            or on (cluster, namespace, group, kind, name, pattern) loopwatch:loop:harm{pattern!~"reads|spawn"}
          )
          unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:finding:incident unless loopwatch:incident:lead)
        labels:
          cause: ""
          field: ""
          incident: ""
          managers: ""
          severity: '{{ if eq $value 5.0 }}warning {{- else if eq $value 4.0 }}warning
            {{- else if eq $value 3.0 }}warning {{- else if eq $value 2.0 }}warning {{-
            else }}info{{ end }}'
      - alert: LoopwatchSpawn
        annotations:
          description: 'spawn on {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{
            end }}{{ $labels.name | reReplaceAll "[<>]" "_" }}. Writers: {{ if $labels.managers
            }}{{ $labels.managers | reReplaceAll "[<>]" "_" }}{{ else }}not recorded{{
            end }}. {{- with $labels.cause }} Likely cause: {{ . }}.{{ end }} loopwatch''s
            log says how they end, and has the fix.{{ with $labels.incident }} This alert
            stands for all findings of incident {{ . }}, which the dashboard lists.{{
            end }}'
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchspawn
          summary: '{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{
            $labels.name | reReplaceAll "[<>]" "_" }} keeps getting new pods or other
            objects that come to nothing.'
        expr: |
          (
            loopwatch:loop:harm{pattern="spawn"} + on (cluster, namespace, group, kind, name, pattern) group_left (incident) (
              0 * loopwatch:finding:incident
              and on (cluster, incident) count by (cluster, incident) (loopwatch:finding:incident) > 1
            )
            or on (cluster, namespace, group, kind, name, pattern) loopwatch:loop:harm{pattern="spawn"}
          )
          unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:finding:incident unless loopwatch:incident:lead)
        labels:
          cause: ""
          field: ""
          incident: ""
          managers: ""
          severity: warning
      - alert: LoopwatchReads
        annotations:
          description: 'reads of {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{
            end }}{{ $labels.name | reReplaceAll "[<>]" "_" }}. Client: {{ if $labels.managers
            }}{{ $labels.managers | reReplaceAll "[<>]" "_" }}{{ else }}not recorded{{
            end }}. {{- with $labels.cause }} Likely cause: {{ . }}.{{ end }} loopwatch''s
            log has the rate and the fix.{{ with $labels.incident }} This alert stands
            for all findings of incident {{ . }}, which the dashboard lists.{{ end }}'
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchreads
          summary: A client keeps reading {{ $labels.kind }} {{ with $labels.namespace
            }}{{ . }}/{{ end }}{{ $labels.name | reReplaceAll "[<>]" "_" }} far more often
            than it changes.
        expr: |
          (
            loopwatch:loop:harm{pattern="reads"} + on (cluster, namespace, group, kind, name, pattern) group_left (incident) (
              0 * loopwatch:finding:incident
              and on (cluster, incident) count by (cluster, incident) (loopwatch:finding:incident) > 1
            )
            or on (cluster, namespace, group, kind, name, pattern) loopwatch:loop:harm{pattern="reads"}
          )
          unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:finding:incident unless loopwatch:incident:lead)
        labels:
          cause: ""
          field: ""
          incident: ""
          managers: ""
          severity: warning
      - alert: LoopwatchStorm
        annotations:
          description: '{{ $labels.pattern }} on {{ $value }} {{ $labels.kind }} objects.
            Writers: {{ if $labels.managers }}{{ $labels.managers | reReplaceAll "[<>]"
            "_" }}{{ else }}not recorded{{ end }}. {{- with $labels.cause }} Likely cause:
            {{ . }}.{{ end }} The dashboard lists the objects, and loopwatch''s log has
            the fix.'
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchstorm
          summary: '{{ $value }} {{ $labels.kind }} objects are in the same update loop.'
        expr: |
          topk by (cluster, group, kind, pattern, managers) (1, loopwatch:storm:objects)
          and on (cluster, group, kind, pattern, managers) loopwatch:incident:lead{name=""}
        labels:
          cause: ""
          severity: warning
    - name: loopwatch.autoscalers
      rules:
      - expr: |
          topk by (cluster, namespace, group, kind, name, pattern) (1,
            max by (cluster, namespace, group, kind, name, pattern, cause) (
              max_over_time(loopwatch_finding{pattern=~"runaway|stuck|blind"}[10m])
            )
          )
        record: loopwatch:autoscaler:open
      - expr: |
          count by (cluster, pattern, cause) (
            loopwatch:autoscaler:open{pattern="blind", cause="metric-unavailable"}
          ) >= 6
        record: loopwatch:metrics_outage:autoscalers
      - alert: LoopwatchAutoscalerRunaway
        annotations:
          description: '{{ with $labels.cause }}Likely cause: {{ . }}. {{ end -}} The
            command "loopwatch hpa" shows the evidence and the fix.{{ with $labels.incident
            }} This alert stands for all findings of incident {{ . }}, which the dashboard
            lists.{{ end }}'
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchautoscalerrunaway
          summary: '{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{
            $labels.name | reReplaceAll "[<>]" "_" }} keeps growing while its metrics
            are at or under target.'
        expr: |
          (
            loopwatch:autoscaler:open{pattern="runaway"} + on (cluster, namespace, group, kind, name, pattern) group_left (incident) (
              0 * loopwatch:finding:incident
              and on (cluster, incident) count by (cluster, incident) (loopwatch:finding:incident) > 1
            )
            or on (cluster, namespace, group, kind, name, pattern) loopwatch:autoscaler:open{pattern="runaway"}
          )
          unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:finding:incident unless loopwatch:incident:lead)
        for: 2m
        labels:
          cause: ""
          incident: ""
          severity: warning
      - alert: LoopwatchAutoscalerStuck
        annotations:
          description: '{{ with $labels.cause }}Likely cause: {{ . }}. {{ end -}} The
            command "loopwatch hpa" shows the evidence and the fix.{{ with $labels.incident
            }} This alert stands for all findings of incident {{ . }}, which the dashboard
            lists.{{ end }}'
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchautoscalerstuck
          summary: '{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{
            $labels.name | reReplaceAll "[<>]" "_" }} stays well above the size that its
            metrics ask for.'
        expr: |
          (
            loopwatch:autoscaler:open{pattern="stuck"} + on (cluster, namespace, group, kind, name, pattern) group_left (incident) (
              0 * loopwatch:finding:incident
              and on (cluster, incident) count by (cluster, incident) (loopwatch:finding:incident) > 1
            )
            or on (cluster, namespace, group, kind, name, pattern) loopwatch:autoscaler:open{pattern="stuck"}
          )
          unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:finding:incident unless loopwatch:incident:lead)
        for: 2m
        labels:
          cause: ""
          incident: ""
          severity: info
      - alert: LoopwatchAutoscalerBlind
        annotations:
          description: '{{ with $labels.cause }}Likely cause: {{ . }}. {{ end -}} The
            command "loopwatch hpa" shows the evidence and the fix.{{ with $labels.incident
            }} This alert stands for all findings of incident {{ . }}, which the dashboard
            lists.{{ end }}'
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchautoscalerblind
          summary: '{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{
            $labels.name | reReplaceAll "[<>]" "_" }} cannot compute its size.'
        expr: |
          (
            loopwatch:autoscaler:open{pattern="blind"} + on (cluster, namespace, group, kind, name, pattern) group_left (incident) (
              0 * loopwatch:finding:incident
              and on (cluster, incident) count by (cluster, incident) (loopwatch:finding:incident) > 1
            )
            or on (cluster, namespace, group, kind, name, pattern) loopwatch:autoscaler:open{pattern="blind"}
          )
          unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:finding:incident unless loopwatch:incident:lead)
          unless on (cluster, pattern, cause) loopwatch:metrics_outage:autoscalers
        for: 2m
        labels:
          cause: ""
          incident: ""
          severity: warning
      - alert: LoopwatchMetricsOutage
        annotations:
          description: A metrics server or adapter is probably down. They cannot follow
            their load until it is back.
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchmetricsoutage
          summary: '{{ $value }} autoscalers cannot read their metrics.'
        expr: |
          max by (cluster) (loopwatch:metrics_outage:autoscalers)
        for: 2m
        labels:
          severity: warning
    - name: loopwatch.health
      rules:
      - alert: LoopwatchDown
        annotations:
          description: Prometheus cannot scrape any replica of loopwatch, so update loops
            go unreported.
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchdown
          summary: loopwatch is down.
        expr: |
          (
            max by (cluster, namespace, service) (max_over_time(up{job="loopwatch"}[6h]))
            unless max by (cluster, namespace, service) (up{job="loopwatch"}) == 1
          )
          or max by (cluster) (absent_over_time(up{job="loopwatch"}[6h]))
        for: 10m
        labels:
          severity: warning
      - alert: LoopwatchBlind
        annotations:
          description: Update loops on them go unreported. loopwatch's log names them
            and says why.
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchblind
          summary: loopwatch cannot watch {{ if $value }}{{ $value }}{{ else }}any{{ end
            }} of its resources.
        expr: |
          count by (cluster, namespace, service) (
            max by (cluster, namespace, service, group, resource) (loopwatch_watch_up) == 0
          )
          or 0 * (
            max by (cluster, namespace, service) (loopwatch_build_info)
            unless max by (cluster, namespace, service) (loopwatch_watch_up)
          )
        for: 15m
        labels:
          severity: warning
      - alert: LoopwatchForbidden
        annotations:
          description: Slow update loops on them go unreported. The command "loopwatch
            check" names them, with the rule to add.
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchforbidden
          summary: loopwatch may not watch {{ $value }} of the resources that the cluster
            serves.
        expr: |
          count by (cluster, namespace, service) (
            max by (cluster, namespace, service, group, resource) (loopwatch_watch_forbidden)
            unless max by (cluster, namespace, service, group, resource) (loopwatch_watch_up unless loopwatch_watch_forbidden) == 1
          )
        for: 15m
        labels:
          severity: info
      - alert: LoopwatchSourceSilent
        annotations:
          description: Loops that no watch shows go unreported, and those that it has
            shown stay open.
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchsourcesilent
          summary: loopwatch hears nothing from its {{ if eq $labels.source "audit" }}audit
            log{{ else }}admission webhook{{ end }}.
        expr: |
          max by (cluster, namespace, service, source) (loopwatch_source_up) == 0
        for: 10m
        labels:
          severity: warning
      - alert: LoopwatchDroppingObservations
        annotations:
          description: The reason is {{ $labels.reason }}. loopwatch's log says what to
            change.
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchdroppingobservations
          summary: loopwatch keeps dropping what its {{ if eq $labels.source "audit" }}audit
            log{{ else }}admission webhook{{ end }} sends.
        expr: |
          max by (cluster, namespace, service, source, reason) (
            rate(loopwatch_observations_dropped_total{reason=~"overload|too-large|unfiltered"}[5m])
          ) > 0
        for: 15m
        labels:
          severity: info
      - alert: LoopwatchDroppingSeries
        annotations:
          description: loopwatch is leaving out or merging {{ $value }} of its series.
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchdroppingseries
          summary: '{{ $labels.metric }} has reached its cap.'
        expr: |
          max by (cluster, namespace, service, metric) (
            loopwatch_series_dropped{metric!~"loopwatch_object_writes_total|loopwatch_incident_rank|loopwatch_client_requests_per_second"}
          ) > 0
        for: 15m
        labels:
          severity: info
      - alert: LoopwatchDroppingEvidence
        annotations:
          description: Update loops in the namespaces that change the most may go unreported.
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchdroppingevidence
          summary: loopwatch has reached its budget for evidence.
        expr: |
          max by (cluster, namespace, service) (increase(loopwatch_limit_reached_total{limit="memory"}[1h])) > 0
        labels:
          severity: info
      - alert: LoopwatchNotSaving
        annotations:
          description: A restart would lose the findings and the evidence since the last
            save. loopwatch's log says why.
          runbook_url: http://127.0.0.1:8081/docs/alerts.md#loopwatchnotsaving
          summary: loopwatch cannot save its state file.
        expr: |
          max by (cluster, namespace, service) (rate(loopwatch_state_save_failures_total[5m])) > 0
        for: 15m
        labels:
          severity: info
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: loopwatch-dashboard
  namespace: "loopwatch"
  labels:
    app.kubernetes.io/name: loopwatch
    app.kubernetes.io/instance: "loopwatch"
    app.kubernetes.io/version: "0.1.0"
    grafana_dashboard: "1"
data:
  loopwatch.json: "{\"description\":\"Kubernetes controllers stuck in update loops\",\"graphTooltip\":1,\"panels\":[{\"collapsed\":false,\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":0},\"id\":27,\"title\":\"Incidents\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"By severity, then by pods and by the whole load on the API server. The object is that of the finding that leads the incident.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[{\"matcher\":{\"id\":\"byName\",\"options\":\"To etcd a day\"},\"properties\":[{\"id\":\"unit\",\"value\":\"decbytes\"}]},{\"matcher\":{\"id\":\"byName\",\"options\":\"Share of writes\"},\"properties\":[{\"id\":\"unit\",\"value\":\"percentunit\"}]}]},\"gridPos\":{\"h\":9,\"w\":24,\"x\":0,\"y\":1},\"id\":28,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"Rank\"}]},\"targets\":[{\"expr\":\"bottomk by (cluster, incident) (1, min by (cluster, incident, severity, pattern, kind, namespace, name, managers, cause) (loopwatch_incident_rank{cluster=~\\\"$cluster\\\"})) and on (cluster, incident) loopwatch_finding_harm{namespace=~\\\"$namespace\\\"}\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"},{\"expr\":\"max by (cluster, incident) (loopwatch_incident_objects{cluster=~\\\"$cluster\\\"}) and on (cluster, incident) loopwatch_finding_harm{namespace=~\\\"$namespace\\\"}\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"B\"},{\"expr\":\"3600 * max by (cluster, incident) (loopwatch_incident_pods_per_second{cluster=~\\\"$cluster\\\"}) and on (cluster, incident) loopwatch_finding_harm{namespace=~\\\"$namespace\\\"}\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"C\"},{\"expr\":\"60 * max by (cluster, incident) (loopwatch_incident_writes_per_second{cluster=~\\\"$cluster\\\"}) and on (cluster, incident) loopwatch_finding_harm{namespace=~\\\"$namespace\\\"}\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"D\"},{\"expr\":\"86400 * max by (cluster, incident) (loopwatch_incident_stored_bytes_per_second{cluster=~\\\"$cluster\\\"}) and on (cluster, incident) loopwatch_finding_harm{namespace=~\\\"$namespace\\\"}\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"E\"},{\"expr\":\"max by (cluster, incident) (loopwatch_incident_write_ratio{cluster=~\\\"$cluster\\\"}) and on (cluster, incident) loopwatch_finding_harm{namespace=~\\\"$namespace\\\"}\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"F\"},{\"expr\":\"max by (cluster, incident) (loopwatch_incident_reads_per_second{cluster=~\\\"$cluster\\\"}) and on (cluster, incident) loopwatch_finding_harm{namespace=~\\\"$namespace\\\"}\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"G\"}],\"title\":\"Incidents, the worst first\",\"transformations\":[{\"id\":\"merge\",\"options\":{}},{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true},\"indexByName\":{\"Value #A\":0,\"Value #B\":6,\"Value #C\":9,\"Value #D\":10,\"Value #E\":11,\"Value #F\":12,\"Value #G\":13,\"cause\":8,\"cluster\":15,\"incident\":14,\"kind\":3,\"managers\":7,\"name\":5,\"namespace\":4,\"pattern\":2,\"severity\":1},\"renameByName\":{\"Value #A\":\"Rank\",\"Value #B\":\"Objects\",\"Value #C\":\"New pods an hour\",\"Value #D\":\"Writes a minute\",\"Value #E\":\"To etcd a day\",\"Value #F\":\"Share of writes\",\"Value #G\":\"Reads a second\",\"cause\":\"Cause\",\"cluster\":\"Cluster\",\"incident\":\"Incident\",\"kind\":\"Kind\",\"managers\":\"Writers\",\"name\":\"Name\",\"namespace\":\"Namespace\",\"pattern\":\"Pattern\",\"severity\":\"Severity\"}}}],\"type\":\"table\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"One alert stands for all objects of an incident. The harm goes from 1 to 6.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[{\"matcher\":{\"id\":\"byName\",\"options\":\"Last repeat\"},\"properties\":[{\"id\":\"unit\",\"value\":\"dateTimeFromNow\"}]}]},\"gridPos\":{\"h\":8,\"w\":24,\"x\":0,\"y\":10},\"id\":29,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"Incident\"}]},\"targets\":[{\"expr\":\"max by (incident, namespace, kind, name, pattern, cluster) (loopwatch_finding_harm{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"},{\"expr\":\"1000 * max by (namespace, kind, name, pattern, cluster) (loopwatch_finding_last_repeat_timestamp_seconds{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"B\"}],\"title\":\"Objects of each incident\",\"transformations\":[{\"id\":\"merge\",\"options\":{}},{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true},\"indexByName\":{\"Value #A\":5,\"Value #B\":6,\"cluster\":7,\"incident\":0,\"kind\":2,\"name\":3,\"namespace\":1,\"pattern\":4},\"renameByName\":{\"Value #A\":\"Harm\",\"Value #B\":\"Last repeat\",\"cluster\":\"Cluster\",\"incident\":\"Incident\",\"kind\":\"Kind\",\"name\":\"Name\",\"namespace\":\"Namespace\",\"pattern\":\"Pattern\"}}}],\"type\":\"table\"},{\"collapsed\":false,\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":18},\"id\":1,\"title\":\"Loops\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Objects in an update loop, counted once however many replicas see them.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"green\",\"value\":null},{\"color\":\"orange\",\"value\":1}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":4,\"x\":0,\"y\":19},\"id\":2,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"count(max by (cluster, namespace, group, kind, name, pattern) (loopwatch_finding{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\", pattern!~\\\"runaway|stuck|blind\\\"})) or 0 * count(loopwatch_build_info{cluster=~\\\"$cluster\\\"})\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Open loops\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"docs/patterns.md explains each pattern.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":20,\"x\":4,\"y\":19},\"id\":3,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"count by (pattern) (max by (cluster, namespace, group, kind, name, pattern) (loopwatch_finding{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\", pattern!~\\\"runaway|stuck|blind\\\"}))\",\"legendFormat\":\"{{pattern}}\",\"refId\":\"A\"}],\"title\":\"Open loops by pattern\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"All writes to the objects that have a finding.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"text\",\"value\":null}]},\"unit\":\"wps\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":4,\"x\":0,\"y\":23},\"id\":4,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"sum(max by (cluster, namespace, group, kind, name, manager) (rate(loopwatch_object_writes_total{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\"}[$__rate_interval])) and on (cluster, namespace, group, kind, name) loopwatch_finding{pattern!~\\\"runaway|stuck|blind\\\"}) or 0 * count(loopwatch_build_info{cluster=~\\\"$cluster\\\"})\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Writes to looping objects\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"loopwatch's log has the evidence and the fix for each. Replicas that disagree give a row each.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[]},\"gridPos\":{\"h\":9,\"w\":24,\"x\":0,\"y\":27},\"id\":5,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"Namespace\"}]},\"targets\":[{\"expr\":\"max by (namespace, kind, name, pattern, managers, field, cause, cluster) (loopwatch_finding{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\", pattern!~\\\"runaway|stuck|blind\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Open findings\",\"transformations\":[{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true,\"Value\":true},\"indexByName\":{\"cause\":6,\"cluster\":7,\"field\":5,\"kind\":1,\"managers\":4,\"name\":2,\"namespace\":0,\"pattern\":3},\"renameByName\":{\"cause\":\"Cause\",\"cluster\":\"Cluster\",\"field\":\"Field\",\"kind\":\"Kind\",\"managers\":\"Writers\",\"name\":\"Name\",\"namespace\":\"Namespace\",\"pattern\":\"Pattern\"}}}],\"type\":\"table\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"A busy object need not be in a loop.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"decimals\":2,\"noValue\":\"-\"},\"overrides\":[]},\"gridPos\":{\"h\":9,\"w\":24,\"x\":0,\"y\":36},\"id\":6,\"options\":{\"sortBy\":[{\"desc\":true,\"displayName\":\"Writes per second\"}]},\"targets\":[{\"expr\":\"topk(20, max by (namespace, kind, name, manager, cluster) (rate(loopwatch_object_writes_total{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\"}[$__rate_interval])) > 0)\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Busiest objects\",\"transformations\":[{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true},\"indexByName\":{\"Value\":5,\"cluster\":4,\"kind\":1,\"manager\":3,\"name\":2,\"namespace\":0},\"renameByName\":{\"Value\":\"Writes per second\",\"cluster\":\"Cluster\",\"kind\":\"Kind\",\"manager\":\"Manager\",\"name\":\"Name\",\"namespace\":\"Namespace\"}}}],\"type\":\"table\"},{\"collapsed\":false,\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":45},\"id\":7,\"title\":\"Writes, in all namespaces\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"The ten busiest field managers. Deletions count as (unknown).\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"wps\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":46},\"id\":8,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"topk(10, sum by (manager) (max by (cluster, group, resource, manager, change) (rate(loopwatch_writes_total{cluster=~\\\"$cluster\\\"}[$__rate_interval]))))\",\"legendFormat\":\"{{manager}}\",\"refId\":\"A\"}],\"title\":\"Writes by manager\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"The ten busiest resources.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"wps\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":46},\"id\":9,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"topk(10, sum by (group, resource) (max by (cluster, group, resource, manager, change) (rate(loopwatch_writes_total{cluster=~\\\"$cluster\\\"}[$__rate_interval]))))\",\"legendFormat\":\"{{resource}} {{group}}\",\"refId\":\"A\"}],\"title\":\"Writes by resource\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Writes that changed nothing but resourceVersion and managedFields, were not stored, or were refused.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"wps\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":54},\"id\":10,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"topk(10, sum by (manager, resource) (max by (cluster, group, resource, manager, change) (rate(loopwatch_writes_total{cluster=~\\\"$cluster\\\", change=~\\\"none|unstored|rejected\\\"}[$__rate_interval]))))\",\"legendFormat\":\"{{manager}} on {{resource}}\",\"refId\":\"A\"}],\"title\":\"Wasted writes\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"none: nothing changed. status: only the status. other: the rest, with creations and deletions. unstored and rejected need the admission webhook or the audit log.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"wps\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":54},\"id\":11,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"sum by (change) (max by (cluster, group, resource, manager, change) (rate(loopwatch_writes_total{cluster=~\\\"$cluster\\\"}[$__rate_interval])))\",\"legendFormat\":\"{{change}}\",\"refId\":\"A\"}],\"title\":\"Writes by change\",\"type\":\"timeseries\"},{\"collapsed\":false,\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":62},\"id\":35,\"title\":\"Requests to the API server, in all namespaces\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Estimates, as from loopwatch top. Accounts are known only for requests that were suspicious enough to be sampled.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[{\"matcher\":{\"id\":\"byName\",\"options\":\"Wasted\"},\"properties\":[{\"id\":\"unit\",\"value\":\"percentunit\"}]},{\"matcher\":{\"id\":\"byName\",\"options\":\"Answers\"},\"properties\":[{\"id\":\"unit\",\"value\":\"Bps\"}]}]},\"gridPos\":{\"h\":9,\"w\":24,\"x\":0,\"y\":63},\"id\":36,\"options\":{\"sortBy\":[{\"desc\":true,\"displayName\":\"Requests a second\"}]},\"targets\":[{\"expr\":\"max by (cluster, account, verb, group, resource, subresource) (loopwatch_client_requests_per_second{cluster=~\\\"$cluster\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"},{\"expr\":\"max by (cluster, account, verb, group, resource, subresource) (loopwatch_client_wasted_ratio{cluster=~\\\"$cluster\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"B\"},{\"expr\":\"max by (cluster, account, verb, group, resource, subresource) (loopwatch_client_response_bytes_per_second{cluster=~\\\"$cluster\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"C\"}],\"title\":\"Busiest clients\",\"transformations\":[{\"id\":\"merge\",\"options\":{}},{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true},\"indexByName\":{\"Value #A\":0,\"Value #B\":1,\"Value #C\":7,\"account\":2,\"cluster\":8,\"group\":6,\"resource\":4,\"subresource\":5,\"verb\":3},\"renameByName\":{\"Value #A\":\"Requests a second\",\"Value #B\":\"Wasted\",\"Value #C\":\"Answers\",\"account\":\"Account\",\"cluster\":\"Cluster\",\"group\":\"Group\",\"resource\":\"Resource\",\"subresource\":\"Subresource\",\"verb\":\"Verb\"}}}],\"type\":\"table\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"The ten busiest accounts.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"reqps\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":72},\"id\":37,\"options\":{\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"topk(10, sum by (account) (max by (cluster, account, verb, group, resource, subresource) (loopwatch_client_requests_per_second{cluster=~\\\"$cluster\\\"})))\",\"legendFormat\":\"{{account}}\",\"refId\":\"A\"}],\"title\":\"Requests by account\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"/metrics counts the requests, and samples of dump_requests name their accounts. A path is 1 while it can be read.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":72},\"id\":38,\"options\":{\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"max by (cluster, path) (loopwatch_api_path_up{cluster=~\\\"$cluster\\\"})\",\"legendFormat\":\"{{path}} {{cluster}}\",\"refId\":\"A\"},{\"expr\":\"max by (cluster) (loopwatch_api_servers{cluster=~\\\"$cluster\\\"})\",\"legendFormat\":\"API servers {{cluster}}\",\"refId\":\"B\"},{\"expr\":\"max by (cluster) (loopwatch_sampling{cluster=~\\\"$cluster\\\"})\",\"legendFormat\":\"sampling {{cluster}}\",\"refId\":\"C\"}],\"title\":\"What is read of the API servers\",\"type\":\"timeseries\"},{\"collapsed\":false,\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":80},\"id\":12,\"title\":\"Autoscalers\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"HPAs that run away, are stuck or are blind.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"green\",\"value\":null},{\"color\":\"orange\",\"value\":1}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":7,\"w\":4,\"x\":0,\"y\":81},\"id\":13,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"count(max by (cluster, namespace, group, kind, name, pattern) (loopwatch_finding{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\", pattern=~\\\"runaway|stuck|blind\\\"})) or 0 * count(loopwatch_build_info{cluster=~\\\"$cluster\\\"})\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Autoscalers in trouble\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"`loopwatch hpa NAME -n NAMESPACE` shows the evidence and the fix.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[]},\"gridPos\":{\"h\":7,\"w\":20,\"x\":4,\"y\":81},\"id\":14,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"Namespace\"}]},\"targets\":[{\"expr\":\"max by (namespace, name, pattern, cause, cluster) (loopwatch_finding{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\", pattern=~\\\"runaway|stuck|blind\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Autoscaler findings\",\"transformations\":[{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true,\"Value\":true},\"indexByName\":{\"cause\":3,\"cluster\":4,\"name\":1,\"namespace\":0,\"pattern\":2},\"renameByName\":{\"cause\":\"Cause\",\"cluster\":\"Cluster\",\"name\":\"Name\",\"namespace\":\"Namespace\",\"pattern\":\"Pattern\"}}}],\"type\":\"table\"},{\"collapsed\":false,\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":88},\"id\":15,\"title\":\"Health of loopwatch\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Replicas that Prometheus can scrape.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"0\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"red\",\"value\":null},{\"color\":\"green\",\"value\":1}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":4,\"x\":0,\"y\":89},\"id\":16,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"count(loopwatch_build_info{cluster=~\\\"$cluster\\\"})\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Replicas up\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Resources whose watch is current on some replica.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"text\",\"value\":null}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":4,\"x\":4,\"y\":89},\"id\":17,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"sum(max by (cluster, group, resource) (loopwatch_watch_up{cluster=~\\\"$cluster\\\"}))\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Resources watched\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Resources that no replica can watch. The log says why.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"green\",\"value\":null},{\"color\":\"orange\",\"value\":1}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":4,\"x\":8,\"y\":89},\"id\":18,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"sum(1 - max by (cluster, group, resource) (loopwatch_watch_up{cluster=~\\\"$cluster\\\"}))\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Resources blind\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Memory grows with this.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"text\",\"value\":null}]},\"unit\":\"short\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":3,\"x\":12,\"y\":89},\"id\":19,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"sum(max by (cluster, group, resource) (loopwatch_objects{cluster=~\\\"$cluster\\\"}))\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Objects watched\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Object versions that were skipped in the last hour.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"green\",\"value\":null},{\"color\":\"orange\",\"value\":1}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":3,\"x\":15,\"y\":89},\"id\":20,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"sum(max by (cluster, group, resource) (increase(loopwatch_unreadable_objects_total{cluster=~\\\"$cluster\\\"}[1h]))) or 0 * count(loopwatch_build_info{cluster=~\\\"$cluster\\\"})\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Unreadable objects\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Series of findings and writes that a cap leaves out or merges.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"green\",\"value\":null},{\"color\":\"orange\",\"value\":1}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":3,\"x\":18,\"y\":89},\"id\":21,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"sum(max by (cluster, metric) (loopwatch_series_dropped{cluster=~\\\"$cluster\\\", metric!~\\\"loopwatch_object_writes_total|loopwatch_incident_rank\\\"}))\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Series dropped\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Times in the last hour that a limit on hostile input dropped something.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"green\",\"value\":null},{\"color\":\"orange\",\"value\":1}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":3,\"x\":21,\"y\":89},\"id\":24,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"sum(max by (cluster, limit) (increase(loopwatch_limit_reached_total{cluster=~\\\"$cluster\\\"}[1h])))\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Limits reached\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Loops on these resources go unseen by that replica.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":93},\"id\":22,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"sum by (cluster, instance) (1 - loopwatch_watch_up{cluster=~\\\"$cluster\\\"})\",\"legendFormat\":\"{{instance}} {{cluster}}\",\"refId\":\"A\"}],\"title\":\"Watches down, by replica\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Resources that the account may not watch. The chart's rbac.extraResources adds them.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":93},\"id\":23,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"Group\"}]},\"targets\":[{\"expr\":\"max by (cluster, group, resource) (loopwatch_watch_forbidden{cluster=~\\\"$cluster\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Not permitted\",\"transformations\":[{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true,\"Value\":true},\"indexByName\":{\"cluster\":2,\"group\":0,\"resource\":1},\"renameByName\":{\"cluster\":\"Cluster\",\"group\":\"Group\",\"resource\":\"Resource\"}}}],\"type\":\"table\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"1 while each that is turned on has sent something in the last minute.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":101},\"id\":25,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"max by (cluster, source) (loopwatch_source_up{cluster=~\\\"$cluster\\\"})\",\"legendFormat\":\"{{source}} {{cluster}}\",\"refId\":\"A\"}],\"title\":\"Webhook and audit log heard\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Messages a second from the admission webhook or the audit log that were not examined.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":101},\"id\":26,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"sum by (source, reason) (rate(loopwatch_observations_dropped_total{cluster=~\\\"$cluster\\\"}[$__rate_interval]))\",\"legendFormat\":\"{{source}} {{reason}}\",\"refId\":\"A\"}],\"title\":\"Observations dropped\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Saves of the state file that failed, and log lines that were dropped, in the last hour.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":109},\"id\":33,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\"},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"sum by (cluster, instance) (increase(loopwatch_state_save_failures_total{cluster=~\\\"$cluster\\\"}[1h]))\",\"legendFormat\":\"saves: {{instance}} {{cluster}}\",\"refId\":\"A\"},{\"expr\":\"sum by (cluster, instance) (increase(loopwatch_log_lines_dropped_total{cluster=~\\\"$cluster\\\"}[1h]))\",\"legendFormat\":\"log lines: {{instance}} {{cluster}}\",\"refId\":\"B\"}],\"title\":\"Not written, by replica\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Objects that changed while a watch was down, and seconds for which loopwatch was paused, in the last hour.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":109},\"id\":34,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\"},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"sum by (cluster, instance) (increase(loopwatch_missed_changes_total{cluster=~\\\"$cluster\\\"}[1h]))\",\"legendFormat\":\"objects: {{instance}} {{cluster}}\",\"refId\":\"A\"},{\"expr\":\"sum by (cluster, instance) (increase(loopwatch_paused_seconds_total{cluster=~\\\"$cluster\\\"}[1h]))\",\"legendFormat\":\"seconds: {{instance}} {{cluster}}\",\"refId\":\"B\"}],\"title\":\"Not seen, by replica\",\"type\":\"timeseries\"},{\"collapsed\":false,\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":117},\"id\":30,\"title\":\"Silences\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"A flawed one cannot work as it is written.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[]},\"gridPos\":{\"h\":7,\"w\":6,\"x\":0,\"y\":118},\"id\":31,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"State\"}]},\"targets\":[{\"expr\":\"max by (state, cluster) (loopwatch_silences{cluster=~\\\"$cluster\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Silences by state\",\"transformations\":[{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true},\"indexByName\":{\"Value\":1,\"cluster\":2,\"state\":0},\"renameByName\":{\"Value\":\"Silences\",\"cluster\":\"Cluster\",\"state\":\"State\"}}}],\"type\":\"table\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"The command \\\"loopwatch silences\\\" also gives each rule's keys and reason.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[{\"matcher\":{\"id\":\"byName\",\"options\":\"Until\"},\"properties\":[{\"id\":\"unit\",\"value\":\"dateTimeAsIso\"},{\"id\":\"mappings\",\"value\":[{\"options\":{\"from\":1000000000000000,\"result\":{\"text\":\"no end\"},\"to\":null},\"type\":\"range\"}]}]}]},\"gridPos\":{\"h\":7,\"w\":18,\"x\":6,\"y\":118},\"id\":32,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"Until\"}]},\"targets\":[{\"expr\":\"1000 * max by (state, rule, kind, namespace, name, patterns, cluster) (loopwatch_silence_end_timestamp_seconds{cluster=~\\\"$cluster\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"What is silenced\",\"transformations\":[{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true},\"indexByName\":{\"Value\":6,\"cluster\":7,\"kind\":2,\"name\":4,\"namespace\":3,\"patterns\":5,\"rule\":1,\"state\":0},\"renameByName\":{\"Value\":\"Until\",\"cluster\":\"Cluster\",\"kind\":\"Kind\",\"name\":\"Name\",\"namespace\":\"Namespace\",\"patterns\":\"Patterns\",\"rule\":\"Rule\",\"state\":\"State\"}}}],\"type\":\"table\"}],\"refresh\":\"1m\",\"schemaVersion\":39,\"tags\":[\"kubernetes\",\"loopwatch\"],\"templating\":{\"list\":[{\"label\":\"Data source\",\"name\":\"datasource\",\"query\":\"prometheus\",\"type\":\"datasource\"},{\"allValue\":\".*\",\"current\":{\"text\":\"All\",\"value\":\"$__all\"},\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"includeAll\":true,\"label\":\"Cluster\",\"multi\":true,\"name\":\"cluster\",\"query\":\"label_values(loopwatch_build_info, cluster)\",\"refresh\":2,\"sort\":1,\"type\":\"query\"},{\"allValue\":\".*\",\"current\":{\"text\":\"All\",\"value\":\"$__all\"},\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"includeAll\":true,\"label\":\"Namespace\",\"multi\":true,\"name\":\"namespace\",\"query\":\"label_values({__name__=~\\\"loopwatch_finding|loopwatch_object_writes_total\\\", cluster=~\\\"$cluster\\\"}, namespace)\",\"refresh\":2,\"sort\":1,\"type\":\"query\"}]},\"time\":{\"from\":\"now-3h\",\"to\":\"now\"},\"title\":\"loopwatch\",\"uid\":\"loopwatch\"}"
