{{- define "loopwatch.admissionMetadata" -}}
name: {{ include "loopwatch.admission" .root }}
namespace: {{ quote .namespace }}
labels:
  {{- include "loopwatch.labels" .root | nindent 2 }}
{{- end }}

{{- /* `helm upgrade --reuse-values` brings no defaults for what an earlier chart lacked. */ -}}
{{- $webhook := .Values.admissionWebhook | default dict -}}
{{- if $webhook.enabled -}}
{{- $name := include "loopwatch.admission" . -}}
{{- $probeNamespace := include "loopwatch.probeNamespace" . -}}
{{- $own := dict "root" . "namespace" .Release.Namespace -}}
{{- $probe := dict "root" . "namespace" $probeNamespace -}}
{{- if semverCompare "<1.28.0-0" .Capabilities.KubeVersion.Version }}
{{- fail (printf "admissionWebhook.enabled needs Kubernetes 1.28, and this is %s. An older server drops the match conditions and would send loopwatch every write. With `helm template`, pass --kube-version" .Capabilities.KubeVersion.Version) }}
{{- end }}
{{- if gt (int .Values.replicas) 1 }}
{{- fail "admissionWebhook.enabled needs replicas: 1, since each write goes to one replica and none would see a whole loop" }}
{{- end }}
{{- if has $probeNamespace ($webhook.excludeNamespaces | default list) }}
{{- fail (printf "admissionWebhook.excludeNamespaces cannot have %s, where the webhook's probe is" $probeNamespace) }}
{{- end }}
{{- $annotations := deepCopy ($webhook.annotations | default dict) -}}
{{- if not $webhook.existingSecret }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace $name) -}}
{{- else if not (or $webhook.caBundle $annotations) }}
{{- fail "admissionWebhook.existingSecret needs admissionWebhook.caBundle, or an annotation that has one injected" }}
{{- end }}
{{- /* Without it, AKS edits namespaceSelector: system namespaces go unseen, and an upgrade can conflict. */ -}}
{{- $annotations = merge $annotations (dict "admissions.enforcer/disabled" "true") }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  # It is cluster-scoped, and releases in two namespaces can have one name.
  name: {{ $name }}.{{ .Release.Namespace }}
  labels:
    {{- include "loopwatch.labels" . | nindent 4 }}
  annotations:
    {{- toYaml $annotations | nindent 4 }}
webhooks:
  - name: unstored.{{ $name }}.{{ .Release.Namespace }}.svc
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 1
    matchPolicy: Equivalent
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ .Release.Namespace | quote }}
        port: 443
        path: /observe
      {{- if and $webhook.existingSecret $webhook.caBundle }}
      caBundle: {{ b64enc $webhook.caBundle }}
      {{- end }}
    rules:
      {{- $scope := ternary "Namespaced" "*" (not (empty .Values.watchNamespace)) }}
      {{- if $webhook.resources }}
      {{- /* The probe is a ConfigMap. */}}
      {{- $core := append (get $webhook.resources "" | default list) "configmaps" }}
      {{- range $group, $plurals := set (deepCopy $webhook.resources) "" $core }}
      {{- $resources := list }}
      {{- range ternary (list "*") (uniq $plurals) (has "*" $plurals) }}
      {{- $resources = concat $resources (list . (print . "/status") (print . "/scale")) }}
      {{- end }}
      - apiGroups: [{{ quote $group }}]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: {{ toJson $resources }}
        scope: {{ quote $scope }}
      {{- end }}
      {{- else }}
      {{- $groups := $webhook.apiGroups | default (list "*") }}
      - apiGroups: {{ toJson (ternary (list "*") (prepend $groups "" | uniq) (has "*" $groups)) }}
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: ["*", "*/status", "*/scale"]
        scope: {{ quote $scope }}
      {{- end }}
    {{- if .Values.watchNamespace }}
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ quote .Values.watchNamespace }}
    {{- else if $webhook.excludeNamespaces }}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ toJson $webhook.excludeNamespaces }}
    {{- end }}
    matchConditions:
      - name: unstored
        expression: object == oldObject && !request.dryRun
      - name: no-secrets-leases-or-events
        expression: >-
          !(request.resource.group + "/" + request.resource.resource in
          ["/secrets", "/events", "events.k8s.io/events", "coordination.k8s.io/leases"])
---
apiVersion: v1
kind: Service
metadata:
  {{- include "loopwatch.admissionMetadata" $own | nindent 2 }}
spec:
  selector:
    {{- include "loopwatch.selector" . | nindent 4 }}
  ports:
    - name: admission
      port: 443
      targetPort: admission
---
# loopwatch sends it empty patches, which show that the webhook works and are never stored.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "loopwatch.admissionMetadata" $probe | nindent 2 }}
  annotations:
    loopwatch/ignore: "true"
{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "loopwatch.admissionMetadata" $probe | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $name }}]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "loopwatch.admissionMetadata" $probe | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "loopwatch.account" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
{{- if not $webhook.existingSecret }}
{{- /* A certificate that the chart generated would differ at each render, and loop under a GitOps tool. */}}
{{- if not $webhook.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "loopwatch.admissionMetadata" $own | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "loopwatch.admissionMetadata" $own | nindent 2 }}
spec:
  secretName: {{ $name }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  issuerRef:
    {{- $webhook.issuerRef | default (dict "name" $name "kind" "Issuer") | toYaml | nindent 4 }}
{{- end }}
{{- end }}
