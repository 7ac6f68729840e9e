{{- /*
A replace drops the stamp, and so restarts the pods, unless the webhook puts it back. This policy runs inside
the API server, before any webhook, and does the same while the webhook is away.
*/}}
{{- $version := "" }}
{{- range list "v1beta1" "v1" }}
{{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}
{{- $version = . }}
{{- end }}
{{- end }}
{{- if and $version (include "evenkeel.createsPolicies" .) }}
{{- $name := include "evenkeel.fullname" . }}
{{- $workloads := include "evenkeel.workloads" . | fromJsonArray }}
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    {{- include "evenkeel.namespaceSelector" . | nindent 4 }}
    resourceRules:
      {{- range $workloads }}
      - apiGroups: [{{ quote .group }}]
        apiVersions: [{{ quote .version }}]
        resources: {{ toJson .resources }}
        operations: [UPDATE]
      {{- end }}
  # A write that has either of them comes from somebody who has read the object, as in kubectl rollout undo.
  matchConditions:
    - name: drops-the-state
      expression: >-
        oldObject.metadata.?annotations[?'evenkeel.dev/state'].hasValue() &&
        !object.metadata.?annotations[?'evenkeel.dev/state'].hasValue()
    - name: has-no-stamp
      expression: >-
        !(
        {{- include "evenkeel.templateIn" (list . "dyn(object)" "") | nindent 8 }}
        ).?metadata.?annotations[?'evenkeel.dev/checksum'].hasValue()
  variables:
    - name: state
      expression: oldObject.metadata.annotations['evenkeel.dev/state']
    - name: stamp
      expression: >-
        (
        {{- include "evenkeel.templateIn" (list . "dyn(oldObject)" "") | nindent 8 }}
        ).?metadata.?annotations[?'evenkeel.dev/checksum'].orValue('')
    - name: podMetadata
      expression: >-
        (
        {{- include "evenkeel.templateIn" (list . "dyn(object)" "") | nindent 8 }}
        ).?metadata.orValue({})
    - name: podMetadataPath
      expression: >-
        {{- range $workloads }}
        {{ include "evenkeel.isWorkload" . }} ? '/{{ replace "." "/" .templatePath }}/metadata' :
        {{- end }}
        ''
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [has(object.metadata.annotations) ?
          JSONPatch{op: 'add', path: '/metadata/annotations/evenkeel.dev~1state', value: variables.state} :
          JSONPatch{op: 'add', path: '/metadata/annotations', value: {'evenkeel.dev/state': variables.state}}] +
          (variables.stamp == '' ? [] : [has(variables.podMetadata.annotations) ?
          JSONPatch{op: 'add', path: variables.podMetadataPath + '/annotations/evenkeel.dev~1checksum', value: variables.stamp} :
          variables.podMetadata != {} ?
          JSONPatch{op: 'add', path: variables.podMetadataPath + '/annotations', value: {'evenkeel.dev/checksum': variables.stamp}} :
          JSONPatch{op: 'add', path: variables.podMetadataPath, value: {'annotations': {'evenkeel.dev/checksum': variables.stamp}}}])
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
spec:
  policyName: {{ quote $name }}
{{- end }}
