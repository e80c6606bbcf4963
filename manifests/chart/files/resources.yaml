# What loopwatch may list and watch, by API group. A resource that a cluster lacks does no harm.
namespaced:
  "":
    - configmaps
    - endpoints
    - events
    - limitranges
    - persistentvolumeclaims
    - pods
    - podtemplates
    - replicationcontrollers
    - resourcequotas
    - serviceaccounts
    - services
  apps: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
  autoscaling: [horizontalpodautoscalers]
  batch: [cronjobs, jobs]
  discovery.k8s.io: [endpointslices]
  networking.k8s.io: [ingresses, networkpolicies]
  policy: [poddisruptionbudgets]
  rbac.authorization.k8s.io: [rolebindings, roles]
  resource.k8s.io: [resourceclaims, resourceclaimtemplates]
  storage.k8s.io: [csistoragecapacities]

  argoproj.io: [applications, applicationsets, appprojects, rollouts]
  flagger.app: [canaries]
  helm.toolkit.fluxcd.io: [helmreleases]
  image.toolkit.fluxcd.io: [imagepolicies, imagerepositories, imageupdateautomations]
  kustomize.toolkit.fluxcd.io: [kustomizations]
  source.toolkit.fluxcd.io: [buckets, gitrepositories, helmcharts, helmrepositories, ocirepositories]

  autoscaling.k8s.io: [verticalpodautoscalers]
  keda.sh: [scaledjobs, scaledobjects]

clusterScoped:
  "": [namespaces, nodes, persistentvolumes]
  admissionregistration.k8s.io:
    - mutatingadmissionpolicies
    - mutatingadmissionpolicybindings
    - mutatingwebhookconfigurations
    - validatingadmissionpolicies
    - validatingadmissionpolicybindings
    - validatingwebhookconfigurations
  apiextensions.k8s.io: [customresourcedefinitions]
  apiregistration.k8s.io: [apiservices]
  certificates.k8s.io: [certificatesigningrequests]
  flowcontrol.apiserver.k8s.io: [flowschemas, prioritylevelconfigurations]
  networking.k8s.io: [ingressclasses, ipaddresses, servicecidrs]
  node.k8s.io: [runtimeclasses]
  rbac.authorization.k8s.io: [clusterrolebindings, clusterroles]
  resource.k8s.io: [deviceclasses, resourceslices]
  scheduling.k8s.io: [priorityclasses]
  storage.k8s.io: [csidrivers, csinodes, storageclasses, volumeattachments, volumeattributesclasses]

  karpenter.sh: [nodeclaims, nodepools]

# Groups that are never granted whole: Kubernetes' own, and the one with OpenShift's tokens.
notCustom:
  - admissionregistration.k8s.io
  - apiextensions.k8s.io
  - apiregistration.k8s.io
  - authentication.k8s.io
  - authorization.k8s.io
  - certificates.k8s.io
  - coordination.k8s.io
  - discovery.k8s.io
  - events.k8s.io
  - flowcontrol.apiserver.k8s.io
  - internal.apiserver.k8s.io
  - networking.k8s.io
  - node.k8s.io
  - oauth.openshift.io
  - rbac.authorization.k8s.io
  - resource.k8s.io
  - scheduling.k8s.io
  - storage.k8s.io
  - storagemigration.k8s.io
