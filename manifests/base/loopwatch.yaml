# Generated from manifests/chart by 'make manifests'. Edit the chart, not this file.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: loopwatch
  namespace: "loopwatch"
  labels:
    app.kubernetes.io/name: loopwatch
    app.kubernetes.io/instance: "loopwatch"
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: loopwatch
  labels:
    app.kubernetes.io/name: loopwatch
    app.kubernetes.io/instance: "loopwatch"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [configmaps, endpoints, events, limitranges, persistentvolumeclaims, pods, podtemplates, replicationcontrollers, resourcequotas, serviceaccounts, services]
    verbs: [list, watch]
  - apiGroups: ["apps"]
    resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: ["argoproj.io"]
    resources: [applications, applicationsets, appprojects, rollouts]
    verbs: [list, watch]
  - apiGroups: ["autoscaling"]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: ["autoscaling.k8s.io"]
    resources: [verticalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: ["batch"]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: ["discovery.k8s.io"]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: ["flagger.app"]
    resources: [canaries]
    verbs: [list, watch]
  - apiGroups: ["helm.toolkit.fluxcd.io"]
    resources: [helmreleases]
    verbs: [list, watch]
  - apiGroups: ["image.toolkit.fluxcd.io"]
    resources: [imagepolicies, imagerepositories, imageupdateautomations]
    verbs: [list, watch]
  - apiGroups: ["keda.sh"]
    resources: [scaledjobs, scaledobjects]
    verbs: [list, watch]
  - apiGroups: ["kustomize.toolkit.fluxcd.io"]
    resources: [kustomizations]
    verbs: [list, watch]
  - apiGroups: ["networking.k8s.io"]
    resources: [ingresses, networkpolicies]
    verbs: [list, watch]
  - apiGroups: ["policy"]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: ["rbac.authorization.k8s.io"]
    resources: [rolebindings, roles]
    verbs: [list, watch]
  - apiGroups: ["resource.k8s.io"]
    resources: [resourceclaims, resourceclaimtemplates]
    verbs: [list, watch]
  - apiGroups: ["source.toolkit.fluxcd.io"]
    resources: [buckets, gitrepositories, helmcharts, helmrepositories, ocirepositories]
    verbs: [list, watch]
  - apiGroups: ["storage.k8s.io"]
    resources: [csistoragecapacities]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings, mutatingwebhookconfigurations, validatingadmissionpolicies, validatingadmissionpolicybindings, validatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: ["apiextensions.k8s.io"]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: ["apiregistration.k8s.io"]
    resources: [apiservices]
    verbs: [list, watch]
  - apiGroups: ["certificates.k8s.io"]
    resources: [certificatesigningrequests]
    verbs: [list, watch]
  - apiGroups: ["flowcontrol.apiserver.k8s.io"]
    resources: [flowschemas, prioritylevelconfigurations]
    verbs: [list, watch]
  - apiGroups: ["karpenter.sh"]
    resources: [nodeclaims, nodepools]
    verbs: [list, watch]
  - apiGroups: ["networking.k8s.io"]
    resources: [ingressclasses, ipaddresses, servicecidrs]
    verbs: [list, watch]
  - apiGroups: ["node.k8s.io"]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: ["rbac.authorization.k8s.io"]
    resources: [clusterrolebindings, clusterroles]
    verbs: [list, watch]
  - apiGroups: ["resource.k8s.io"]
    resources: [deviceclasses, resourceslices]
    verbs: [list, watch]
  - apiGroups: ["scheduling.k8s.io"]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: ["storage.k8s.io"]
    resources: [csidrivers, csinodes, storageclasses, volumeattachments, volumeattributesclasses]
    verbs: [list, watch]
  # To poll a busy object of any other kind. It returns the whole object, and Secrets have no status.
  - apiGroups: ["*"]
    resources: ["*/status"]
    verbs: [get]
  # What is asked of the API server, and by whom.
  - nonResourceURLs: [/metrics, /debug/api_priority_and_fairness/dump_requests]
    verbs: [get]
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
---
# Kubernetes fills in its rules. Declaring them here, even as an empty list, would start a fight.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: loopwatch-aggregated
  labels:
    app.kubernetes.io/name: loopwatch
    app.kubernetes.io/instance: "loopwatch"
    app.kubernetes.io/version: "0.1.0"
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        loopwatch/aggregate-to-loopwatch: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: loopwatch
  labels:
    app.kubernetes.io/name: loopwatch
    app.kubernetes.io/instance: "loopwatch"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: loopwatch
subjects:
  - kind: ServiceAccount
    name: loopwatch
    namespace: "loopwatch"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: loopwatch-aggregated
  labels:
    app.kubernetes.io/name: loopwatch
    app.kubernetes.io/instance: "loopwatch"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: loopwatch-aggregated
subjects:
  - kind: ServiceAccount
    name: loopwatch
    namespace: "loopwatch"
---
apiVersion: v1
kind: Service
metadata:
  name: loopwatch
  namespace: "loopwatch"
  labels:
    app.kubernetes.io/name: loopwatch
    app.kubernetes.io/instance: "loopwatch"
    app.kubernetes.io/version: "0.1.0"
spec:
  # Headless, because a scrape that is balanced over replicas would mix their counters.
  clusterIP: None
  # A replica that is not ready has the most to tell.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: loopwatch
    app.kubernetes.io/instance: "loopwatch"
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: loopwatch
  namespace: "loopwatch"
  labels:
    app.kubernetes.io/name: loopwatch
    app.kubernetes.io/instance: "loopwatch"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: loopwatch
      app.kubernetes.io/instance: "loopwatch"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: loopwatch
        app.kubernetes.io/instance: "loopwatch"
        app.kubernetes.io/version: "0.1.0"
    spec:
      serviceAccountName: loopwatch
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: loopwatch
          image: "loopwatch:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --listen=:8080
            - --deployment=$(POD_NAMESPACE)/loopwatch
            - --state-file=/var/lib/loopwatch/state
            - --ui-listen=127.0.0.1:8081
            - --log-format=text
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - name: metrics
              containerPort: 8080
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
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
            runAsGroup: 65532
          volumeMounts:
            - {name: state, mountPath: /var/lib/loopwatch}
      volumes:
        - name: state
          emptyDir: {}
