# -- How many replicas answer the API server. One of them, the Lease holder, also runs the controller.
# @section -- Behaviour
replicaCount: 2

# -- Leave hooks untouched by default (`hook-strategy: nohooks`), as Helm 3 does with a post-renderer. `defaults.hookStrategy` and the annotation win over it.
# @section -- Behaviour
helm3Defaults: false

# -- The most rollouts that the controller starts in a minute, across the cluster. `0` is unlimited.
# @section -- Behaviour
rolloutsPerMinute: 120

# -- How long a restart waits for a deployment that is still running, under any deploy tool.
# @section -- Behaviour
helmWait: 10m

# -- More kinds of workload to follow, each as `{group, version, kind, resource, templatePath}`. See [more kinds](../../docs/kinds.md#other-kinds).
# @section -- Behaviour
workloadKinds: []

# -- Let Evenkeel create Jobs, which a CronJob with `on-change: run` needs.
# @section -- Behaviour
runCronJobs: false

# -- Let Evenkeel annotate pods, call them and run commands in them, which `reload: http:` and `exec:` need.
# @section -- Behaviour
reloadPods: false

# -- Let Evenkeel review new pods and make copies of their config, which `pin` needs.
# @section -- Behaviour
pinConfig: false

# -- One of `debug`, `info`, `warn` and `error`.
# @section -- Behaviour
logLevel: info

# The installation's value for each setting. An `evenkeel.dev/` annotation on a namespace or an
# object wins over it. One left empty has the program's own default.
defaults:
  # -- (bool) Leave objects alone.
  # @default -- `false`
  # @section -- Default settings
  ignore:
  # -- (string) `enforce`, or `audit` to change nothing and say what would have been done.
  # @default -- `enforce`
  # @section -- Default settings
  mode:
  # -- (string) `all`, or `annotated` to follow only the workloads that ask for it.
  # @default -- `all`
  # @section -- Default settings
  follow:
  # -- (list) Also follow these, each `configmap/NAME`, `secret/NAME` or `secretproviderclass/NAME`.
  # @default -- none
  # @section -- Default settings
  watch:
  # -- (list) Do not follow these, each a source as in `watch`, with an optional `/KEY`.
  # @default -- none
  # @section -- Default settings
  exclude:
  # -- (string) `roll`, or `notify` to report stale config and leave the restart to a person.
  # @default -- `roll`
  # @section -- Default settings
  onChange:
  # -- (string) `auto`, `hold` or `pass`: whether a change to chart version labels and chart checksums alone is held back.
  # @default -- `auto`
  # @section -- Default settings
  chartNoise:
  # -- (string) The least time between two rollouts that the controller starts on a workload. `0` is off.
  # @default -- `10s`
  # @section -- Default settings
  minInterval:
  # -- (int) How many rollouts the controller keeps under way in a namespace. `0` is unlimited.
  # @default -- `5`
  # @section -- Default settings
  maxRollouts:
  # -- (string) `combined`, `nohooks` or `separate`.
  # @default -- `combined`, or `nohooks` with `helm3Defaults`
  # @section -- Default settings
  hookStrategy:
  # -- (string) How long a finished Job stays: seconds, a duration, or `never`.
  # @default -- `24h`
  # @section -- Default settings
  jobTtl:
  # -- (string) `false`, `true` or `ever`: whether a Job that has succeeded is skipped when it is created again.
  # @default -- `false`
  # @section -- Default settings
  runOnce:
  # -- (bool) Take every hook DaemonSet for a pre-puller.
  # @default -- `false`
  # @section -- Default settings
  prePuller:
  # -- (string) `on-change`, or `always` to skip no pull.
  # @default -- `on-change`
  # @section -- Default settings
  prePull:
  # -- (bool) Give a redundant pre-puller a node selector that no node has.
  # @default -- `true`
  # @section -- Default settings
  park:
  # -- (string) When Evenkeel may start a restart, such as `Mon-Fri 22:00-06:00 Europe/Berlin`.
  # @default -- none
  # @section -- Default settings
  window:
  # -- (list) Workloads that must finish restarting first, each `KIND/NAME`.
  # @default -- none
  # @section -- Default settings
  after:
  # -- (string) How long after the first change the restart starts, so that later changes join it.
  # @default -- `0`
  # @section -- Default settings
  delay:
  # -- (string) `auto`, `always` or `never`: which restarts wait for a person.
  # @default -- `auto`
  # @section -- Default settings
  approval:
  # -- (string) How long the first workload's new pods must stay healthy before the others restart. `0` means no canary.
  # @default -- `30s`
  # @section -- Default settings
  soak:
  # -- (string) Which sources each revision gets its own copy of: `none`, `configmaps` or `all`. It needs `pinConfig`.
  # @default -- `none`
  # @section -- Default settings
  pin:
  # -- (string) The key of the Secret `evenkeel-notifications` whose URL gets the messages, or `none`.
  # @default -- `default`
  # @section -- Default settings
  channel:

# -- Serve only these namespaces, with a Role in each in place of cluster-wide access. They must exist, and each still needs the label `evenkeel.dev/enabled=true`.
# @section -- Access
namespaces: []

# -- Never serve these namespaces, even when labelled. `kube-system` and Evenkeel's own are always excluded.
# @section -- Access
excludeNamespaces: []

# -- With `false`, Evenkeel may read no Secret but its own, and so follows ConfigMaps alone.
# @section -- Access
readSecrets: true

# -- With `false`, Evenkeel may not list nodes, and so pre-pullers always run.
# @section -- Access
readNodes: true

# -- With `false`, Evenkeel may not read Argo CD's Applications, and so judges a sync by its hook Jobs alone.
# @section -- Access
readArgoCd: true

# -- With `false`, Evenkeel may not read Flux's HelmReleases and Kustomizations, and so cannot wait for them.
# @section -- Access
readFlux: true

rbac:
  # -- Create the roles and their bindings.
  # @section -- Access
  create: true

flowControl:
  # -- Create a FlowSchema and a PriorityLevelConfiguration, which give Evenkeel's reads [a priority level of their own](../../docs/operations.md#the-api-servers-priority-levels).
  # @default -- the same as `rbac.create`
  # @section -- Access
  create: ''

admissionPolicies:
  # -- Create the admission policies that the cluster serves: one [confines Evenkeel's token](../../docs/security.md#what-it-can-change), and one keeps the stamp while the webhook is away.
  # @default -- the same as `rbac.create`
  # @section -- Access
  create: ''

serviceAccount:
  # -- Create the service account.
  # @section -- Access
  create: true
  # -- The service account's name.
  # @default -- the full name
  # @section -- Access
  name: ''
  # -- Annotations for the service account.
  # @section -- Access
  annotations: {}

clientCertificates:
  # -- A CA in PEM. When set, only a caller with a client certificate from it gets an answer. The API server must be configured to present one.
  # @section -- Access
  ca: ''
  # -- The common names to accept. Empty accepts every certificate from that CA.
  # @section -- Access
  names: []

networkPolicy:
  # -- Create a NetworkPolicy for Evenkeel's pods.
  # @section -- Access
  enabled: false
  # -- The peers that may reach the webhook: give the API server's addresses as `ipBlock`s. Empty admits all.
  # @section -- Access
  webhookFrom: []
  # -- The peers that may reach the metrics port. Empty admits all.
  # @section -- Access
  metricsFrom: []
  # -- Egress rules. Evenkeel calls the API server, and the URLs of your notification channels.
  # @default -- TCP 443 and 6443, and DNS
  # @section -- Access
  egress:
    - ports:
        - { protocol: TCP, port: 443 }
        - { protocol: TCP, port: 6443 }
        - { protocol: TCP, port: 53 }
        - { protocol: UDP, port: 53 }

certificates:
  # -- Where the serving certificate comes from: `self-made`, `cert-manager` or `mounted`.
  # @section -- Certificates
  mode: self-made
  selfMade:
    # -- The serving certificate's lifetime. It is renewed when a third is left.
    # @section -- Certificates
    certLifetime: 2160h
    # -- The CA's lifetime. Its successor is made when a third is left.
    # @section -- Certificates
    caLifetime: 87600h
  certManager:
    # -- An issuer that fills in `ca.crt`, as `{name, kind, group}`.
    # @default -- a CA issuer that the chart creates
    # @section -- Certificates
    issuerRef: {}
    # -- The serving certificate's lifetime.
    # @section -- Certificates
    duration: 2160h
  mounted:
    # -- A Secret in Evenkeel's namespace with `tls.crt` and `tls.key`.
    # @section -- Certificates
    secretName: ''
    # -- The CA that signed it, in PEM. Leave it empty only where `webhook.annotations` asks an injector for it.
    # @section -- Certificates
    caBundle: ''

webhook:
  # -- (int) The container's HTTPS port. Private GKE clusters let the API server reach only 443 and 10250.
  # @default -- `10250`, or `10260` with `hostNetwork`
  # @section -- Webhook
  port:
  # -- The [secret path](../../docs/security.md#who-can-call-the-webhook) that the API server calls: a slash, then 20 to 63 random letters and digits in lower case.
  # @default -- one that Evenkeel makes, or `/mutate` where the certificate is not `self-made`
  # @section -- Webhook
  path: ''
  # -- How long the API server waits before it admits the object unchanged.
  # @section -- Webhook
  timeoutSeconds: 5
  # -- How long Evenkeel works on a review before it admits the object unchanged, with a warning. Keep it below the timeout.
  # @section -- Webhook
  deadline: 3s
  # -- CEL conditions that a workload write must meet to reach Evenkeel.
  # @section -- Webhook
  matchConditions: []
  # -- Annotations for the MutatingWebhookConfiguration.
  # @section -- Webhook
  annotations: {}

service:
  # -- The Service's port for the webhook.
  # @section -- Webhook
  port: 10250
  # -- The Service's IP families, such as `[IPv6]`.
  # @section -- Webhook
  ipFamilies: []
  # -- `SingleStack`, `PreferDualStack` or `RequireDualStack`.
  # @section -- Webhook
  ipFamilyPolicy: ''
  # -- Annotations for the Service.
  # @section -- Webhook
  annotations: {}

# -- Use the node's network, for clusters whose API server cannot reach pods (EKS with another CNI). Pod Security allows it only at the `privileged` level.
# @section -- Webhook
hostNetwork: false

metrics:
  # -- The plain HTTP port for `/metrics`, `/healthz` and `/readyz`.
  # @section -- Monitoring
  port: 8080
  serviceMonitor:
    # -- Create a ServiceMonitor for the Prometheus Operator.
    # @section -- Monitoring
    enabled: false
    # -- The scrape interval.
    # @section -- Monitoring
    interval: 30s
    # -- Labels by which Prometheus selects it.
    # @section -- Monitoring
    labels: {}
    # -- Relabelings of the target. The alerts and the dashboard need `job` and `namespace` to stay as they are.
    # @section -- Monitoring
    relabelings: []
    # -- Relabelings of the samples.
    # @section -- Monitoring
    metricRelabelings: []
  alerts:
    # -- Create a PrometheusRule with Evenkeel's alerts.
    # @section -- Monitoring
    enabled: false
    # -- Alert when the certificate has fewer hours left. Keep it below a third of the lifetime.
    # @section -- Monitoring
    certificateHours: 168
    # -- Labels by which Prometheus selects it.
    # @section -- Monitoring
    labels: {}
  dashboard:
    # -- Create a ConfigMap with a Grafana dashboard.
    # @section -- Monitoring
    enabled: false
    # -- Labels by which Grafana's sidecar finds it.
    # @section -- Monitoring
    labels:
      grafana_dashboard: '1'

global:
  # -- A registry, such as a mirror, that takes the place of the one in `image.repository`.
  # @section -- Pods
  imageRegistry: ''

image:
  # -- Where you pushed the image built from the Dockerfile.
  # @section -- Pods
  repository: evenkeel
  # -- The image's tag.
  # @default -- the chart's `appVersion`
  # @section -- Pods
  tag: ''
  # -- A `sha256:` digest, which wins over the tag.
  # @section -- Pods
  digest: ''
  # -- The image's pull policy.
  # @section -- Pods
  pullPolicy: IfNotPresent

# -- Secrets for pulling the image, each as `{name}`.
# @section -- Pods
imagePullSecrets: []

# -- The container's resources. There is no CPU limit, because throttling would slow every write to a workload.
# @section -- Pods
resources:
  requests:
    cpu: 100m
    memory: 160Mi
  limits:
    memory: 512Mi

# -- The pods' priority class. `system-cluster-critical` suits most clusters; GKE wants a ResourceQuota for it first.
# @section -- Pods
priorityClassName: ''

# -- The pods' runtime class.
# @section -- Pods
runtimeClassName: ''

# -- The pods' DNS configuration.
# @section -- Pods
dnsConfig: {}

# -- How many old ReplicaSets of Evenkeel's own Deployment are kept.
# @section -- Pods
revisionHistoryLimit: 10

podDisruptionBudget:
  # -- Create a PodDisruptionBudget.
  # @section -- Pods
  enabled: true
  # -- How many replicas a drain may take at once.
  # @section -- Pods
  maxUnavailable: 1

# -- Spread constraints. One without a `labelSelector` gets that of Evenkeel's pods.
# @default -- across nodes and zones, where possible
# @section -- Pods
topologySpreadConstraints:
  - { maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway }
  - { maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway }

# -- The pods' node selector.
# @section -- Pods
nodeSelector:
  kubernetes.io/os: linux

# -- The pods' affinity.
# @section -- Pods
affinity: {}

# -- The pods' tolerations.
# @section -- Pods
tolerations: []

# -- The pod's security context. The image names a numeric user, so none is set here and OpenShift can assign its own.
# @default -- non-root, with the runtime's seccomp profile
# @section -- Pods
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault

# -- The container's security context.
# @default -- a read-only root, no capabilities, no privilege escalation
# @section -- Pods
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# -- Labels for the pods.
# @section -- Pods
podLabels: {}

# -- Annotations for the pods.
# @section -- Pods
podAnnotations: {}

# -- Node's options. A small young generation keeps the process's memory low.
# @section -- Pods
nodeOptions: --max-semi-space-size=4

# -- More flags for `evenkeel serve`. They come last, so they win.
# @section -- Pods
extraArgs: []

# -- More environment variables.
# @section -- Pods
extraEnv: []

# -- More volumes for the pods, such as one with your proxy's CA.
# @section -- Pods
extraVolumes: []

# -- Where the container mounts those volumes.
# @section -- Pods
extraVolumeMounts: []

# -- Replaces the chart's name in names and labels.
# @section -- Names
nameOverride: ''

# -- Replaces the full name, which every object of the installation is named after.
# @section -- Names
fullnameOverride: ''

# -- Labels for every object of the chart.
# @section -- Names
commonLabels: {}
