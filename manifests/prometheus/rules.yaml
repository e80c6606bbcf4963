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
