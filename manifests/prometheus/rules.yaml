# Generated from manifests/chart by 'make manifests'. Edit the chart, not this file.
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
