{{- $object := "cluster, namespace, group, kind, name" }}
{{- $loop := printf "%s, pattern" $object }}
{{- $alike := "cluster, group, kind, pattern, managers, cause" }}
{{- $severity := .Values.alerts.severity }}

# What any replica has reported lately.
- record: loopwatch:loop:open
  expr: |
    max by ({{ $loop }}, managers, field, cause) (
      max_over_time(loopwatch_finding{pattern!~"runaway|stuck|blind"}[{{ .Values.alerts.hold }}])
    )

# One series per loop: its most harmful account, with the harm from 1 to 5 as its value. It reads
# its own last value first, so the harm cannot fall, nor the severity flap, while the loop lasts.
- record: loopwatch:loop:harm
  expr: |
    topk by ({{ $loop }}) (1,
      (loopwatch:loop:harm > 1 and on ({{ $loop }}) loopwatch:loop:open)
      or 5 * loopwatch:loop:open{pattern!~"noop|silent|rejected", field=~"spec[.]template([.].*)?"}
      or 4 * loopwatch:loop:open{pattern="fight", field="spec.replicas"}
      or 4 * loopwatch:loop:open{pattern="flapping"}
      or 3 * loopwatch:loop:open{pattern=~"recreate|growth"}
      or 2 * (
        loopwatch:loop:open and on ({{ $object }})
        sum without (manager) (rate(loopwatch_object_writes_total[3m])) >= 0.2
      )
      or loopwatch:loop:open
    )

- record: loopwatch:storm:objects
  expr: |
    count by ({{ $alike }}) (
      max without (field) (loopwatch:loop:open)
    ) >= {{ .Values.alerts.stormSize }}

- alert: LoopwatchLoop
  expr: |
    loopwatch:loop:harm{pattern!="spawn"}
    {{- if not (has "LoopwatchStorm" .Values.alerts.disabled) }}
    unless on ({{ $loop }}) (
      loopwatch:loop:open and on ({{ $alike }}) loopwatch:storm:objects
    )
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
      loopwatch's log has the evidence and the fix.

- alert: LoopwatchSpawn
  expr: |
    loopwatch:loop:harm{pattern="spawn"}
    {{- if not (has "LoopwatchStorm" .Values.alerts.disabled) }}
    unless on ({{ $loop }}) (
      loopwatch:loop:open and on ({{ $alike }}) loopwatch:storm:objects
    )
    {{- end }}
  for: 2m
  labels:
    severity: {{ quote $severity.spawn }}
    managers: ""
    field: ""
    cause: ""
  annotations:
    summary: >-
      {{ include "loopwatch.object" . }} keeps getting new pods or other objects that come to nothing.
    description: >-
      spawn on {{ include "loopwatch.object" . }}.
      Writers: {{ include "loopwatch.writers" . }}.
      <%- with $labels.cause %> Likely cause: <% . %>.<% end %>
      loopwatch's log says how they end, and has the fix.

- alert: LoopwatchStorm
  expr: |
    topk by (cluster, group, kind, pattern, managers) (1, loopwatch:storm:objects)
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
