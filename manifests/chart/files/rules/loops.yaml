{{- $object := "cluster, namespace, group, kind, name" }}
{{- $loop := printf "%s, pattern" $object }}
{{- $alike := "cluster, group, kind, pattern, managers, cause" }}
{{- $storm := "cluster, group, kind, pattern, managers" }}
{{- $severity := merge (dict) .Values.alerts.severity (dict "reads" "warning") }}
{{- $hasStorms := not (has "LoopwatchStorm" .Values.alerts.disabled) }}
{{- $stormSize := .Values.alerts.stormSize }}

# What any replica has reported lately.
- record: loopwatch:loop:open
  expr: |
    max by ({{ $loop }}, managers, field, cause) (
      max_over_time(loopwatch_finding{pattern!~"runaway|stuck|blind"}[{{ .Values.alerts.hold }}])
    )

# Each finding's harm, with the one incident and team that it counts toward. Replicas, or a merger, can
# give it two. A current one wins, and then the one that it had.
{{- $current := printf "max by (%s, incident, team) (loopwatch_finding_harm)" $loop }}
{{- $recent := printf "max by (%s, incident, team) (max_over_time(loopwatch_finding_harm[%s]))" $loop .Values.alerts.hold }}
- record: loopwatch:finding:incident
  expr: |
    {{ $recent }}
    and topk by ({{ $loop }}) (1,
      (100 + {{ $current }} and loopwatch:finding:incident)
      or 10 + {{ $current }}
      or (loopwatch:finding:incident and {{ $recent }})
      or 0 * {{ $recent }}
    )

# A restart of Prometheus can leave an old series beside the new one, and a join would fail on that.
{{- $incident := printf "topk by (%s) (1, loopwatch:finding:incident)" $loop }}

# One series per loop: its most harmful account, with the harm from 1 to 6 as its value.
- record: loopwatch:loop:harm
  expr: |
    topk by ({{ $loop }}) (1,
      loopwatch:loop:open * on ({{ $loop }}) group_left (team) {{ $incident }}
    )

# The sentences of each finding's alert. Current ones win.
{{- $told := printf "%s, %s" $loop (include "loopwatch.textLabels" .) }}
- record: loopwatch:finding:text
  expr: |
    0 * topk by ({{ $loop }}) (1,
      2 * max by ({{ $told }}) (loopwatch_finding_info)
      or max by ({{ $told }}) (max_over_time(loopwatch_finding_info[{{ .Values.alerts.hold }}]))
    )

# It is compared only with its last value, so clocks may differ. The range keeps a replica that comes
# back from looking like a repeat.
- record: loopwatch:loop:last_repeat
  expr: |
    max by ({{ $loop }}) (
      max_over_time(loopwatch_finding_last_repeat_timestamp_seconds[{{ .Values.alerts.hold }}])
    )
{{- $quiet := "loopwatch:loop:last_repeat <= loopwatch:loop:last_repeat offset 1s" }}

# A storm outlives its findings only if it has alerted.
- record: loopwatch:storm:objects
  expr: |
    count by ({{ $alike }}) (max without (field) (loopwatch:loop:open)) >= {{ $stormSize }}
    and (
      count by ({{ $alike }}) (max by ({{ $loop }}, managers, cause) (loopwatch_finding)) >= {{ $stormSize }}
      or (loopwatch:storm:objects and on ({{ $storm }}) loopwatch:incident:lead{name=""})
    )
{{- $inStorm := printf "(loopwatch:loop:open and on (%s) loopwatch:storm:objects)" $alike }}

# The loops that have repeated since their storm was 2 minutes old. It goes on if enough of them have.
- record: loopwatch:storm:repeated
  expr: |
    max without (field) {{ $inStorm }}
    and on ({{ $alike }}) loopwatch:storm:objects offset 2m
    unless on ({{ $loop }}) ({{ $quiet }} unless on ({{ $loop }}) loopwatch:storm:repeated)
{{- $inLastingStorm := printf "(loopwatch:loop:open and on (%s) count by (%s) (loopwatch:storm:repeated) >= %v)" $alike $alike $stormSize }}

# How much each alert would matter: 10 for each step of its severity, and then its harm. A storm has
# one series, without a name. An alert that is disabled has no weight, so it cannot stand for others.
{{- $loops := `loopwatch:finding:incident{pattern!~"reads|spawn|runaway|stuck|blind"}` }}
- record: loopwatch:finding:weight
  expr: |
    {{- range list
      (list "Storm" "storm" (printf "7 * group by (%s, incident) (%s * on (%s) group_left (incident) %s)" $storm $inStorm $loop $incident))
      (list "Spawn" "spawn" `loopwatch:finding:incident{pattern="spawn"}`)
      (list "Reads" "reads" `loopwatch:finding:incident{pattern="reads"}`)
      (list "Loop" "podRestarts" (print $loops " == 5"))
      (list "Loop" "replicaFight" (print $loops " == 4"))
      (list "Loop" "recreateOrGrowth" (print $loops " == 3"))
      (list "Loop" "hotLoop" (print $loops " == 2"))
      (list "Loop" "slowLoop" (print $loops " == 1"))
      (list "AutoscalerRunaway" "autoscalerRunaway" `loopwatch:finding:incident{pattern="runaway"}`)
      (list "AutoscalerBlind" "autoscalerBlind" `loopwatch:finding:incident{pattern="blind"}`)
      (list "AutoscalerStuck" "autoscalerStuck" `loopwatch:finding:incident{pattern="stuck"}`)
    }}
    {{- if not (has (print "Loopwatch" (first .)) $.Values.alerts.disabled) }}
    {{ get (dict "info" 10 "warning" 20) (get $severity (index . 1) | lower) | default 30 }} + ({{ last . }}) or
    {{- end }}
    {{- end }}
    0 * loopwatch:finding:incident

# The open finding or storm that matters most in each incident, for each team. Among equals it is the
# one that loopwatch ranks first, so that the alert and the log name the same object.
# A storm has no team, so it stands only for the findings that have none.
{{- $teamed := printf `on (%s) loopwatch:finding:incident{team!=""}` $loop }}
{{- $group := ternary (print $loop ", managers") "cluster, incident, team" (.Values.alerts.perObject | default false) }}
{{- $ranked := printf "(max by (%s) (loopwatch_incident_rank) or max by (%s) (loopwatch_incident_rank))" $loop $storm }}
{{- $weight := printf "(0.25 + loopwatch:finding:weight and ignoring (incident, team) %s or loopwatch:finding:weight)" $ranked }}
- record: loopwatch:incident:first
  expr: |
    topk by ({{ $group }}) (1,
      {{ $weight }}
      and ignoring (incident, team) (
        max by ({{ $loop }}) (loopwatch_finding)
        {{- if $hasStorms }}
        unless on ({{ $loop }}) ({{ $inStorm }} unless {{ $teamed }})
        or max by ({{ $storm }}) (loopwatch:storm:objects)
        {{- end }}
      )
    )

# What alerts for each incident. It keeps the lead while it is held, unless its severity falls or a
# storm takes it in, as either would be a new alert.
# The first takes the lead at a repeat, once it has been open for 2 minutes. "for" cannot do that: a
# finding stays open after its loop has ended. An autoscaler's state has no repeats, and uses "for".
- record: loopwatch:incident:lead
  expr: |
    topk by ({{ $group }}) (1,
      (
        0.5 + {{ $weight }} and ignoring (incident, team) loopwatch:incident:lead
        unless floor(loopwatch:finding:weight / 10) < floor(loopwatch:incident:lead / 10)
        {{- if $hasStorms }}
        unless on ({{ $loop }}) ({{ $inLastingStorm }} unless {{ $teamed }})
        {{- end }}
      )
      or loopwatch:incident:first{pattern=~"runaway|stuck|blind"}
      or loopwatch:incident:first and ignoring (incident, team) (
        (max by ({{ $loop }}) (loopwatch_finding offset 2m) unless {{ $quiet }})
        or max by ({{ $storm }}) ({{ $inLastingStorm }} unless on ({{ $loop }}) {{ $quiet }})
      )
    )

- alert: LoopwatchLoop
  expr: |
    {{- include "loopwatch.findingAlert" (list . `loopwatch:loop:harm{pattern!~"reads|spawn"}`) | nindent 4 }}
  labels:
    severity: >-
      <% if eq $value 5.0 %>{{ $severity.podRestarts }}
      <%- else if eq $value 4.0 %>{{ $severity.replicaFight }}
      <%- else if eq $value 3.0 %>{{ $severity.recreateOrGrowth }}
      <%- else if eq $value 2.0 %>{{ $severity.hotLoop }}
      <%- else %>{{ $severity.slowLoop }}<% end %>
    {{- include "loopwatch.notIdentity" "managers, field" | nindent 4 }}
  annotations:
    {{- include "loopwatch.annotations" (list $ "is in an update loop") | nindent 4 }}

{{- range list
  (list "Spawn" "keeps getting new pods or other objects that come to nothing")
  (list "Reads" "is read far more often than it changes")
}}
{{- $pattern := first . | lower }}
- alert: Loopwatch{{ first . }}
  expr: |
    {{- include "loopwatch.findingAlert" (list $ (printf `loopwatch:loop:harm{pattern="%s"}` $pattern)) | nindent 4 }}
  labels:
    severity: {{ get $severity $pattern | quote }}
    {{- include "loopwatch.notIdentity" "managers, field" | nindent 4 }}
  annotations:
    {{- include "loopwatch.annotations" (list $ (last .)) | nindent 4 }}
{{- end }}

# One of a storm's objects gives the sentences.
- alert: LoopwatchStorm
  expr: |
    topk by ({{ $storm }}) (1, loopwatch:storm:objects)
    + on ({{ $storm }}) group_left ({{ include "loopwatch.textLabels" . }}) (
      topk by ({{ $storm }}) (1,
        0 * max without (field) {{ $inStorm }}
        + on ({{ $loop }}) group_left ({{ include "loopwatch.textLabels" . }})
        topk by ({{ $loop }}) (1, loopwatch:finding:text)
      )
      or on ({{ $storm }}) 0 * max by ({{ $storm }}) (loopwatch:storm:objects)
    )
    and on ({{ $storm }}) loopwatch:incident:lead{name=""}
  labels:
    severity: {{ quote $severity.storm }}
    {{- include "loopwatch.notIdentity" "" | nindent 4 }}
  annotations:
    summary: >-
      <% $value %> <% $labels.kind %> objects are in the same update loop, written by {{ include "loopwatch.writers" . }}.
    description: |-
      <% if $labels.what %>For example, {{ include "loopwatch.text" "what" }}
      <% end %>{{ include "loopwatch.description" . | indent 6 | trim }}
      Look for what they share, such as a controller, a template or an upgrade. The dashboard lists them.
    incident_url: {{ include "loopwatch.find" (list "group" "kind" "pattern" "managers") | quote }}
