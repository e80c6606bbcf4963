{{- $hasPageService := (.Values.pageService | default dict).enabled -}}
{{- $annotations := deepCopy .Values.podAnnotations -}}
{{- $config := include "loopwatch.config" . -}}
{{- with $config -}}
{{- $_ := set $annotations "checksum/config" (sha256sum .) -}}
{{- end -}}
{{- $webhook := .Values.admissionWebhook | default dict -}}
{{- $security := deepCopy (.Values.podSecurityContext | default dict) -}}
{{- if and .Values.persistence.enabled .Values.persistence.fsGroup -}}
{{- $security = merge $security (dict "fsGroup" .Values.persistence.fsGroup) -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "loopwatch.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if .Values.persistence.enabled }}
  # Two pods must not write one state file.
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels:
      {{- include "loopwatch.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "loopwatch.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "loopwatch.account" . }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      {{- with $security }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if and (gt (int .Values.replicas) 1) (not .Values.topologySpreadConstraints) }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "loopwatch.selector" . | nindent 14 }}
      {{- end }}
      containers:
        - name: loopwatch
          image: {{ include "loopwatch.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --listen=:8080
            - --deployment=$(POD_NAMESPACE)/{{ include "loopwatch.fullname" . }}
            - --state-file=/var/lib/loopwatch/state
            {{- if .Values.page }}
            - --ui-listen={{ if not $hasPageService }}127.0.0.1{{ end }}:8081
            {{- end }}
            - --log-format={{ .Values.logFormat }}
            {{- with .Values.watchNamespace }}
            - --namespace={{ . }}
            {{- end }}
            {{- if .Values.emitEvents }}
            - --emit-events
            {{- end }}
            {{- if eq (toString .Values.apiMetrics) "false" }}
            - --no-api-metrics
            {{- end }}
            {{- if $config }}
            - --config=/etc/loopwatch/config.yaml
            {{- end }}
            {{- if $webhook.enabled }}
            - --admission-listen=:8443
            - --admission-probe={{ include "loopwatch.probeNamespace" . }}/{{ include "loopwatch.admission" . }}
            - --tls-cert-file=/run/loopwatch/tls/tls.crt
            - --tls-private-key-file=/run/loopwatch/tls/tls.key
            {{- if $webhook.clientCaSecret }}
            - --client-ca-file=/run/loopwatch/callers/ca.crt
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: 8080
            {{- if $hasPageService }}
            - name: page
              containerPort: 8081
            {{- end }}
            {{- if $webhook.enabled }}
            - name: admission
              containerPort: 8443
            {{- end }}
          # A restart lists every object again, so this probe is slow to ask for one.
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          {{- range $key := list "resources" "securityContext" }}
          {{- with get $.Values $key }}
          {{- dict $key . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/loopwatch}
            {{- if $config }}
            - {name: config, mountPath: /etc/loopwatch, readOnly: true}
            {{- end }}
            {{- if $webhook.enabled }}
            - {name: tls, mountPath: /run/loopwatch/tls, readOnly: true}
            {{- if $webhook.clientCaSecret }}
            - {name: callers, mountPath: /run/loopwatch/callers, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - name: state
          {{- if .Values.persistence.enabled }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "loopwatch.fullname" .) | quote }}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- if $config }}
        - name: config
          configMap:
            name: {{ include "loopwatch.fullname" . }}
        {{- end }}
        {{- if $webhook.enabled }}
        - name: tls
          secret:
            secretName: {{ $webhook.existingSecret | default (include "loopwatch.admission" .) | quote }}
        {{- with $webhook.clientCaSecret }}
        - name: callers
          secret:
            secretName: {{ quote . }}
            items: [{key: ca.crt, path: ca.crt}]
        {{- end }}
        {{- end }}
