# Changes that are healthy however often they repeat. The format is that of a user's config.
heartbeats:
  # Explanation locks and other signs of life.
  - kind: [Lease.coordination.k8s.io, Event, Event.events.k8s.io]
  - field:
      - metadata.annotations["control-plane.alpha.kubernetes.io/leader"]
      - metadata.annotations.renewTime
  - { kind: [ConfigMap, Endpoints], field: metadata.annotations.optime } # Patroni
  - { kind: Node, field: 'metadata.annotations["hami.io/node-handshake*"]' }
  - { kind: Node, field: 'metadata.annotations["volcano.sh/node-vgpu-handshake"]' }
  - { kind: Pod, field: metadata.annotations.stolon-status }
  - { kind: ConfigMap, field: metadata.annotations.stolon-clusterdata }
  - kind: ConfigMap
    name:
      - argocd-app-controller-shard-cm
      - cluster-autoscaler-status
      - cluster-kubestore
      - gke-common-webhook-lock
  - kind: [ScaledObject.keda.sh, ScaledJob.keda.sh]
    field: [status.lastActiveTime, "status.conditions[type=Active]"]

  # Marks that come and go with the load.
  - kind: Node
    field:
      - spec.taints[key=DeletionCandidateOfClusterAutoscaler]
      - spec.taints[key=ToBeDeletedByClusterAutoscaler]
      - spec.taints[key=karpenter.sh/*]
  - { kind: Pod, field: 'metadata.annotations["controller.kubernetes.io/pod-deletion-cost"]' }
  - field:
      - metadata.annotations["downscaler/original-replicas"]
      - metadata.annotations["weave.works/kured-*"]

  # Requests, which a controller clears or acknowledges.
  - kind: Application.argoproj.io
    field:
      - metadata.annotations["argocd.argoproj.io/refresh"]
      - metadata.annotations["argocd.argoproj.io/hydrate"]
      - operation
      - status.operationState
  # Argo CD's reports on an application's objects. A loop behind them shows in those, or in its self-heals.
  - kind: Application.argoproj.io
    field:
      - status.conditions
      - status.health
      - status.reconciledAt
      - status.resources
      - status.summary
      - status.sync.status
  - field:
      - metadata.annotations["argocd.argoproj.io/application-set-refresh"]
      - metadata.annotations["reconcile.fluxcd.io/*At"]
  - { kind: GameServer.agones.dev, field: 'metadata.labels["agones.dev/sdk-*"]' }

  # Records that follow workloads.
  - field: metadata.annotations["endpoints.kubernetes.io/last-change-trigger-time"]
  - kind: [CiliumIdentity, CiliumEndpoint, CiliumEndpointSlice, CiliumNode]
  - kind: ["*.wgpolicyk8s.io", "*.reports.kyverno.io", "*.openreports.io"]
  - kind: [IPAMBlock.crd.projectcalico.org, IPAMHandle.crd.projectcalico.org]
  - { kind: IPPool.whereabouts.cni.cncf.io, field: spec.allocations }
  - { kind: VerticalPodAutoscaler, field: status.recommendation }
  - kind: VerticalPodAutoscalerCheckpoint
