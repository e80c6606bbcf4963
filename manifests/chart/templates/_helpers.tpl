{{- define "loopwatch.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-loopwatch" .Release.Name) (contains "loopwatch" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "loopwatch.account" -}}
{{- if .Values.serviceAccount.create -}}
{{- .Values.serviceAccount.name | default (include "loopwatch.fullname" .) -}}
{{- else -}}
{{- required "set serviceAccount.name to the account that you made" .Values.serviceAccount.name -}}
{{- end -}}
{{- end }}

{{/* The name of the webhook's Service, certificate and probe. */}}
{{- define "loopwatch.admission" -}}
{{- include "loopwatch.fullname" . | trunc 53 | trimSuffix "-" }}-admission
{{- end }}

{{/* It must be one that the webhook covers. */}}
{{- define "loopwatch.probeNamespace" -}}
{{- .Values.watchNamespace | default .Release.Namespace -}}
{{- end }}

{{/* With the slash that the page's own requests rely on, or nothing. */}}
{{- define "loopwatch.pageUrl" -}}
{{- with .Values.pageUrl }}{{ trimSuffix "/" . }}/{{ end -}}
{{- end }}

{{- define "loopwatch.image" -}}
{{- with .Values.image -}}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end -}}
{{- end -}}
{{- end }}

{{- define "loopwatch.selector" -}}
app.kubernetes.io/name: loopwatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "loopwatch.labels" -}}
{{ include "loopwatch.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Ends with the labels, so that a caller can add its own. */}}
{{- define "loopwatch.metadata" -}}
name: {{ include "loopwatch.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "loopwatch.labels" . | nindent 2 }}
{{- end }}

{{- define "loopwatch.watchRules" -}}
{{- range $group, $resources := . }}
{{- if and (eq $group "") (has "*" $resources) }}
{{- fail `rbac.extraResources: "*" in the core group would include Secrets. Name its resources` }}
{{- end }}
  - apiGroups: [{{ $group | quote }}]
    resources: [{{ join ", " $resources | replace "*" `"*"` }}]
    verbs: [list, watch]
{{- end }}
{{- end }}

{{/* The config file, or nothing. It has the alerts' severities that differ from the usual ones. */}}
{{- define "loopwatch.config" -}}
{{- $severity := dict -}}
{{- $usual := dict "slowLoop" "info" "autoscalerStuck" "info" -}}
{{- range $harm := list "podRestarts" "replicaFight" "recreateOrGrowth" "hotLoop" "slowLoop" "reads" "spawn" "storm" "autoscalerRunaway" "autoscalerBlind" "autoscalerStuck" -}}
  {{- $chosen := get $.Values.alerts.severity $harm -}}
  {{- if and $chosen (ne $chosen (get $usual $harm | default "warning")) -}}
    {{- $_ := set $severity $harm $chosen -}}
  {{- end -}}
{{- end -}}
{{- if ne (int .Values.alerts.stormSize) 6 -}}
  {{- $_ := set $severity "stormSize" (int .Values.alerts.stormSize) -}}
{{- end -}}
{{- $config := deepCopy (.Values.config | default dict) -}}
{{- if $config.severity -}}
  {{- fail "config.severity would not change the alerts. Set alerts.severity, which changes both" -}}
{{- end -}}
{{- if $severity -}}
  {{- $config = merge $config (dict "severity" $severity) -}}
{{- end -}}
{{- with $config }}{{ toYaml . }}{{ end -}}
{{- end }}
