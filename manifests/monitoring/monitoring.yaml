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
          max by (cluster, namespace, group, kind, name, pattern, incident, team) (max_over_time(loopwatch_finding_harm[10m]))
          and topk by (cluster, namespace, group, kind, name, pattern) (1,
            (100 + max by (cluster, namespace, group, kind, name, pattern, incident, team) (loopwatch_finding_harm) and loopwatch:finding:incident)
            or 10 + max by (cluster, namespace, group, kind, name, pattern, incident, team) (loopwatch_finding_harm)
            or (loopwatch:finding:incident and max by (cluster, namespace, group, kind, name, pattern, incident, team) (max_over_time(loopwatch_finding_harm[10m])))
            or 0 * max by (cluster, namespace, group, kind, name, pattern, incident, team) (max_over_time(loopwatch_finding_harm[10m]))
          )
        record: loopwatch:finding:incident
      - expr: |
          topk by (cluster, namespace, group, kind, name, pattern) (1,
            loopwatch:loop:open * on (cluster, namespace, group, kind, name, pattern) group_left (team) topk by (cluster, namespace, group, kind, name, pattern) (1, loopwatch:finding:incident)
          )
        record: loopwatch:loop:harm
      - expr: |
          0 * topk by (cluster, namespace, group, kind, name, pattern) (1,
            2 * max by (cluster, namespace, group, kind, name, pattern, what, harm, writer, declared_in, changed_before, why, more, first_step, risk, undo, fix, fix_risk) (loopwatch_finding_info)
            or max by (cluster, namespace, group, kind, name, pattern, what, harm, writer, declared_in, changed_before, why, more, first_step, risk, undo, fix, fix_risk) (max_over_time(loopwatch_finding_info[10m]))
          )
        record: loopwatch:finding:text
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
          20 + (7 * group by (cluster, group, kind, pattern, managers, incident) ((loopwatch:loop:open and on (cluster, group, kind, pattern, managers, cause) loopwatch:storm:objects) * on (cluster, namespace, group, kind, name, pattern) group_left (incident) topk by (cluster, namespace, group, kind, name, pattern) (1, loopwatch:finding:incident))) or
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
          topk by (cluster, incident, team) (1,
            (0.25 + loopwatch:finding:weight and ignoring (incident, team) (max by (cluster, namespace, group, kind, name, pattern) (loopwatch_incident_rank) or max by (cluster, group, kind, pattern, managers) (loopwatch_incident_rank)) or loopwatch:finding:weight)
            and ignoring (incident, team) (
              max by (cluster, namespace, group, kind, name, pattern) (loopwatch_finding)
              unless on (cluster, namespace, group, kind, name, pattern) ((loopwatch:loop:open and on (cluster, group, kind, pattern, managers, cause) loopwatch:storm:objects) unless on (cluster, namespace, group, kind, name, pattern) loopwatch:finding:incident{team!=""})
              or max by (cluster, group, kind, pattern, managers) (loopwatch:storm:objects)
            )
          )
        record: loopwatch:incident:first
      - expr: |
          topk by (cluster, incident, team) (1,
            (
              0.5 + (0.25 + loopwatch:finding:weight and ignoring (incident, team) (max by (cluster, namespace, group, kind, name, pattern) (loopwatch_incident_rank) or max by (cluster, group, kind, pattern, managers) (loopwatch_incident_rank)) or loopwatch:finding:weight) and ignoring (incident, team) loopwatch:incident:lead
              unless floor(loopwatch:finding:weight / 10) < floor(loopwatch:incident:lead / 10)
              unless on (cluster, namespace, group, kind, name, pattern) ((loopwatch:loop:open and on (cluster, group, kind, pattern, managers, cause) count by (cluster, group, kind, pattern, managers, cause) (loopwatch:storm:repeated) >= 6) unless on (cluster, namespace, group, kind, name, pattern) loopwatch:finding:incident{team!=""})
            )
            or loopwatch:incident:first{pattern=~"runaway|stuck|blind"}
            or loopwatch:incident:first and ignoring (incident, team) (
              (max by (cluster, namespace, group, kind, name, pattern) (loopwatch_finding offset 2m) unless loopwatch:loop:last_repeat <= loopwatch:loop:last_repeat offset 1s)
              or max by (cluster, group, kind, pattern, managers) ((loopwatch:loop:open and on (cluster, group, kind, pattern, managers, cause) count by (cluster, group, kind, pattern, managers, cause) (loopwatch:storm:repeated) >= 6) unless on (cluster, namespace, group, kind, name, pattern) loopwatch:loop:last_repeat <= loopwatch:loop:last_repeat offset 1s)
            )
          )
        record: loopwatch:incident:lead
      - alert: LoopwatchLoop
        annotations:
          description: |-
            {{ if $labels.what }}Harm: {{ $labels.harm | reReplaceAll "[<>]" "_" }}
            {{- if $labels.writer }}
            Writer: {{ $labels.writer | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.declared_in }}
            Declared in: {{ $labels.declared_in | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.changed_before }}
            Changed before: {{ $labels.changed_before | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.why }}
            {{ $labels.why | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.first_step }}
            First step: {{ $labels.first_step | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.risk }}
            Risk: {{ $labels.risk | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.undo }}
            Undo: {{ $labels.undo | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.fix }}
            Fix: {{ $labels.fix | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.fix_risk }}
            Risk: {{ $labels.fix_risk | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.more }}
            More: {{ $labels.more | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- else }}
            {{- if $labels.managers }}Writer: {{ $labels.managers | reReplaceAll "[<>]" "_" }}
            {{ end }}
            {{- with $labels.cause }}Possible cause: {{ . }}
            {{ end }}First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show{{ end }}
            {{- with $labels.incident }}
            More objects are in the same incident, {{ . }}. The dashboard lists them.{{ end }}
          summary: '{{ if $labels.what }}{{ $labels.what | reReplaceAll "[<>]" "_" }}{{
            else }}{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{
            $labels.name | reReplaceAll "[<>]" "_" }} is in an update loop.{{ end }}'
        expr: |
          (
            loopwatch:loop:harm{pattern!~"reads|spawn"}
            unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:finding:incident unless loopwatch:incident:lead)
          ) + on (cluster, namespace, group, kind, name, pattern) group_left (incident, team) topk by (cluster, namespace, group, kind, name, pattern) (1,
            0 * loopwatch:finding:incident
            and on (cluster, incident, team) count by (cluster, incident, team) (loopwatch:finding:incident) > 1
            or on (cluster, namespace, group, kind, name, pattern)
            0 * max without (incident) (loopwatch:finding:incident)
            or on (cluster, namespace, group, kind, name, pattern) 0 * max by (cluster, namespace, group, kind, name, pattern) (loopwatch:loop:harm{pattern!~"reads|spawn"})
          ) + on (cluster, namespace, group, kind, name, pattern) group_left (what, harm, writer, declared_in, changed_before, why, more, first_step, risk, undo, fix, fix_risk) topk by (cluster, namespace, group, kind, name, pattern) (1,
            loopwatch:finding:text or on (cluster, namespace, group, kind, name, pattern) 0 * max by (cluster, namespace, group, kind, name, pattern) (loopwatch:loop:harm{pattern!~"reads|spawn"})
          )
        labels:
          cause: ""
          changed_before: ""
          declared_in: ""
          field: ""
          first_step: ""
          fix: ""
          fix_risk: ""
          harm: ""
          incident: ""
          managers: ""
          more: ""
          risk: ""
          severity: '{{ if eq $value 5.0 }}warning {{- else if eq $value 4.0 }}warning
            {{- else if eq $value 3.0 }}warning {{- else if eq $value 2.0 }}warning {{-
            else }}info{{ end }}'
          undo: ""
          what: ""
          why: ""
          writer: ""
      - alert: LoopwatchSpawn
        annotations:
          description: |-
            {{ if $labels.what }}Harm: {{ $labels.harm | reReplaceAll "[<>]" "_" }}
            {{- if $labels.writer }}
            Writer: {{ $labels.writer | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.declared_in }}
            Declared in: {{ $labels.declared_in | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.changed_before }}
            Changed before: {{ $labels.changed_before | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.why }}
            {{ $labels.why | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.first_step }}
            First step: {{ $labels.first_step | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.risk }}
            Risk: {{ $labels.risk | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.undo }}
            Undo: {{ $labels.undo | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.fix }}
            Fix: {{ $labels.fix | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.fix_risk }}
            Risk: {{ $labels.fix_risk | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.more }}
            More: {{ $labels.more | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- else }}
            {{- if $labels.managers }}Writer: {{ $labels.managers | reReplaceAll "[<>]" "_" }}
            {{ end }}
            {{- with $labels.cause }}Possible cause: {{ . }}
            {{ end }}First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show{{ end }}
            {{- with $labels.incident }}
            More objects are in the same incident, {{ . }}. The dashboard lists them.{{ end }}
          summary: '{{ if $labels.what }}{{ $labels.what | reReplaceAll "[<>]" "_" }}{{
            else }}{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{
            $labels.name | reReplaceAll "[<>]" "_" }} keeps getting new pods or other
            objects that come to nothing.{{ end }}'
        expr: |
          (
            loopwatch:loop:harm{pattern="spawn"}
            unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:finding:incident unless loopwatch:incident:lead)
          ) + on (cluster, namespace, group, kind, name, pattern) group_left (incident, team) topk by (cluster, namespace, group, kind, name, pattern) (1,
            0 * loopwatch:finding:incident
            and on (cluster, incident, team) count by (cluster, incident, team) (loopwatch:finding:incident) > 1
            or on (cluster, namespace, group, kind, name, pattern)
            0 * max without (incident) (loopwatch:finding:incident)
            or on (cluster, namespace, group, kind, name, pattern) 0 * max by (cluster, namespace, group, kind, name, pattern) (loopwatch:loop:harm{pattern="spawn"})
          ) + on (cluster, namespace, group, kind, name, pattern) group_left (what, harm, writer, declared_in, changed_before, why, more, first_step, risk, undo, fix, fix_risk) topk by (cluster, namespace, group, kind, name, pattern) (1,
            loopwatch:finding:text or on (cluster, namespace, group, kind, name, pattern) 0 * max by (cluster, namespace, group, kind, name, pattern) (loopwatch:loop:harm{pattern="spawn"})
          )
        labels:
          cause: ""
          changed_before: ""
          declared_in: ""
          field: ""
          first_step: ""
          fix: ""
          fix_risk: ""
          harm: ""
          incident: ""
          managers: ""
          more: ""
          risk: ""
          severity: warning
          undo: ""
          what: ""
          why: ""
          writer: ""
      - alert: LoopwatchReads
        annotations:
          description: |-
            {{ if $labels.what }}Harm: {{ $labels.harm | reReplaceAll "[<>]" "_" }}
            {{- if $labels.writer }}
            Writer: {{ $labels.writer | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.declared_in }}
            Declared in: {{ $labels.declared_in | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.changed_before }}
            Changed before: {{ $labels.changed_before | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.why }}
            {{ $labels.why | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.first_step }}
            First step: {{ $labels.first_step | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.risk }}
            Risk: {{ $labels.risk | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.undo }}
            Undo: {{ $labels.undo | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.fix }}
            Fix: {{ $labels.fix | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.fix_risk }}
            Risk: {{ $labels.fix_risk | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.more }}
            More: {{ $labels.more | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- else }}
            {{- if $labels.managers }}Writer: {{ $labels.managers | reReplaceAll "[<>]" "_" }}
            {{ end }}
            {{- with $labels.cause }}Possible cause: {{ . }}
            {{ end }}First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show{{ end }}
            {{- with $labels.incident }}
            More objects are in the same incident, {{ . }}. The dashboard lists them.{{ end }}
          summary: '{{ if $labels.what }}{{ $labels.what | reReplaceAll "[<>]" "_" }}{{
            else }}{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{
            $labels.name | reReplaceAll "[<>]" "_" }} is read far more often than it changes.{{
            end }}'
        expr: |
          (
            loopwatch:loop:harm{pattern="reads"}
            unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:finding:incident unless loopwatch:incident:lead)
          ) + on (cluster, namespace, group, kind, name, pattern) group_left (incident, team) topk by (cluster, namespace, group, kind, name, pattern) (1,
            0 * loopwatch:finding:incident
            and on (cluster, incident, team) count by (cluster, incident, team) (loopwatch:finding:incident) > 1
            or on (cluster, namespace, group, kind, name, pattern)
            0 * max without (incident) (loopwatch:finding:incident)
            or on (cluster, namespace, group, kind, name, pattern) 0 * max by (cluster, namespace, group, kind, name, pattern) (loopwatch:loop:harm{pattern="reads"})
          ) + on (cluster, namespace, group, kind, name, pattern) group_left (what, harm, writer, declared_in, changed_before, why, more, first_step, risk, undo, fix, fix_risk) topk by (cluster, namespace, group, kind, name, pattern) (1,
            loopwatch:finding:text or on (cluster, namespace, group, kind, name, pattern) 0 * max by (cluster, namespace, group, kind, name, pattern) (loopwatch:loop:harm{pattern="reads"})
          )
        labels:
          cause: ""
          changed_before: ""
          declared_in: ""
          field: ""
          first_step: ""
          fix: ""
          fix_risk: ""
          harm: ""
          incident: ""
          managers: ""
          more: ""
          risk: ""
          severity: warning
          undo: ""
          what: ""
          why: ""
          writer: ""
      - alert: LoopwatchStorm
        annotations:
          description: |-
            {{ if $labels.what }}For example, {{ $labels.what | reReplaceAll "[<>]" "_" }}
            {{ end }}{{ if $labels.what }}Harm: {{ $labels.harm | reReplaceAll "[<>]" "_" }}
            {{- if $labels.writer }}
            Writer: {{ $labels.writer | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.declared_in }}
            Declared in: {{ $labels.declared_in | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.changed_before }}
            Changed before: {{ $labels.changed_before | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.why }}
            {{ $labels.why | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.first_step }}
            First step: {{ $labels.first_step | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.risk }}
            Risk: {{ $labels.risk | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.undo }}
            Undo: {{ $labels.undo | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.fix }}
            Fix: {{ $labels.fix | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.fix_risk }}
            Risk: {{ $labels.fix_risk | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.more }}
            More: {{ $labels.more | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- else }}
            {{- if $labels.managers }}Writer: {{ $labels.managers | reReplaceAll "[<>]" "_" }}
            {{ end }}
            {{- with $labels.cause }}Possible cause: {{ . }}
            {{ end }}First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show{{ end }}
            Look for what they share, such as a controller, a template or an upgrade. The dashboard lists them.
          summary: '{{ $value }} {{ $labels.kind }} objects are in the same update loop,
            written by {{ if $labels.managers }}{{ $labels.managers | reReplaceAll "[<>]"
            "_" }}{{ else }}an unrecorded writer{{ end }}.'
        expr: |
          topk by (cluster, group, kind, pattern, managers) (1, loopwatch:storm:objects)
          + on (cluster, group, kind, pattern, managers) group_left (what, harm, writer, declared_in, changed_before, why, more, first_step, risk, undo, fix, fix_risk) (
            topk by (cluster, group, kind, pattern, managers) (1,
              0 * max without (field) (loopwatch:loop:open and on (cluster, group, kind, pattern, managers, cause) loopwatch:storm:objects)
              + on (cluster, namespace, group, kind, name, pattern) group_left (what, harm, writer, declared_in, changed_before, why, more, first_step, risk, undo, fix, fix_risk)
              topk by (cluster, namespace, group, kind, name, pattern) (1, loopwatch:finding:text)
            )
            or on (cluster, group, kind, pattern, managers) 0 * max by (cluster, group, kind, pattern, managers) (loopwatch:storm:objects)
          )
          and on (cluster, group, kind, pattern, managers) loopwatch:incident:lead{name=""}
        labels:
          cause: ""
          changed_before: ""
          declared_in: ""
          first_step: ""
          fix: ""
          fix_risk: ""
          harm: ""
          incident: ""
          more: ""
          risk: ""
          severity: warning
          undo: ""
          what: ""
          why: ""
          writer: ""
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
          description: |-
            {{ if $labels.what }}Harm: {{ $labels.harm | reReplaceAll "[<>]" "_" }}
            {{- if $labels.writer }}
            Writer: {{ $labels.writer | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.declared_in }}
            Declared in: {{ $labels.declared_in | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.changed_before }}
            Changed before: {{ $labels.changed_before | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.why }}
            {{ $labels.why | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.first_step }}
            First step: {{ $labels.first_step | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.risk }}
            Risk: {{ $labels.risk | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.undo }}
            Undo: {{ $labels.undo | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.fix }}
            Fix: {{ $labels.fix | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.fix_risk }}
            Risk: {{ $labels.fix_risk | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.more }}
            More: {{ $labels.more | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- else }}
            {{- if $labels.managers }}Writer: {{ $labels.managers | reReplaceAll "[<>]" "_" }}
            {{ end }}
            {{- with $labels.cause }}Possible cause: {{ . }}
            {{ end }}First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show{{ end }}
            {{- with $labels.incident }}
            More objects are in the same incident, {{ . }}. The dashboard lists them.{{ end }}
          summary: '{{ if $labels.what }}{{ $labels.what | reReplaceAll "[<>]" "_" }}{{
            else }}{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{
            $labels.name | reReplaceAll "[<>]" "_" }} keeps growing while its metrics
            are at or under target.{{ end }}'
        expr: |
          (
            loopwatch:autoscaler:open{pattern="runaway"}
            unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:finding:incident unless loopwatch:incident:lead)
          ) + on (cluster, namespace, group, kind, name, pattern) group_left (incident, team) topk by (cluster, namespace, group, kind, name, pattern) (1,
            0 * loopwatch:finding:incident
            and on (cluster, incident, team) count by (cluster, incident, team) (loopwatch:finding:incident) > 1
            or on (cluster, namespace, group, kind, name, pattern)
            0 * max without (incident) (loopwatch:finding:incident)
            or on (cluster, namespace, group, kind, name, pattern) 0 * max by (cluster, namespace, group, kind, name, pattern) (loopwatch:autoscaler:open{pattern="runaway"})
          ) + on (cluster, namespace, group, kind, name, pattern) group_left (what, harm, writer, declared_in, changed_before, why, more, first_step, risk, undo, fix, fix_risk) topk by (cluster, namespace, group, kind, name, pattern) (1,
            loopwatch:finding:text or on (cluster, namespace, group, kind, name, pattern) 0 * max by (cluster, namespace, group, kind, name, pattern) (loopwatch:autoscaler:open{pattern="runaway"})
          )
        for: 2m
        labels:
          cause: ""
          changed_before: ""
          declared_in: ""
          first_step: ""
          fix: ""
          fix_risk: ""
          harm: ""
          incident: ""
          more: ""
          risk: ""
          severity: warning
          undo: ""
          what: ""
          why: ""
          writer: ""
      - alert: LoopwatchAutoscalerStuck
        annotations:
          description: |-
            {{ if $labels.what }}Harm: {{ $labels.harm | reReplaceAll "[<>]" "_" }}
            {{- if $labels.writer }}
            Writer: {{ $labels.writer | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.declared_in }}
            Declared in: {{ $labels.declared_in | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.changed_before }}
            Changed before: {{ $labels.changed_before | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.why }}
            {{ $labels.why | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.first_step }}
            First step: {{ $labels.first_step | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.risk }}
            Risk: {{ $labels.risk | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.undo }}
            Undo: {{ $labels.undo | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.fix }}
            Fix: {{ $labels.fix | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.fix_risk }}
            Risk: {{ $labels.fix_risk | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.more }}
            More: {{ $labels.more | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- else }}
            {{- if $labels.managers }}Writer: {{ $labels.managers | reReplaceAll "[<>]" "_" }}
            {{ end }}
            {{- with $labels.cause }}Possible cause: {{ . }}
            {{ end }}First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show{{ end }}
            {{- with $labels.incident }}
            More objects are in the same incident, {{ . }}. The dashboard lists them.{{ end }}
          summary: '{{ if $labels.what }}{{ $labels.what | reReplaceAll "[<>]" "_" }}{{
            else }}{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{
            $labels.name | reReplaceAll "[<>]" "_" }} stays well above the size that its
            metrics ask for.{{ end }}'
        expr: |
          (
            loopwatch:autoscaler:open{pattern="stuck"}
            unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:finding:incident unless loopwatch:incident:lead)
          ) + on (cluster, namespace, group, kind, name, pattern) group_left (incident, team) topk by (cluster, namespace, group, kind, name, pattern) (1,
            0 * loopwatch:finding:incident
            and on (cluster, incident, team) count by (cluster, incident, team) (loopwatch:finding:incident) > 1
            or on (cluster, namespace, group, kind, name, pattern)
            0 * max without (incident) (loopwatch:finding:incident)
            or on (cluster, namespace, group, kind, name, pattern) 0 * max by (cluster, namespace, group, kind, name, pattern) (loopwatch:autoscaler:open{pattern="stuck"})
          ) + on (cluster, namespace, group, kind, name, pattern) group_left (what, harm, writer, declared_in, changed_before, why, more, first_step, risk, undo, fix, fix_risk) topk by (cluster, namespace, group, kind, name, pattern) (1,
            loopwatch:finding:text or on (cluster, namespace, group, kind, name, pattern) 0 * max by (cluster, namespace, group, kind, name, pattern) (loopwatch:autoscaler:open{pattern="stuck"})
          )
        for: 2m
        labels:
          cause: ""
          changed_before: ""
          declared_in: ""
          first_step: ""
          fix: ""
          fix_risk: ""
          harm: ""
          incident: ""
          more: ""
          risk: ""
          severity: info
          undo: ""
          what: ""
          why: ""
          writer: ""
      - alert: LoopwatchAutoscalerBlind
        annotations:
          description: |-
            {{ if $labels.what }}Harm: {{ $labels.harm | reReplaceAll "[<>]" "_" }}
            {{- if $labels.writer }}
            Writer: {{ $labels.writer | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.declared_in }}
            Declared in: {{ $labels.declared_in | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.changed_before }}
            Changed before: {{ $labels.changed_before | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.why }}
            {{ $labels.why | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.first_step }}
            First step: {{ $labels.first_step | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.risk }}
            Risk: {{ $labels.risk | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.undo }}
            Undo: {{ $labels.undo | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.fix }}
            Fix: {{ $labels.fix | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.fix_risk }}
            Risk: {{ $labels.fix_risk | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- if $labels.more }}
            More: {{ $labels.more | reReplaceAll "[<>]" "_" }}{{ end }}
            {{- else }}
            {{- if $labels.managers }}Writer: {{ $labels.managers | reReplaceAll "[<>]" "_" }}
            {{ end }}
            {{- with $labels.cause }}Possible cause: {{ . }}
            {{ end }}First step: Read its fix in: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show{{ end }}
            {{- with $labels.incident }}
            More objects are in the same incident, {{ . }}. The dashboard lists them.{{ end }}
          summary: '{{ if $labels.what }}{{ $labels.what | reReplaceAll "[<>]" "_" }}{{
            else }}{{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{
            $labels.name | reReplaceAll "[<>]" "_" }} cannot compute how many pods to
            run.{{ end }}'
        expr: |
          (
            loopwatch:autoscaler:open{pattern="blind"}
            unless on (cluster, namespace, group, kind, name, pattern) (loopwatch:finding:incident unless loopwatch:incident:lead)
          ) + on (cluster, namespace, group, kind, name, pattern) group_left (incident, team) topk by (cluster, namespace, group, kind, name, pattern) (1,
            0 * loopwatch:finding:incident
            and on (cluster, incident, team) count by (cluster, incident, team) (loopwatch:finding:incident) > 1
            or on (cluster, namespace, group, kind, name, pattern)
            0 * max without (incident) (loopwatch:finding:incident)
            or on (cluster, namespace, group, kind, name, pattern) 0 * max by (cluster, namespace, group, kind, name, pattern) (loopwatch:autoscaler:open{pattern="blind"})
          ) + on (cluster, namespace, group, kind, name, pattern) group_left (what, harm, writer, declared_in, changed_before, why, more, first_step, risk, undo, fix, fix_risk) topk by (cluster, namespace, group, kind, name, pattern) (1,
            loopwatch:finding:text or on (cluster, namespace, group, kind, name, pattern) 0 * max by (cluster, namespace, group, kind, name, pattern) (loopwatch:autoscaler:open{pattern="blind"})
          )
          unless on (cluster, pattern, cause) loopwatch:metrics_outage:autoscalers
        for: 2m
        labels:
          cause: ""
          changed_before: ""
          declared_in: ""
          first_step: ""
          fix: ""
          fix_risk: ""
          harm: ""
          incident: ""
          more: ""
          risk: ""
          severity: warning
          undo: ""
          what: ""
          why: ""
          writer: ""
      - alert: LoopwatchMetricsOutage
        annotations:
          description: |-
            Harm: Their workloads do not follow their load.
            Possible cause: A metrics server or adapter is down.
            First step: Look for one that is not available in: kubectl get apiservices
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
          description: |-
            Harm: Prometheus cannot scrape any replica, so no loop is reported.
            First step: Check its pods: kubectl get pods -A -l app.kubernetes.io/name=loopwatch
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
          description: |-
            Harm: The loops that this would show are not reported, and open findings do not close.
            First step: Read why in its log: kubectl -n {{ or $labels.namespace `loopwatch` }} logs -l app.kubernetes.io/name=loopwatch --tail=-1
          summary: loopwatch {{- if eq $labels.source "audit" }} hears nothing from its
            audit log {{- else if $labels.source }} hears nothing from its admission webhook
            {{- else }} cannot watch {{ if $value }}{{ $value }}{{ else }}any{{ end }}
            of its resources{{ end }}.
        expr: |
          count by (cluster, namespace, service) (
            max by (cluster, namespace, service, group, resource) (loopwatch_watch_up) == 0
          )
          or 0 * (
            max by (cluster, namespace, service) (loopwatch_build_info)
            unless max by (cluster, namespace, service) (loopwatch_watch_up)
          )
          or max by (cluster, namespace, service, source) (loopwatch_source_up) == 0
        for: 15m
        labels:
          severity: warning
      - alert: LoopwatchDegraded
        annotations:
          description: |-
            Harm: {{ if eq $labels.reason "unfiltered" }}Every update in the cluster waits for loopwatch.
            {{- else if eq $labels.reason "not-saving" }}A restart would lose recent findings. This can wait for the morning.
            {{- else }}Some loops may not be reported. This can wait for the morning.{{ end }}
            {{ if eq $labels.reason "forbidden" }}First step: Get the role that permits them from: kubectl -n {{ or $labels.namespace `loopwatch` }} exec deploy/{{ or $labels.service `loopwatch` }} -- /loopwatch check
            {{- else if eq $labels.reason "unfiltered" }}First step: Restore the matchConditions of its ValidatingWebhookConfiguration, or delete that.
            {{- else if eq $labels.reason "series" }}First step: See which in the metric loopwatch_series_dropped.
            {{- else }}First step: Read why in its log: kubectl -n {{ or $labels.namespace `loopwatch` }} logs -l app.kubernetes.io/name=loopwatch --tail=-1{{ end }}
          summary: loopwatch {{- if eq $labels.reason "forbidden" }} may not watch {{
            $value }} of the resources that the cluster serves {{- else if eq $labels.reason
            "dropping" }} keeps dropping what its audit log or admission webhook sends
            {{- else if eq $labels.reason "unfiltered" }} gets every update through its
            admission webhook {{- else if eq $labels.reason "series" }} has reached the
            cap on one of its metrics {{- else if eq $labels.reason "memory" }} has reached
            its memory budget {{- else }} cannot save its state file{{ end }}.
        expr: |
          label_replace(count by (cluster, namespace, service) (max by (cluster, namespace, service, group, resource) (loopwatch_watch_forbidden) unless max by (cluster, namespace, service, group, resource) (loopwatch_watch_up unless loopwatch_watch_forbidden) == 1), "reason", "forbidden", "", "")
          or label_replace(count by (cluster, namespace, service) (rate(loopwatch_observations_dropped_total{reason=~"overload|too-large"}[5m]) > 0), "reason", "dropping", "", "")
          or label_replace(count by (cluster, namespace, service) (rate(loopwatch_observations_dropped_total{reason="unfiltered"}[5m]) > 0), "reason", "unfiltered", "", "")
          or label_replace(count by (cluster, namespace, service) (loopwatch_series_dropped{metric!~"loopwatch_object_writes_total|loopwatch_incident_rank|loopwatch_finding_info|loopwatch_client_requests_per_second"} > 0), "reason", "series", "", "")
          or label_replace(count by (cluster, namespace, service) (increase(loopwatch_limit_reached_total{limit="memory"}[1h]) > 0), "reason", "memory", "", "")
          or label_replace(count by (cluster, namespace, service) (rate(loopwatch_state_save_failures_total[5m]) > 0), "reason", "not-saving", "", "")
        for: 15m
        labels:
          severity: '{{ if eq $labels.reason "forbidden" }}info {{- else if eq $labels.reason
            "series" }}info {{- else }}info{{ end }}'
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
  loopwatch.json: "{\"description\":\"Kubernetes controllers stuck in update loops\",\"graphTooltip\":1,\"panels\":[{\"collapsed\":false,\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":0},\"id\":27,\"title\":\"Incidents\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"By severity, then by pods and by the whole load on the API server. The object is that of the finding that leads the incident.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[{\"matcher\":{\"id\":\"byName\",\"options\":\"To etcd a day\"},\"properties\":[{\"id\":\"unit\",\"value\":\"decbytes\"}]},{\"matcher\":{\"id\":\"byName\",\"options\":\"Share of writes\"},\"properties\":[{\"id\":\"unit\",\"value\":\"percentunit\"}]}]},\"gridPos\":{\"h\":9,\"w\":24,\"x\":0,\"y\":1},\"id\":28,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"Rank\"}]},\"targets\":[{\"expr\":\"bottomk by (cluster, incident) (1, min by (cluster, incident, severity, pattern, kind, namespace, name, managers, cause) (loopwatch_incident_rank{cluster=~\\\"$cluster\\\"})) and on (cluster, incident) loopwatch_finding_harm{namespace=~\\\"$namespace\\\"}\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"},{\"expr\":\"max by (cluster, incident) (loopwatch_incident_objects{cluster=~\\\"$cluster\\\"}) and on (cluster, incident) loopwatch_finding_harm{namespace=~\\\"$namespace\\\"}\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"B\"},{\"expr\":\"3600 * max by (cluster, incident) (loopwatch_incident_pods_per_second{cluster=~\\\"$cluster\\\"}) and on (cluster, incident) loopwatch_finding_harm{namespace=~\\\"$namespace\\\"}\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"C\"},{\"expr\":\"60 * max by (cluster, incident) (loopwatch_incident_writes_per_second{cluster=~\\\"$cluster\\\"}) and on (cluster, incident) loopwatch_finding_harm{namespace=~\\\"$namespace\\\"}\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"D\"},{\"expr\":\"86400 * max by (cluster, incident) (loopwatch_incident_stored_bytes_per_second{cluster=~\\\"$cluster\\\"}) and on (cluster, incident) loopwatch_finding_harm{namespace=~\\\"$namespace\\\"}\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"E\"},{\"expr\":\"max by (cluster, incident) (loopwatch_incident_write_ratio{cluster=~\\\"$cluster\\\"}) and on (cluster, incident) loopwatch_finding_harm{namespace=~\\\"$namespace\\\"}\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"F\"},{\"expr\":\"max by (cluster, incident) (loopwatch_incident_reads_per_second{cluster=~\\\"$cluster\\\"}) and on (cluster, incident) loopwatch_finding_harm{namespace=~\\\"$namespace\\\"}\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"G\"}],\"title\":\"Incidents, the worst first\",\"transformations\":[{\"id\":\"merge\",\"options\":{}},{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true},\"indexByName\":{\"Value #A\":0,\"Value #B\":6,\"Value #C\":9,\"Value #D\":10,\"Value #E\":11,\"Value #F\":12,\"Value #G\":13,\"cause\":8,\"cluster\":15,\"incident\":14,\"kind\":3,\"managers\":7,\"name\":5,\"namespace\":4,\"pattern\":2,\"severity\":1},\"renameByName\":{\"Value #A\":\"Rank\",\"Value #B\":\"Objects\",\"Value #C\":\"New pods an hour\",\"Value #D\":\"Writes a minute\",\"Value #E\":\"To etcd a day\",\"Value #F\":\"Share of writes\",\"Value #G\":\"Reads a second\",\"cause\":\"Cause\",\"cluster\":\"Cluster\",\"incident\":\"Incident\",\"kind\":\"Kind\",\"managers\":\"Writers\",\"name\":\"Name\",\"namespace\":\"Namespace\",\"pattern\":\"Pattern\",\"severity\":\"Severity\"}}}],\"type\":\"table\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"The words of each finding's alert. Read the risk before you take the step.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"cellOptions\":{\"type\":\"auto\",\"wrapText\":true},\"filterable\":true,\"inspect\":true},\"noValue\":\"-\"},\"overrides\":[]},\"gridPos\":{\"h\":9,\"w\":24,\"x\":0,\"y\":10},\"id\":39,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"Namespace\"}]},\"targets\":[{\"expr\":\"topk by (cluster, namespace, kind, name, pattern) (1, max by (namespace, kind, name, pattern, what, harm, declared_in, first_step, risk, more, cluster) (loopwatch_finding_info{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\"}))\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"What to do\",\"transformations\":[{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true,\"Value\":true},\"indexByName\":{\"cluster\":10,\"declared_in\":6,\"first_step\":7,\"harm\":5,\"kind\":1,\"more\":9,\"name\":2,\"namespace\":0,\"pattern\":3,\"risk\":8,\"what\":4},\"renameByName\":{\"cluster\":\"Cluster\",\"declared_in\":\"Declared in\",\"first_step\":\"First step\",\"harm\":\"Harm\",\"kind\":\"Kind\",\"more\":\"More\",\"name\":\"Name\",\"namespace\":\"Namespace\",\"pattern\":\"Pattern\",\"risk\":\"Risk\",\"what\":\"What\"}}}],\"type\":\"table\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"One alert stands for all objects of an incident.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[{\"matcher\":{\"id\":\"byName\",\"options\":\"Last write\"},\"properties\":[{\"id\":\"unit\",\"value\":\"dateTimeFromNow\"}]}]},\"gridPos\":{\"h\":8,\"w\":24,\"x\":0,\"y\":19},\"id\":29,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"Incident\"}]},\"targets\":[{\"expr\":\"max by (incident, namespace, kind, name, pattern, cluster) (loopwatch_finding_harm{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"},{\"expr\":\"1000 * max by (namespace, kind, name, pattern, cluster) (loopwatch_finding_last_repeat_timestamp_seconds{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"B\"}],\"title\":\"Objects of each incident\",\"transformations\":[{\"id\":\"merge\",\"options\":{}},{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true},\"indexByName\":{\"Value #A\":5,\"Value #B\":6,\"cluster\":7,\"incident\":0,\"kind\":2,\"name\":3,\"namespace\":1,\"pattern\":4},\"renameByName\":{\"Value #A\":\"Harm, 1 to 6\",\"Value #B\":\"Last write\",\"cluster\":\"Cluster\",\"incident\":\"Incident\",\"kind\":\"Kind\",\"name\":\"Name\",\"namespace\":\"Namespace\",\"pattern\":\"Pattern\"}}}],\"type\":\"table\"},{\"collapsed\":false,\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":27},\"id\":1,\"title\":\"Loops\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Objects in an update loop, counted once however many replicas see them.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"green\",\"value\":null},{\"color\":\"orange\",\"value\":1}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":4,\"x\":0,\"y\":28},\"id\":2,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"count(max by (cluster, namespace, group, kind, name, pattern) (loopwatch_finding{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\", pattern!~\\\"runaway|stuck|blind\\\"})) or 0 * count(loopwatch_build_info{cluster=~\\\"$cluster\\\"})\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Open loops\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"docs/patterns.md explains each pattern.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":20,\"x\":4,\"y\":28},\"id\":3,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"count by (pattern) (max by (cluster, namespace, group, kind, name, pattern) (loopwatch_finding{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\", pattern!~\\\"runaway|stuck|blind\\\"}))\",\"legendFormat\":\"{{pattern}}\",\"refId\":\"A\"}],\"title\":\"Open loops by pattern\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"All writes to the objects that have a finding.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"text\",\"value\":null}]},\"unit\":\"wps\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":4,\"x\":0,\"y\":32},\"id\":4,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"sum(max by (cluster, namespace, group, kind, name, manager) (rate(loopwatch_object_writes_total{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\"}[$__rate_interval])) and on (cluster, namespace, group, kind, name) loopwatch_finding{pattern!~\\\"runaway|stuck|blind\\\"}) or 0 * count(loopwatch_build_info{cluster=~\\\"$cluster\\\"})\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Writes to looping objects\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Replicas that disagree give a row each.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[]},\"gridPos\":{\"h\":9,\"w\":24,\"x\":0,\"y\":36},\"id\":5,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"Namespace\"}]},\"targets\":[{\"expr\":\"max by (namespace, kind, name, pattern, managers, field, cause, cluster) (loopwatch_finding{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\", pattern!~\\\"runaway|stuck|blind\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Open findings\",\"transformations\":[{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true,\"Value\":true},\"indexByName\":{\"cause\":6,\"cluster\":7,\"field\":5,\"kind\":1,\"managers\":4,\"name\":2,\"namespace\":0,\"pattern\":3},\"renameByName\":{\"cause\":\"Cause\",\"cluster\":\"Cluster\",\"field\":\"Field\",\"kind\":\"Kind\",\"managers\":\"Writers\",\"name\":\"Name\",\"namespace\":\"Namespace\",\"pattern\":\"Pattern\"}}}],\"type\":\"table\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"A busy object need not be in a loop.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"decimals\":2,\"noValue\":\"-\"},\"overrides\":[]},\"gridPos\":{\"h\":9,\"w\":24,\"x\":0,\"y\":45},\"id\":6,\"options\":{\"sortBy\":[{\"desc\":true,\"displayName\":\"Writes per second\"}]},\"targets\":[{\"expr\":\"topk(20, max by (namespace, kind, name, manager, cluster) (rate(loopwatch_object_writes_total{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\"}[$__rate_interval])) > 0)\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Busiest objects\",\"transformations\":[{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true},\"indexByName\":{\"Value\":5,\"cluster\":4,\"kind\":1,\"manager\":3,\"name\":2,\"namespace\":0},\"renameByName\":{\"Value\":\"Writes per second\",\"cluster\":\"Cluster\",\"kind\":\"Kind\",\"manager\":\"Writer\",\"name\":\"Name\",\"namespace\":\"Namespace\"}}}],\"type\":\"table\"},{\"collapsed\":false,\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":54},\"id\":7,\"title\":\"Writes, in all namespaces\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"The ten busiest writers. Deletions count as (unknown).\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"wps\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":55},\"id\":8,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"topk(10, sum by (manager) (max by (cluster, group, resource, manager, change) (rate(loopwatch_writes_total{cluster=~\\\"$cluster\\\"}[$__rate_interval]))))\",\"legendFormat\":\"{{manager}}\",\"refId\":\"A\"}],\"title\":\"Writes by writer\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"The ten busiest resources.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"wps\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":55},\"id\":9,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"topk(10, sum by (group, resource) (max by (cluster, group, resource, manager, change) (rate(loopwatch_writes_total{cluster=~\\\"$cluster\\\"}[$__rate_interval]))))\",\"legendFormat\":\"{{resource}} {{group}}\",\"refId\":\"A\"}],\"title\":\"Writes by resource\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Writes that changed nothing but resourceVersion and managedFields, were not stored, or were refused.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"wps\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":63},\"id\":10,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"topk(10, sum by (manager, resource) (max by (cluster, group, resource, manager, change) (rate(loopwatch_writes_total{cluster=~\\\"$cluster\\\", change=~\\\"none|unstored|rejected\\\"}[$__rate_interval]))))\",\"legendFormat\":\"{{manager}} on {{resource}}\",\"refId\":\"A\"}],\"title\":\"Wasted writes\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"none: nothing changed. status: only the status. other: the rest, with creations and deletions. unstored and rejected need the admission webhook or the audit log.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"wps\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":63},\"id\":11,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"sum by (change) (max by (cluster, group, resource, manager, change) (rate(loopwatch_writes_total{cluster=~\\\"$cluster\\\"}[$__rate_interval])))\",\"legendFormat\":\"{{change}}\",\"refId\":\"A\"}],\"title\":\"Writes by change\",\"type\":\"timeseries\"},{\"collapsed\":false,\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":71},\"id\":35,\"title\":\"Requests to the API server, in all namespaces\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Estimates, as from loopwatch top. Accounts are known only for requests that were suspicious enough to be sampled.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[{\"matcher\":{\"id\":\"byName\",\"options\":\"Wasted\"},\"properties\":[{\"id\":\"unit\",\"value\":\"percentunit\"}]},{\"matcher\":{\"id\":\"byName\",\"options\":\"Answers\"},\"properties\":[{\"id\":\"unit\",\"value\":\"Bps\"}]}]},\"gridPos\":{\"h\":9,\"w\":24,\"x\":0,\"y\":72},\"id\":36,\"options\":{\"sortBy\":[{\"desc\":true,\"displayName\":\"Requests a second\"}]},\"targets\":[{\"expr\":\"max by (cluster, account, verb, group, resource, subresource) (loopwatch_client_requests_per_second{cluster=~\\\"$cluster\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"},{\"expr\":\"max by (cluster, account, verb, group, resource, subresource) (loopwatch_client_wasted_ratio{cluster=~\\\"$cluster\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"B\"},{\"expr\":\"max by (cluster, account, verb, group, resource, subresource) (loopwatch_client_response_bytes_per_second{cluster=~\\\"$cluster\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"C\"}],\"title\":\"Busiest clients\",\"transformations\":[{\"id\":\"merge\",\"options\":{}},{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true},\"indexByName\":{\"Value #A\":0,\"Value #B\":1,\"Value #C\":7,\"account\":2,\"cluster\":8,\"group\":6,\"resource\":4,\"subresource\":5,\"verb\":3},\"renameByName\":{\"Value #A\":\"Requests a second\",\"Value #B\":\"Wasted\",\"Value #C\":\"Answers\",\"account\":\"Account\",\"cluster\":\"Cluster\",\"group\":\"Group\",\"resource\":\"Resource\",\"subresource\":\"Subresource\",\"verb\":\"Verb\"}}}],\"type\":\"table\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"The ten busiest accounts.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"reqps\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":81},\"id\":37,\"options\":{\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"topk(10, sum by (account) (max by (cluster, account, verb, group, resource, subresource) (loopwatch_client_requests_per_second{cluster=~\\\"$cluster\\\"})))\",\"legendFormat\":\"{{account}}\",\"refId\":\"A\"}],\"title\":\"Requests by account\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"/metrics counts the requests, and samples of dump_requests name their accounts. A path is 1 while it can be read.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":81},\"id\":38,\"options\":{\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"max by (cluster, path) (loopwatch_api_path_up{cluster=~\\\"$cluster\\\"})\",\"legendFormat\":\"{{path}} {{cluster}}\",\"refId\":\"A\"},{\"expr\":\"max by (cluster) (loopwatch_api_servers{cluster=~\\\"$cluster\\\"})\",\"legendFormat\":\"API servers {{cluster}}\",\"refId\":\"B\"},{\"expr\":\"max by (cluster) (loopwatch_sampling{cluster=~\\\"$cluster\\\"})\",\"legendFormat\":\"sampling {{cluster}}\",\"refId\":\"C\"}],\"title\":\"What is read of the API servers\",\"type\":\"timeseries\"},{\"collapsed\":false,\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":89},\"id\":12,\"title\":\"Autoscalers\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"HPAs that run away, are stuck or are blind.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"green\",\"value\":null},{\"color\":\"orange\",\"value\":1}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":7,\"w\":4,\"x\":0,\"y\":90},\"id\":13,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"count(max by (cluster, namespace, group, kind, name, pattern) (loopwatch_finding{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\", pattern=~\\\"runaway|stuck|blind\\\"})) or 0 * count(loopwatch_build_info{cluster=~\\\"$cluster\\\"})\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Autoscalers in trouble\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"`loopwatch hpa NAME -n NAMESPACE` shows the evidence and the fix.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[]},\"gridPos\":{\"h\":7,\"w\":20,\"x\":4,\"y\":90},\"id\":14,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"Namespace\"}]},\"targets\":[{\"expr\":\"max by (namespace, name, pattern, cause, cluster) (loopwatch_finding{cluster=~\\\"$cluster\\\", namespace=~\\\"$namespace\\\", pattern=~\\\"runaway|stuck|blind\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Autoscaler findings\",\"transformations\":[{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true,\"Value\":true},\"indexByName\":{\"cause\":3,\"cluster\":4,\"name\":1,\"namespace\":0,\"pattern\":2},\"renameByName\":{\"cause\":\"Cause\",\"cluster\":\"Cluster\",\"name\":\"Name\",\"namespace\":\"Namespace\",\"pattern\":\"Pattern\"}}}],\"type\":\"table\"},{\"collapsed\":false,\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":97},\"id\":15,\"title\":\"Health of loopwatch\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Replicas that Prometheus can scrape.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"0\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"red\",\"value\":null},{\"color\":\"green\",\"value\":1}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":4,\"x\":0,\"y\":98},\"id\":16,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"count(loopwatch_build_info{cluster=~\\\"$cluster\\\"})\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Replicas up\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Resources whose watch is current on some replica.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"text\",\"value\":null}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":4,\"x\":4,\"y\":98},\"id\":17,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"sum(max by (cluster, group, resource) (loopwatch_watch_up{cluster=~\\\"$cluster\\\"}))\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Resources watched\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Resources that no replica can watch. The log says why.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"green\",\"value\":null},{\"color\":\"orange\",\"value\":1}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":4,\"x\":8,\"y\":98},\"id\":18,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"sum(1 - max by (cluster, group, resource) (loopwatch_watch_up{cluster=~\\\"$cluster\\\"}))\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Resources not watched\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Memory grows with this.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"text\",\"value\":null}]},\"unit\":\"short\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":3,\"x\":12,\"y\":98},\"id\":19,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"sum(max by (cluster, group, resource) (loopwatch_objects{cluster=~\\\"$cluster\\\"}))\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Objects watched\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Object versions that were skipped in the last hour.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"green\",\"value\":null},{\"color\":\"orange\",\"value\":1}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":3,\"x\":15,\"y\":98},\"id\":20,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"sum(max by (cluster, group, resource) (increase(loopwatch_unreadable_objects_total{cluster=~\\\"$cluster\\\"}[1h]))) or 0 * count(loopwatch_build_info{cluster=~\\\"$cluster\\\"})\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Unreadable objects\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Series of findings and writes that a cap leaves out or merges.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"green\",\"value\":null},{\"color\":\"orange\",\"value\":1}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":3,\"x\":18,\"y\":98},\"id\":21,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"sum(max by (cluster, metric) (loopwatch_series_dropped{cluster=~\\\"$cluster\\\", metric!~\\\"loopwatch_object_writes_total|loopwatch_incident_rank|loopwatch_finding_info\\\"}))\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Series dropped\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Times in the last hour that a limit on hostile input dropped something.\",\"fieldConfig\":{\"defaults\":{\"noValue\":\"No data\",\"thresholds\":{\"mode\":\"absolute\",\"steps\":[{\"color\":\"green\",\"value\":null},{\"color\":\"orange\",\"value\":1}]},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":4,\"w\":3,\"x\":21,\"y\":98},\"id\":24,\"options\":{\"graphMode\":\"none\",\"reduceOptions\":{\"calcs\":[\"lastNotNull\"]}},\"targets\":[{\"expr\":\"sum(max by (cluster, limit) (increase(loopwatch_limit_reached_total{cluster=~\\\"$cluster\\\"}[1h])))\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Limits reached\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Loops on these resources go unseen by that replica.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":102},\"id\":22,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"sum by (cluster, instance) (1 - loopwatch_watch_up{cluster=~\\\"$cluster\\\"})\",\"legendFormat\":\"{{instance}} {{cluster}}\",\"refId\":\"A\"}],\"title\":\"Watches down, by replica\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Resources that the account may not watch. The chart's rbac.extraResources adds them.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":102},\"id\":23,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"Group\"}]},\"targets\":[{\"expr\":\"max by (cluster, group, resource) (loopwatch_watch_forbidden{cluster=~\\\"$cluster\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Not permitted\",\"transformations\":[{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true,\"Value\":true},\"indexByName\":{\"cluster\":2,\"group\":0,\"resource\":1},\"renameByName\":{\"cluster\":\"Cluster\",\"group\":\"Group\",\"resource\":\"Resource\"}}}],\"type\":\"table\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"1 while each that is turned on has sent something in the last minute.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":110},\"id\":25,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"max by (cluster, source) (loopwatch_source_up{cluster=~\\\"$cluster\\\"})\",\"legendFormat\":\"{{source}} {{cluster}}\",\"refId\":\"A\"}],\"title\":\"Webhook and audit log heard\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Messages a second from the admission webhook or the audit log that were not examined.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":110},\"id\":26,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\",\"sortBy\":\"Last *\",\"sortDesc\":true},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"sum by (source, reason) (rate(loopwatch_observations_dropped_total{cluster=~\\\"$cluster\\\"}[$__rate_interval]))\",\"legendFormat\":\"{{source}} {{reason}}\",\"refId\":\"A\"}],\"title\":\"Messages dropped\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Saves of the state file that failed, and log lines that were dropped, in the last hour.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":118},\"id\":33,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\"},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"sum by (cluster, instance) (increase(loopwatch_state_save_failures_total{cluster=~\\\"$cluster\\\"}[1h]))\",\"legendFormat\":\"saves: {{instance}} {{cluster}}\",\"refId\":\"A\"},{\"expr\":\"sum by (cluster, instance) (increase(loopwatch_log_lines_dropped_total{cluster=~\\\"$cluster\\\"}[1h]))\",\"legendFormat\":\"log lines: {{instance}} {{cluster}}\",\"refId\":\"B\"}],\"title\":\"Not written, by replica\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Objects that changed while a watch was down, and seconds for which loopwatch was paused, in the last hour.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":10,\"showPoints\":\"never\"},\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":118},\"id\":34,\"options\":{\"legend\":{\"calcs\":[\"lastNotNull\"],\"displayMode\":\"table\",\"placement\":\"right\"},\"tooltip\":{\"mode\":\"multi\",\"sort\":\"desc\"}},\"targets\":[{\"expr\":\"sum by (cluster, instance) (increase(loopwatch_missed_changes_total{cluster=~\\\"$cluster\\\"}[1h]))\",\"legendFormat\":\"objects: {{instance}} {{cluster}}\",\"refId\":\"A\"},{\"expr\":\"sum by (cluster, instance) (increase(loopwatch_paused_seconds_total{cluster=~\\\"$cluster\\\"}[1h]))\",\"legendFormat\":\"seconds: {{instance}} {{cluster}}\",\"refId\":\"B\"}],\"title\":\"Not seen, by replica\",\"type\":\"timeseries\"},{\"collapsed\":false,\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":126},\"id\":30,\"title\":\"Silences\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"A flawed one cannot work as it is written.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[]},\"gridPos\":{\"h\":7,\"w\":6,\"x\":0,\"y\":127},\"id\":31,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"State\"}]},\"targets\":[{\"expr\":\"max by (state, cluster) (loopwatch_silences{cluster=~\\\"$cluster\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"Silences by state\",\"transformations\":[{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true},\"indexByName\":{\"Value\":1,\"cluster\":2,\"state\":0},\"renameByName\":{\"Value\":\"Silences\",\"cluster\":\"Cluster\",\"state\":\"State\"}}}],\"type\":\"table\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"The command \\\"loopwatch silences\\\" also gives each rule's keys and reason.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"filterable\":true},\"noValue\":\"-\"},\"overrides\":[{\"matcher\":{\"id\":\"byName\",\"options\":\"Until\"},\"properties\":[{\"id\":\"unit\",\"value\":\"dateTimeAsIso\"},{\"id\":\"mappings\",\"value\":[{\"options\":{\"from\":1000000000000000,\"result\":{\"text\":\"no end\"},\"to\":null},\"type\":\"range\"}]}]}]},\"gridPos\":{\"h\":7,\"w\":18,\"x\":6,\"y\":127},\"id\":32,\"options\":{\"sortBy\":[{\"desc\":false,\"displayName\":\"Until\"}]},\"targets\":[{\"expr\":\"1000 * max by (state, rule, kind, namespace, name, patterns, cluster) (loopwatch_silence_end_timestamp_seconds{cluster=~\\\"$cluster\\\"})\",\"format\":\"table\",\"instant\":true,\"range\":false,\"refId\":\"A\"}],\"title\":\"What is silenced\",\"transformations\":[{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true},\"indexByName\":{\"Value\":6,\"cluster\":7,\"kind\":2,\"name\":4,\"namespace\":3,\"patterns\":5,\"rule\":1,\"state\":0},\"renameByName\":{\"Value\":\"Until\",\"cluster\":\"Cluster\",\"kind\":\"Kind\",\"name\":\"Name\",\"namespace\":\"Namespace\",\"patterns\":\"Patterns\",\"rule\":\"Rule\",\"state\":\"State\"}}}],\"type\":\"table\"}],\"refresh\":\"1m\",\"schemaVersion\":39,\"tags\":[\"kubernetes\",\"loopwatch\"],\"templating\":{\"list\":[{\"label\":\"Data source\",\"name\":\"datasource\",\"query\":\"prometheus\",\"type\":\"datasource\"},{\"allValue\":\".*\",\"current\":{\"text\":\"All\",\"value\":\"$__all\"},\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"includeAll\":true,\"label\":\"Cluster\",\"multi\":true,\"name\":\"cluster\",\"query\":\"label_values(loopwatch_build_info, cluster)\",\"refresh\":2,\"sort\":1,\"type\":\"query\"},{\"allValue\":\".*\",\"current\":{\"text\":\"All\",\"value\":\"$__all\"},\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"includeAll\":true,\"label\":\"Namespace\",\"multi\":true,\"name\":\"namespace\",\"query\":\"label_values({__name__=~\\\"loopwatch_finding|loopwatch_object_writes_total\\\", cluster=~\\\"$cluster\\\"}, namespace)\",\"refresh\":2,\"sort\":1,\"type\":\"query\"}]},\"time\":{\"from\":\"now-3h\",\"to\":\"now\"},\"title\":\"loopwatch\",\"uid\":\"loopwatch\"}"
