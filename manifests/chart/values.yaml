image:
  # No image is published. Build one with `make image`, and push or load it.
  repository: loopwatch
  # Empty means the chart's appVersion.
  tag: ""
  # Takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
fullnameOverride: ""

# Replicas work alone and need no leader. Two or more get a PodDisruptionBudget.
replicas: 1

# Watch only this namespace, with a Role in place of the ClusterRole.
watchNamespace: ""
# Create a Warning Event on each looping object. It is the only thing that loopwatch can store.
emitEvents: false
# Read the API server's metrics and sample its requests in flight. This finds loops that store nothing.
# A Role cannot permit it, so with watchNamespace it needs a ClusterRole from you.
apiMetrics: true
# Serve the page of findings on the pod's loopback, port 8081, for `kubectl port-forward`.
page: true
# Where your people reach the page, such as https://loopwatch.example.com. Alerts and the dashboard link there.
pageUrl: ""
# Serve the page to the cluster too, through a Service whose name ends in -page. It has no login: put one in front.
pageService:
  enabled: false
  annotations: {}
# text or json
logFormat: text
# The content of the config file: teamFrom, clusterName, ignore and more. See docs/configuration.md.
config: {}
# More flags for `loopwatch run`, such as --exclude-resources=pods.
extraArgs: []
extraEnv: []

# Shows writes that are accepted and never stored, which no watch does. It allows every write, and
# needs Kubernetes 1.28 and one replica. docs/requests.md lists the kinds that it never sees.
admissionWebhook:
  enabled: false
  # A kubernetes.io/tls Secret for RELEASE-admission.NAMESPACE.svc. Empty has cert-manager make one.
  existingSecret: ""
  # With it, the authority that signed it, in PEM. Leave it empty if an annotation has it injected.
  caBundle: ""
  # Empty means a self-signed Issuer. Another must fill in ca.crt: {name: ca, kind: ClusterIssuer}
  issuerRef: {}
  # A Secret whose ca.crt signed the API server's client certificate. Other callers are then refused.
  clientCaSecret: ""
  # The groups whose resources it is called for. The core group is always in, with all of its own.
  apiGroups: ["*"]
  # In place of apiGroups, only these resources, by API group: {apps: [deployments], keda.sh: ["*"]}
  # ConfigMaps are always in, for the probe.
  resources: {}
  excludeNamespaces: []
  # For the ValidatingWebhookConfiguration. admissions.enforcer/disabled, for AKS, is "true" unless set here.
  annotations: {}

# The state file is on an emptyDir, which outlives a container but not its pod. A claim outlives both.
persistence:
  enabled: false
  size: 1Gi
  # Empty means the cluster's default.
  storageClassName: ""
  existingClaim: ""
  # Lets the image's user write to the claim. Set it to null where the platform assigns a group.
  fsGroup: 65532

serviceAccount:
  create: true
  # Empty means the name of the Deployment.
  name: ""
  annotations: {}
rbac:
  create: true
  # Let it read every custom resource: watch those that exist at install, and poll busy ones that come later.
  # With false, or with watchNamespace, it reads only files/resources.yaml and what you add below.
  customResources: true
  # More resources to list and watch, by API group: {cert-manager.io: [certificates], example.com: ["*"]}
  # The core group takes no "*", as that would include Secrets.
  extraResources: {}
  # Also grant every ClusterRole that has the label loopwatch/aggregate-to-loopwatch: "true".
  # Only a cluster's admin may install this. It does not apply with watchNamespace.
  aggregate: false
  # Also grant the cluster's role view, to which many operators add their kinds. It has no Secrets.
  view: false

# docs/performance.md has the measurements behind these.
resources:
  requests:
    cpu: 20m
    memory: 64Mi
  limits:
    memory: 512Mi

podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  # The kubelet passes on the image's user but not its group, so containerd would take root's.
  runAsGroup: 65532
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# Empty spreads two or more replicas over nodes where it can.
topologySpreadConstraints: []

networkPolicy:
  enabled: false
  # Who may read the metrics.
  scrapers:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
  # Who may reach the page's Service, such as the pods of your login proxy.
  pageReaders: []
  # Where the API server is, such as [{ipBlock: {cidr: 10.0.0.0/28}}]. Empty means anywhere.
  # Only these may call the admission webhook, unless webhookCallers names others.
  apiServer: []
  apiServerPorts: [443, 6443, 8443]
  # Where the API server calls through an agent, such as konnectivity-agent in kube-system.
  webhookCallers: []

# kube-prometheus-stack takes only the objects whose `release` label is its own release name.
serviceMonitor:
  enabled: false
  labels:
    release: kube-prometheus-stack
  interval: 30s
  relabelings: []
  metricRelabelings: []
# The rules cover every loopwatch that a Prometheus scrapes, so enable them in one release only.
prometheusRule:
  enabled: false
  labels:
    release: kube-prometheus-stack
# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  # Empty means the release's namespace.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}

alerts:
  # The absolute address of a copy of docs/alerts.md. Empty means the one under pageUrl, or no link.
  runbookUrl: ""
  # Added to every alert. A team here is for those that get none through config.teamFrom.
  labels: {}
  # Names of alerts to leave out.
  disabled: []
  # How long an alert outlives its finding, which carries it over a restart.
  hold: 10m
  # This many alike findings are one alert.
  stormSize: 6
  # An alert for each object, where an incident otherwise has one for each team.
  perObject: false
  # loopwatch's own log and reports give the same.
  severity:
    podRestarts: warning
    replicaFight: warning
    recreateOrGrowth: warning
    hotLoop: warning
    slowLoop: info
    reads: warning
    spawn: warning
    storm: warning
    autoscalerRunaway: warning
    autoscalerBlind: warning
    autoscalerStuck: info
    unstoredWrites: warning
    down: warning
    blind: warning
    # These three are for LoopwatchDegraded.
    forbidden: info
    droppingSeries: info
    droppingEvidence: info
  # Needs each API server scraped by itself. Behind a load balancer, their counters mix.
  unstoredWrites:
    enabled: false
    # Fires above this many a second, after allowing each object one unchanged apply per interval.
    perSecond: 1
    applyIntervalSeconds: 60
