{{- /*
RBAC can say neither "only namespaces with this label" nor "only these fields". This policy does, for the writes
of Evenkeel's own account. It matches no more than the roles grant, so that other requests never meet it.
*/}}
{{- if and (include "evenkeel.createsPolicies" .) (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
{{- $name := include "evenkeel.fullname" . }}
{{- $operations := dict "create" "CREATE" "update" "UPDATE" "patch" "UPDATE" "delete" "DELETE" "deletecollection" "DELETE" }}
{{- $granted := list }}
{{- range $section := list "cluster" "served" }}
{{- range $rule := include "evenkeel.rules" (list $ $section) | fromYamlArray }}
{{- range $resource := $rule.resources }}
{{- $writes := list }}
{{- range $rule.verbs }}
{{- $writes = append $writes (get $operations .) }}
{{- end }}
{{- $writes = ternary (list "CONNECT") (compact $writes | uniq) (has $resource (list "pods/exec" "pods/proxy")) }}
{{- /* An access review stores nothing. */}}
{{- if and $writes (not (has "authorization.k8s.io" $rule.apiGroups)) }}
{{- $granted = append $granted (dict "apiGroups" $rule.apiGroups "apiVersions" (list "*") "resources" (list $resource) "operations" $writes) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- $ownSecrets := dict "apiGroups" (list "") "apiVersions" (list "*") "resources" (list "secrets") "operations" (list "CREATE" "UPDATE") }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      {{- /* The wildcard also turns off type checking, which would warn of each field that some kind lacks. */}}
      {{- range append $granted $ownSecrets }}
      - {{ toJson . }}
      {{- end }}
  matchConditions:
    - name: evenkeel
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "evenkeel.serviceAccountName" . }}'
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
      expression: has(request.namespace) && request.namespace == '{{ .Release.Namespace }}'
    - name: versions
      expression: '[object, oldObject].filter(o, o != null)'
    - name: podSpecs
      expression: >-
        variables.versions.map(o, (
        {{- include "evenkeel.templateIn" (list . "o" "") | nindent 8 }}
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
        {{- include "evenkeel.templateIn" (list . "m.?fieldsV1" "f:") | nindent 8 }}
        )[?'f:spec'].hasValue())
  validations:
    - message: Evenkeel may write only in namespaces that have opted in
      reason: Forbidden
      expression: >-
        variables.isConfiguration || (variables.atHome ? variables.isConfig || variables.resource == 'events' :
        !(request.namespace in {{ include "evenkeel.excluded" . }}) &&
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
        variables.resource == 'configmaps' || request.?name.orValue('') in ['{{ $name }}-key', '{{ $name }}-tls'] :
        variables.versions.all(o, o.metadata.?labels[?'evenkeel.dev/copy'].hasValue()))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
spec:
  policyName: {{ quote $name }}
  validationActions: [Deny]
  matchResources:
    resourceRules:
      {{- range $granted }}
      - {{ toJson . }}
      {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-own-secrets
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
spec:
  policyName: {{ quote $name }}
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
    resourceRules:
      - {{ toJson $ownSecrets }}
{{- end }}
