{{- $name := include "evenkeel.fullname" . }}
{{- /* Without this AKS rewrites the namespace selector, and the next upgrade conflicts with it. */}}
{{- $annotations := dict "admissions.enforcer/disabled" "true" }}
{{- if eq .Values.certificates.mode "cert-manager" }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace $name) }}
{{- end }}
{{- if include "evenkeel.generatesPath" . }}
{{- $_ := set $annotations "evenkeel.dev/path" "generated" }}
{{- /* Argo CD cannot look the live path up, so it must leave this object as it is until the new pods are running. */}}
{{- $_ := set $annotations "argocd.argoproj.io/sync-wave" "1" }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "evenkeel.labelsWith" (list . (dict "app.kubernetes.io/component" "webhook-configuration")) | nindent 4 }}
  annotations:
    {{- merge (deepCopy .Values.webhook.annotations) $annotations | toYaml | nindent 4 }}
webhooks:
  - name: workloads.evenkeel.dev
    {{- include "evenkeel.webhook" . | nindent 4 }}
    sideEffects: None
    {{- with .Values.webhook.matchConditions }}
    matchConditions:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    rules:
      {{- range include "evenkeel.workloads" . | fromJsonArray }}
      - apiGroups: [{{ quote .group }}]
        apiVersions: [{{ quote .version }}]
        resources: {{ toJson .resources }}
        operations: [CREATE, UPDATE]
        scope: Namespaced
      {{- end }}
  - name: pods.evenkeel.dev
    {{- include "evenkeel.webhook" . | nindent 4 }}
    {{- if .Values.pinConfig }}
    # It makes a revision's copy of its config, where that is missing.
    sideEffects: NoneOnDryRun
    matchConditions:
      - name: has-a-revision
        expression: >-
          has(object.metadata.ownerReferences) &&
          object.metadata.ownerReferences.exists(owner, owner.kind in ['ReplicaSet', 'StatefulSet', 'DaemonSet'])
    {{- else }}
    sideEffects: None
    # Only the pods of a redundant pre-puller carry this label, so ordinary pods never reach Evenkeel.
    objectSelector:
      matchLabels:
        evenkeel.dev/redundant-pull: "true"
    {{- end }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
  - name: namespaces.evenkeel.dev
    {{- include "evenkeel.webhook" . | nindent 4 }}
    sideEffects: None
    # It changes nothing, and warns of a setting that cannot be read.
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        operations: [CREATE, UPDATE]
        scope: Cluster
