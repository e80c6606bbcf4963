{{/* Takes the context, and what to add to the name. */}}
{{- define "loopwatch.roleMetadata" -}}
name: {{ include "loopwatch.fullname" (first .) }}{{ last . }}
{{- with (first .).Values.watchNamespace }}
namespace: {{ quote . }}
{{- end }}
labels:
  {{- include "loopwatch.labels" (first .) | nindent 2 }}
{{- end }}

{{/* Takes the context, the kind and name of a role, and what to add to the binding's name. */}}
{{- define "loopwatch.binding" -}}
{{- $context := first . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not $context.Values.watchNamespace }}Cluster{{ end }}RoleBinding
metadata:
  {{- include "loopwatch.roleMetadata" (list $context (last .)) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ index . 1 }}
  name: {{ index . 2 }}
subjects:
  - kind: ServiceAccount
    name: {{ include "loopwatch.account" $context }}
    namespace: {{ $context.Release.Namespace | quote }}
{{- end }}

{{/*
The API groups of the cluster's custom resources. RBAC cannot say "all but Secrets", so each is named.
An aggregated API may serve tokens, as OpenShift's does, and is left out where Helm can tell it.
*/}}
{{- define "loopwatch.customGroups" -}}
{{- $files := .Files.Get "files/resources.yaml" | fromYaml -}}
{{- $others := $files.notCustom -}}
{{- range (lookup "apiregistration.k8s.io/v1" "APIService" "" "").items -}}
  {{- if .spec.service }}{{ $others = append $others .spec.group }}{{ end -}}
{{- end -}}
{{- $groups := list -}}
{{- range .Capabilities.APIVersions -}}
  {{- $group := first (splitList "/" .) -}}
  {{- if and (contains "." $group) (not (has $group $others)) (not (hasSuffix "metrics.k8s.io" $group)) -}}
    {{- $groups = append $groups $group -}}
  {{- end -}}
{{- end -}}
{{- with $groups }}{{ . | uniq | sortAlpha | toJson }}{{ end -}}
{{- end }}

{{- if .Values.rbac.create -}}
{{- $role := ternary "ClusterRole" "Role" (empty .Values.watchNamespace) -}}
{{- $resources := .Files.Get "files/resources.yaml" | fromYaml -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}
metadata:
  {{- include "loopwatch.roleMetadata" (list . "") | nindent 2 }}
rules:
  {{- include "loopwatch.watchRules" $resources.namespaced }}
  {{- if not .Values.watchNamespace }}
  {{- include "loopwatch.watchRules" $resources.clusterScoped }}
  {{- end }}
  {{- include "loopwatch.watchRules" .Values.rbac.extraResources }}
  {{- if and (not .Values.watchNamespace) (ne (toString .Values.rbac.customResources) "false") }}
  {{- with include "loopwatch.customGroups" . }}
  - apiGroups: {{ . }}
    resources: ["*"]
    verbs: [list, watch]
  {{- end }}
  # To poll a busy object of any other kind. It returns the whole object, and Secrets have no status.
  - apiGroups: ["*"]
    resources: ["*/status"]
    verbs: [get]
  {{- end }}
  {{- if and (not .Values.watchNamespace) (ne (toString .Values.apiMetrics) "false") }}
  # What is asked of the API server, and by whom.
  - nonResourceURLs: [/metrics, /debug/api_priority_and_fairness/dump_requests]
    verbs: [get]
  {{- end }}
  {{- if .Values.watchNamespace }}
  # For the annotation that silences the namespace.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  {{- end }}
  # To explain an autoscaler's size: its target with its scale, and the readings of its pods.
  - apiGroups: [""]
    resources: [replicationcontrollers, replicationcontrollers/scale]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, deployments/scale, replicasets, replicasets/scale, statefulsets, statefulsets/scale]
    verbs: [get]
  - apiGroups: [argoproj.io]
    resources: [rollouts, rollouts/scale]
    verbs: [get]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
  {{- if .Values.emitEvents }}
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  {{- end }}
---
{{ include "loopwatch.binding" (list . $role (include "loopwatch.fullname" .) "") }}
{{- if and .Values.rbac.aggregate (not .Values.watchNamespace) }}
---
# Kubernetes fills in its rules. Declaring them here, even as an empty list, would start a fight.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "loopwatch.roleMetadata" (list . "-aggregated") | nindent 2 }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        loopwatch/aggregate-to-loopwatch: "true"
---
{{ include "loopwatch.binding" (list . "ClusterRole" (printf "%s-aggregated" (include "loopwatch.fullname" .)) "-aggregated") }}
{{- end }}
{{- if .Values.rbac.view }}
---
{{ include "loopwatch.binding" (list . "ClusterRole" "view" "-view") }}
{{- end }}
{{- end }}
