# Made from charts/evenkeel by "npm run manifests". Change the chart, and not this file.
apiVersion: v1
kind: Namespace
metadata:
  name: evenkeel-system
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "evenkeel"
  namespace: "evenkeel-system"
  labels:
    app.kubernetes.io/instance: evenkeel
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/version: 0.2.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: "evenkeel"
      app.kubernetes.io/instance: "evenkeel"

---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "evenkeel"
  namespace: "evenkeel-system"
  labels:
    app.kubernetes.io/instance: evenkeel
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/version: 0.2.0
automountServiceAccountToken: false

---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "evenkeel"
  labels:
    app.kubernetes.io/instance: evenkeel
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/version: 0.2.0
rules:
  # The opt-in label, and each namespace's settings.
  - apiGroups: [""]
    resources: ["namespaces"]
    verbs: ["get","list","watch"]
  # A freeze of the whole cluster is an annotation on Evenkeel's own namespace.
  - apiGroups: [""]
    resources: ["namespaces"]
    resourceNames: ["evenkeel-system"]
    verbs: ["get","list","watch"]
  # Whether an Argo CD sync is running or has failed.
  - apiGroups: ["argoproj.io"]
    resources: ["applications"]
    verbs: ["get","list"]
  # Where Flux stores a Helm release, and whether it is deploying it.
  - apiGroups: ["helm.toolkit.fluxcd.io"]
    resources: ["helmreleases"]
    verbs: ["get","list"]
  # Whether Flux is applying a Kustomization, or has failed to.
  - apiGroups: ["kustomize.toolkit.fluxcd.io"]
    resources: ["kustomizations"]
    verbs: ["get","list"]
  # When a kind that Evenkeel follows is installed or removed.
  - apiGroups: ["apiextensions.k8s.io"]
    resources: ["customresourcedefinitions"]
    resourceNames: ["rollouts.argoproj.io","secretproviderclasspodstatuses.secrets-store.csi.x-k8s.io"]
    verbs: ["list","watch"]
  # The nodes that a pre-puller has yet to reach.
  - apiGroups: [""]
    resources: ["nodes"]
    verbs: ["list","watch"]
  # The path that the API server calls.
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: ["mutatingwebhookconfigurations"]
    resourceNames: ["evenkeel"]
    verbs: ["list","watch"]
  # The caBundle, and the secret path.
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: ["mutatingwebhookconfigurations"]
    resourceNames: ["evenkeel"]
    verbs: ["get","patch"]
  # The config that pods consume.
  - apiGroups: [""]
    resources: ["configmaps"]
    verbs: ["get","list","watch"]
  # The Secrets that pods consume, and Helm's revisions.
  - apiGroups: [""]
    resources: ["secrets"]
    verbs: ["get","list","watch"]
  # An empty patch sends a workload through the webhook when its config has changed.
  - apiGroups: ["apps"]
    resources: ["deployments","statefulsets","daemonsets"]
    verbs: ["get","list","watch","patch"]
  # The same, to set a TTL or take it back.
  - apiGroups: ["batch"]
    resources: ["jobs"]
    verbs: ["get","list","watch","patch"]
  # Whether a pod with an init container may read a Job, and so may be waiting for it.
  - apiGroups: ["authorization.k8s.io"]
    resources: ["localsubjectaccessreviews"]
    verbs: ["create"]
  # An empty patch for Argo Rollouts, where they are installed.
  - apiGroups: ["argoproj.io"]
    resources: ["rollouts"]
    verbs: ["get","list","watch","patch"]
  # The annotations of a SecretProviderClass. It holds no secret.
  - apiGroups: ["secrets-store.csi.x-k8s.io"]
    resources: ["secretproviderclasses"]
    verbs: ["get","list"]
  # The versions that the Secrets Store CSI driver gave each pod. An annotation keeps the first ones.
  - apiGroups: ["secrets-store.csi.x-k8s.io"]
    resources: ["secretproviderclasspodstatuses"]
    verbs: ["list","watch","patch"]
  # The revision that a rollback returns to.
  - apiGroups: ["apps"]
    resources: ["replicasets","controllerrevisions"]
    verbs: ["list"]
  # When containers started, and on which nodes a pre-puller's pod became ready.
  - apiGroups: [""]
    resources: ["pods"]
    verbs: ["list","watch"]
  # A StatefulSet does not replace a pod that is not Ready, even once its config is corrected.
  - apiGroups: [""]
    resources: ["pods"]
    verbs: ["delete"]
  # Whether a Service selects pods by a chart's version label.
  - apiGroups: [""]
    resources: ["services"]
    verbs: ["list"]
  # The same for a NetworkPolicy.
  - apiGroups: ["networking.k8s.io"]
    resources: ["networkpolicies"]
    verbs: ["list"]
  # The same for a PodDisruptionBudget, and whether it allows a restart.
  - apiGroups: ["policy"]
    resources: ["poddisruptionbudgets"]
    verbs: ["list","watch"]
  # The same for a PodMonitor.
  - apiGroups: ["monitoring.coreos.com"]
    resources: ["podmonitors"]
    verbs: ["list"]
  # What Evenkeel did and what it waits for, and why a StatefulSet or DaemonSet could not make a pod.
  - apiGroups: [""]
    resources: ["events"]
    verbs: ["list","watch","create","patch"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "evenkeel"
  labels:
    app.kubernetes.io/instance: evenkeel
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "evenkeel"
subjects:
  - kind: ServiceAccount
    name: "evenkeel"
    namespace: "evenkeel-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "evenkeel"
  namespace: "evenkeel-system"
  labels:
    app.kubernetes.io/instance: evenkeel
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/version: 0.2.0
rules:
  # The records of pulls and of run-once Jobs.
  - apiGroups: [""]
    resources: ["configmaps"]
    verbs: ["get","list","watch","create","update","delete"]
  # The digest key.
  - apiGroups: [""]
    resources: ["secrets"]
    resourceNames: ["evenkeel-key"]
    verbs: ["get","list","watch","update"]
  # The URLs that notifications go to.
  - apiGroups: [""]
    resources: ["secrets"]
    resourceNames: ["evenkeel-notifications"]
    verbs: ["get","list","watch"]
  # The certificate.
  - apiGroups: [""]
    resources: ["secrets"]
    resourceNames: ["evenkeel-tls"]
    verbs: ["get","list","watch","update"]
  # The secret path waits until the Service has no pod of an earlier release.
  - apiGroups: [""]
    resources: ["services"]
    resourceNames: ["evenkeel"]
    verbs: ["get"]
  # Those pods.
  - apiGroups: [""]
    resources: ["pods"]
    verbs: ["list"]
  # Leader election.
  - apiGroups: ["coordination.k8s.io"]
    resources: ["leases"]
    resourceNames: ["evenkeel"]
    verbs: ["get","update"]
  # RBAC cannot narrow a create to a name.
  - apiGroups: [""]
    resources: ["secrets"]
    verbs: ["create"]
  # Nor that of the Lease.
  - apiGroups: ["coordination.k8s.io"]
    resources: ["leases"]
    verbs: ["create"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "evenkeel"
  namespace: "evenkeel-system"
  labels:
    app.kubernetes.io/instance: evenkeel
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "evenkeel"
subjects:
  - kind: ServiceAccount
    name: "evenkeel"
    namespace: "evenkeel-system"

---
apiVersion: v1
kind: Service
metadata:
  name: "evenkeel"
  namespace: "evenkeel-system"
  labels:
    app.kubernetes.io/instance: evenkeel
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/version: 0.2.0
spec:
  selector:
    app.kubernetes.io/name: "evenkeel"
    app.kubernetes.io/instance: "evenkeel"
  ports:
    - name: webhook
      port: 10250
      targetPort: webhook
      appProtocol: https
    - name: metrics
      port: 8080
      targetPort: metrics
      appProtocol: http

---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "evenkeel"
  namespace: "evenkeel-system"
  labels:
    app.kubernetes.io/instance: evenkeel
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/version: 0.2.0
spec:
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app.kubernetes.io/instance: evenkeel
      app.kubernetes.io/name: evenkeel
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: evenkeel
        app.kubernetes.io/name: evenkeel
    spec:
      serviceAccountName: "evenkeel"
      automountServiceAccountToken: true
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/instance: evenkeel
              app.kubernetes.io/name: evenkeel
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
        - labelSelector:
            matchLabels:
              app.kubernetes.io/instance: evenkeel
              app.kubernetes.io/name: evenkeel
          maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
      containers:
        - name: evenkeel
          image: "evenkeel:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - "--ca-lifetime=87600h"
            - "--cert-lifetime=2160h"
            - "--deadline=3s"
            - "--exclude-namespaces=kube-system,evenkeel-system"
            - "--helm-wait=10m"
            - "--helm3-defaults=false"
            - "--log-level=info"
            - "--metrics-port=8080"
            - "--name=evenkeel"
            - "--port=10250"
            - "--read-nodes=true"
            - "--read-secrets=true"
            - "--rollouts-per-minute=120"
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: NODE_OPTIONS
              value: "--max-semi-space-size=4"
          ports:
            - name: webhook
              containerPort: 10250
            - name: metrics
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 160Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError

---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: "evenkeel"
  labels:
    app.kubernetes.io/component: webhook-configuration
    app.kubernetes.io/instance: evenkeel
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/version: 0.2.0
  annotations:
    admissions.enforcer/disabled: "true"
    argocd.argoproj.io/sync-wave: "1"
    evenkeel.dev/path: generated
webhooks:
  - name: workloads.evenkeel.dev
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    matchPolicy: Equivalent
    timeoutSeconds: 5
    clientConfig:
      service:
        name: "evenkeel"
        namespace: "evenkeel-system"
        port: 10250
    namespaceSelector:
      matchLabels:
        evenkeel.dev/enabled: "true"
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","evenkeel-system"]
    sideEffects: None
    rules:
      - apiGroups: ["apps"]
        apiVersions: ["v1"]
        resources: ["deployments","statefulsets","daemonsets"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["batch"]
        apiVersions: ["v1"]
        resources: ["jobs"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["batch"]
        apiVersions: ["v1"]
        resources: ["cronjobs"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["argoproj.io"]
        apiVersions: ["v1alpha1"]
        resources: ["rollouts"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
  - name: pods.evenkeel.dev
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    matchPolicy: Equivalent
    timeoutSeconds: 5
    clientConfig:
      service:
        name: "evenkeel"
        namespace: "evenkeel-system"
        port: 10250
    namespaceSelector:
      matchLabels:
        evenkeel.dev/enabled: "true"
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","evenkeel-system"]
    sideEffects: None
    # Only the pods of a redundant pre-puller carry this label, so ordinary pods never reach Evenkeel.
    objectSelector:
      matchLabels:
        evenkeel.dev/redundant-pull: "true"
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
  - name: namespaces.evenkeel.dev
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    matchPolicy: Equivalent
    timeoutSeconds: 5
    clientConfig:
      service:
        name: "evenkeel"
        namespace: "evenkeel-system"
        port: 10250
    namespaceSelector:
      matchLabels:
        evenkeel.dev/enabled: "true"
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","evenkeel-system"]
    sideEffects: None
    # It changes nothing, and warns of a setting that cannot be read.
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        operations: [CREATE, UPDATE]
        scope: Cluster

---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: "evenkeel"
  labels:
    app.kubernetes.io/instance: evenkeel
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/version: 0.2.0
spec:
  priorityLevelConfiguration:
    name: "evenkeel"
  matchingPrecedence: 8999
  distinguisherMethod:
    type: ByNamespace
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: "evenkeel"
            namespace: "evenkeel-system"
      resourceRules:
        - verbs: [get, list, watch]
          apiGroups: ['*']
          resources: ['*']
          clusterScope: true
          namespaces: ['*']

---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: "evenkeel"
  labels:
    app.kubernetes.io/instance: evenkeel
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/version: 0.2.0
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 20
    lendablePercent: 50
    limitResponse:
      type: Queue
      queuing:
        queues: 64
        handSize: 6
        queueLengthLimit: 50
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "evenkeel"
  labels:
    app.kubernetes.io/instance: evenkeel
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/version: 0.2.0
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {"apiGroups":["admissionregistration.k8s.io"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["mutatingwebhookconfigurations"]}
      - {"apiGroups":["apps"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["deployments"]}
      - {"apiGroups":["apps"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["statefulsets"]}
      - {"apiGroups":["apps"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["daemonsets"]}
      - {"apiGroups":["batch"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["jobs"]}
      - {"apiGroups":["argoproj.io"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["rollouts"]}
      - {"apiGroups":["secrets-store.csi.x-k8s.io"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["secretproviderclasspodstatuses"]}
      - {"apiGroups":[""],"apiVersions":["*"],"operations":["DELETE"],"resources":["pods"]}
      - {"apiGroups":[""],"apiVersions":["*"],"operations":["CREATE","UPDATE"],"resources":["events"]}
      - {"apiGroups":[""],"apiVersions":["*"],"operations":["CREATE","UPDATE"],"resources":["secrets"]}
  matchConditions:
    - name: evenkeel
      expression: request.userInfo.username == 'system:serviceaccount:evenkeel-system:evenkeel'
  variables:
    - name: resource
      expression: request.resource.resource
    - name: isCore
      expression: request.resource.group == ''
    - name: isConfiguration
      expression: request.resource.group == 'admissionregistration.k8s.io'
    - name: isConfig
      expression: variables.isCore && variables.resource in ['configmaps', 'secrets']
    - name: isUpdate
      expression: request.operation == 'UPDATE'
    - name: atHome
      expression: has(request.namespace) && request.namespace == 'evenkeel-system'
    - name: versions
      expression: '[object, oldObject].filter(o, o != null)'
    - name: podSpecs
      expression: >-
        variables.versions.map(o, (
        request.resource.group == 'batch' && request.resource.resource in ['cronjobs'] ? o[?'spec'][?'jobTemplate'][?'spec'][?'template'] :
        o[?'spec'][?'template']
        )[?'spec'].orValue({}))
    - name: otherManagers
      expression: >-
        variables.versions.map(o, o.metadata.?managedFields.orValue([]).filter(m, !m.?manager.orValue('').startsWith('evenkeel')))
    # A field that a request sets is listed under its manager, and one that a webhook sets is not. The API
    # server merges managers once there are ten, and then this cannot be told.
    - name: onlyWebhooksSetPodSpec
      expression: >-
        request.options.?fieldManager.orValue('').startsWith('evenkeel') &&
        size(variables.otherManagers[0]) > 0 && variables.otherManagers[0] == variables.otherManagers[1] &&
        size(object.metadata.managedFields.filter(m, m.operation == 'Update')) < 10 &&
        !object.metadata.managedFields.exists(m, m.?manager.orValue('').startsWith('evenkeel') && (
        request.resource.group == 'batch' && request.resource.resource in ['cronjobs'] ? m.?fieldsV1[?'f:spec'][?'f:jobTemplate'][?'f:spec'][?'f:template'] :
        m.?fieldsV1[?'f:spec'][?'f:template']
        )[?'f:spec'].hasValue())
  validations:
    - message: Evenkeel may write only in namespaces that have opted in
      reason: Forbidden
      expression: >-
        variables.isConfiguration || (variables.atHome ? variables.isConfig || variables.resource == 'events' :
        !(request.namespace in ["kube-system","evenkeel-system"]) &&
        has(namespaceObject.metadata.labels) && 'evenkeel.dev/enabled' in namespaceObject.metadata.labels &&
        namespaceObject.metadata.labels['evenkeel.dev/enabled'] == 'true')
    - message: Evenkeel may change only the caBundle and the path of its webhook configuration
      reason: Forbidden
      expression: >-
        !variables.isConfiguration ||
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.?webhooks.orValue([]).map(w, w.name) == oldObject.webhooks.map(w, w.name) &&
        object.webhooks.all(w, oldObject.webhooks.exists(o, size(w) == size(o) &&
        w.all(field, field == 'clientConfig' || w[?field] == o[?field]) && w.clientConfig.?url == o.clientConfig.?url &&
        ['namespace', 'name', 'port'].all(field, w.clientConfig.?service[?field] == o.clientConfig.?service[?field])))
    - message: Evenkeel may not change the owners or the finalizers of an object
      reason: Forbidden
      expression: >-
        !variables.isUpdate || variables.isConfig ||
        ['ownerReferences', 'finalizers'].all(field, object.metadata[?field] == oldObject.metadata[?field])
    - message: >-
        Evenkeel may not change a pod template's spec. If another webhook made this change, apply the workload
        again yourself, so that the change is stored
      reason: Forbidden
      # The two exceptions are how a pre-puller is kept off the nodes that have its images.
      expression: >-
        !variables.isUpdate ||
        variables.podSpecs.all(spec, spec.all(field, field in ['nodeSelector', 'affinity'] ||
        variables.podSpecs[0][?field] == variables.podSpecs[1][?field])) ||
        variables.onlyWebhooksSetPodSpec
    - message: Evenkeel may change only the annotations of a pod or a SecretProviderClassPodStatus
      reason: Forbidden
      expression: >-
        !variables.isUpdate || !(variables.resource in ['pods', 'secretproviderclasspodstatuses']) ||
        object.metadata.?labels == oldObject.metadata.?labels &&
        ['spec', 'status'].all(field, object[?field] == oldObject[?field])
    - message: Evenkeel may delete only the pods of a StatefulSet
      reason: Forbidden
      expression: >-
        request.operation != 'DELETE' || variables.resource != 'pods' ||
        oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'StatefulSet')
    - message: Evenkeel may create only the Jobs of a CronJob
      reason: Forbidden
      expression: >-
        request.operation != 'CREATE' || variables.resource != 'jobs' ||
        object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'CronJob')
    - message: Evenkeel may write only Opaque Secrets
      reason: Forbidden
      expression: "!variables.isConfig || variables.versions.all(o, o.?type.orValue('Opaque') == 'Opaque')"
    - message: Evenkeel may write only its key, its certificate, its records, and config with the label evenkeel.dev/copy
      reason: Forbidden
      expression: >-
        !variables.isConfig || (variables.atHome ?
        variables.resource == 'configmaps' || request.?name.orValue('') in ['evenkeel-key', 'evenkeel-tls'] :
        variables.versions.all(o, o.metadata.?labels[?'evenkeel.dev/copy'].hasValue()))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "evenkeel"
  labels:
    app.kubernetes.io/instance: evenkeel
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: "evenkeel"
  validationActions: [Deny]
  matchResources:
    resourceRules:
      - {"apiGroups":["admissionregistration.k8s.io"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["mutatingwebhookconfigurations"]}
      - {"apiGroups":["apps"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["deployments"]}
      - {"apiGroups":["apps"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["statefulsets"]}
      - {"apiGroups":["apps"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["daemonsets"]}
      - {"apiGroups":["batch"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["jobs"]}
      - {"apiGroups":["argoproj.io"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["rollouts"]}
      - {"apiGroups":["secrets-store.csi.x-k8s.io"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["secretproviderclasspodstatuses"]}
      - {"apiGroups":[""],"apiVersions":["*"],"operations":["DELETE"],"resources":["pods"]}
      - {"apiGroups":[""],"apiVersions":["*"],"operations":["CREATE","UPDATE"],"resources":["events"]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: evenkeel-own-secrets
  labels:
    app.kubernetes.io/instance: evenkeel
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: "evenkeel"
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: "evenkeel-system"
    resourceRules:
      - {"apiGroups":[""],"apiVersions":["*"],"operations":["CREATE","UPDATE"],"resources":["secrets"]}
