{{- $object := "cluster, namespace, group, kind, name" }}
{{- $loop := printf "%s, pattern" $object }}
{{- $alike := "cluster, group, kind, pattern, managers, cause" }}
{{- $severity := .Values.alerts.severity }}
{{- $link := include "loopwatch.find" (list "group" "kind" "namespace" "name" "pattern") | quote }}
{{- $hasStorms := not (has "LoopwatchStorm" .Values.alerts.disabled) }}
{{- $inStorm := printf "(loopwatch:loop:open and on (%s) loopwatch:storm:objects)" $alike }}

# What any replica has reported lately.
- record: loopwatch:loop:open
  expr: |
    max by ({{ $loop }}, managers, field, cause) (
      max_over_time(loopwatch_finding{pattern!~"runaway|stuck|blind"}[{{ .Values.alerts.hold }}])
    )

# Each finding's harm, with the one incident that it counts toward. Replicas, or a merger, can give it
# two. A current one wins, and then the one that it had.
{{- $current := printf "max by (%s, incident) (loopwatch_finding_harm)" $loop }}
{{- $recent := printf "max by (%s, incident) (max_over_time(loopwatch_finding_harm[%s]))" $loop .Values.alerts.hold }}
- record: loopwatch:finding:incident
  expr: |
    {{ $recent }}
    and topk by ({{ $loop }}) (1,
      (100 + {{ $current }} and loopwatch:finding:incident)
      or 10 + {{ $current }}
      or (loopwatch:finding:incident and {{ $recent }})
      or 0 * {{ $recent }}
    )

# One series per loop: its most harmful account, with the harm from 1 to 6 as its value.
- record: loopwatch:loop:harm
  expr: |
    topk by ({{ $loop }}) (1,
      loopwatch:loop:open * on ({{ $loop }}) group_left () loopwatch:finding:incident
    )

- record: loopwatch:storm:objects
  expr: |
    count by ({{ $alike }}) (
      max without (field) (loopwatch:loop:open)
    ) >= {{ .Values.alerts.stormSize }}

# How much each finding's alert would matter: 10 for each step of its severity, and then its harm.
# One whose alert is disabled has no weight, so it cannot stand for others.
{{- $loops := `loopwatch:finding:incident{pattern!~"spawn|runaway|stuck|blind"}` }}
- record: loopwatch:finding:weight
  expr: |
    {{- range list
      (list "Storm" "storm" (printf "7 + 0 * loopwatch:finding:incident and on (%s) %s" $loop $inStorm))
      (list "Spawn" "spawn" `loopwatch:finding:incident{pattern="spawn"}`)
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

# The finding that alerts for its whole incident. Among equals it stays the same one, as this reads
# its own last value. One that has closed can keep the lead while it is held, but not take it.
- record: loopwatch:incident:lead
  expr: |
    topk by (cluster, incident) (1,
      (0.5 + loopwatch:finding:weight and loopwatch:incident:lead)
      or (loopwatch:finding:weight and {{ $current }})
    )

- alert: LoopwatchLoop
  expr: |
    {{- include "loopwatch.oncePerIncident" (list . `loopwatch:loop:harm{pattern!="spawn"}`) | nindent 4 }}
    {{- if $hasStorms }}
    unless on ({{ $loop }}) {{ $inStorm }}
    {{- end }}
  for: 2m
  labels:
    severity: >-
      <% if eq $value 5.0 %>{{ $severity.podRestarts }}
      <%- else if eq $value 4.0 %>{{ $severity.replicaFight }}
      <%- else if eq $value 3.0 %>{{ $severity.recreateOrGrowth }}
      <%- else if eq $value 2.0 %>{{ $severity.hotLoop }}
      <%- else %>{{ $severity.slowLoop }}<% end %>
    # An empty value takes a label out of the alert's identity, and the text can still use it.
    managers: ""
    field: ""
    cause: ""
    incident: ""
  annotations:
    summary: >-
      {{ include "loopwatch.object" . }} is in an update loop
      <%- if eq $value 5.0 %> that restarts its pods
      <%- else if eq $value 4.0 %> that keeps changing its size
      <%- else if eq $labels.pattern "recreate" %> that keeps deleting it
      <%- else if eq $labels.pattern "growth" %> that keeps making it larger
      <%- else if eq $value 2.0 %> with a write every few seconds<% end %>.
    description: >-
      <% $labels.pattern %> on {{ include "loopwatch.object" . }}.
      Writers: {{ include "loopwatch.writers" . }}.
      <%- if $labels.field %> Field: {{ include "loopwatch.text" "field" }}.<% end %>
      <%- with $labels.cause %> Likely cause: <% . %>.<% end %>
      loopwatch's log has the evidence and the fix.{{ include "loopwatch.others" . }}
    incident_url: {{ $link }}

- alert: LoopwatchSpawn
  expr: |
    {{- include "loopwatch.oncePerIncident" (list . `loopwatch:loop:harm{pattern="spawn"}`) | nindent 4 }}
    {{- if $hasStorms }}
    unless on ({{ $loop }}) {{ $inStorm }}
    {{- end }}
  for: 2m
  labels:
    severity: {{ quote $severity.spawn }}
    managers: ""
    field: ""
    cause: ""
    incident: ""
  annotations:
    summary: >-
      {{ include "loopwatch.object" . }} keeps getting new pods or other objects that come to nothing.
    description: >-
      spawn on {{ include "loopwatch.object" . }}.
      Writers: {{ include "loopwatch.writers" . }}.
      <%- with $labels.cause %> Likely cause: <% . %>.<% end %>
      loopwatch's log says how they end, and has the fix.{{ include "loopwatch.others" . }}
    incident_url: {{ $link }}

- alert: LoopwatchStorm
  expr: |
    topk by (cluster, group, kind, pattern, managers) (1,
      loopwatch:storm:objects
      {{- if not .Values.alerts.perObject }}
      and on ({{ $alike }}) (
        loopwatch:loop:open unless on ({{ $loop }}) (loopwatch:finding:incident unless loopwatch:incident:lead)
      )
      {{- end }}
    )
  for: 2m
  labels:
    severity: {{ quote $severity.storm }}
    cause: ""
  annotations:
    summary: >-
      <% $value %> <% $labels.kind %> objects are in the same update loop.
    description: >-
      <% $labels.pattern %> on <% $value %> <% $labels.kind %> objects.
      Writers: {{ include "loopwatch.writers" . }}.
      <%- with $labels.cause %> Likely cause: <% . %>.<% end %>
      The dashboard lists the objects, and loopwatch's log has the fix.
    incident_url: {{ include "loopwatch.find" (list "group" "kind" "pattern" "managers") | quote }}
