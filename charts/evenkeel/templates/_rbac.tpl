{{/*
Takes the root context and a section of files/access.json, which `evenkeel doctor` reads too.
A rule's `when` names a value that turns it off. Values from an earlier release may lack it, and then it is on,
but for those that $switches turns off.
*/}}
{{- define "evenkeel.rules" -}}
{{- $root := index . 0 -}}
{{- $switches := merge (dict
  "selfMade" (toString (eq $root.Values.certificates.mode "self-made"))
  "reloadPods" (toString (default false $root.Values.reloadPods))
  "pinConfig" (toString (default false $root.Values.pinConfig))
  "pinSecrets" (toString (and (default false $root.Values.pinConfig) (ne (toString $root.Values.readSecrets) "false")))
  "runCronJobs" (toString (default false $root.Values.runCronJobs))) $root.Values -}}
{{- range index ($root.Files.Get "files/access.json" | fromJson) (index . 1) }}
{{- if ne (toString (get $switches (default "" .when))) "false" }}
{{- $names := list }}
{{- range .names }}
{{- if eq . "$namespaces" }}
{{- $names = concat $names $root.Values.namespaces }}
{{- else if eq . "$workloadKinds" }}
{{- range $root.Values.workloadKinds }}
{{- $names = append $names (printf "%s.%s" .resource .group) }}
{{- end }}
{{- else }}
{{- $names = append $names (. | replace "$name" (include "evenkeel.fullname" $root) | replace "$home" $root.Release.Namespace) }}
{{- end }}
{{- end }}
# {{ .why }}
- apiGroups: [{{ quote .group }}]
  resources: {{ toJson .resources }}
  {{- with $names }}
  resourceNames: {{ toJson . }}
  {{- end }}
  verbs: {{ toJson .verbs }}
{{- end }}
{{- end }}
{{- if eq (index . 1) "served" }}
{{- range $root.Values.workloadKinds }}
# From workloadKinds.
- apiGroups: [{{ quote .group }}]
  resources: [{{ quote .resource }}]
  verbs: [get, list, watch, patch]
{{- end }}
{{- end }}
{{- end }}

{{/* Takes the root context, the role's kind, and its namespace if it has one. */}}
{{- define "evenkeel.binding" -}}
{{- $root := index . 0 -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ index . 1 }}Binding
metadata:
  name: {{ include "evenkeel.fullname" $root | quote }}
  {{- with index . 2 }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "evenkeel.labels" $root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ index . 1 }}
  name: {{ include "evenkeel.fullname" $root | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "evenkeel.serviceAccountName" $root | quote }}
    namespace: {{ $root.Release.Namespace | quote }}
{{- end }}
