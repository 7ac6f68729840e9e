{{/* Empty where the admission policies are not wanted. */}}
{{- define "evenkeel.createsPolicies" -}}
{{- $create := (.Values.admissionPolicies).create }}
{{- if ternary $create .Values.rbac.create (kindIs "bool" $create) }}true{{ end }}
{{- end }}

{{/* The workloads that the webhook reviews, as JSON: a list of {group, version, resources, templatePath}. */}}
{{- define "evenkeel.workloads" -}}
{{- $all := list
  (dict "group" "apps" "version" "v1" "resources" (list "deployments" "statefulsets" "daemonsets") "templatePath" "spec.template")
  (dict "group" "batch" "version" "v1" "resources" (list "jobs") "templatePath" "spec.template")
  (dict "group" "batch" "version" "v1" "resources" (list "cronjobs") "templatePath" "spec.jobTemplate.spec.template")
  (dict "group" "argoproj.io" "version" "v1alpha1" "resources" (list "rollouts") "templatePath" "spec.template") -}}
{{- range .Values.workloadKinds -}}
{{- $all = append $all (dict "group" .group "version" .version "resources" (list .resource) "templatePath" (trimPrefix "." .templatePath)) -}}
{{- end -}}
{{- toJson $all -}}
{{- end }}

{{/* In CEL: whether the request is for this entry of evenkeel.workloads. */}}
{{- define "evenkeel.isWorkload" -}}
request.resource.group == '{{ .group }}' && request.resource.resource in ['{{ join "', '" .resources }}']
{{- end }}

{{/*
Takes the root context, a CEL value, and a prefix for each step. In CEL: the pod template in that value, as an
optional, wherever the requested kind keeps it.
*/}}
{{- define "evenkeel.templateIn" -}}
{{- $value := index . 1 -}}
{{- $prefix := index . 2 -}}
{{- range include "evenkeel.workloads" (index . 0) | fromJsonArray -}}
{{- if ne .templatePath "spec.template" -}}
{{ include "evenkeel.isWorkload" . }} ? {{ $value }}{{ range splitList "." .templatePath }}[?'{{ $prefix }}{{ . }}']{{ end }} :
{{ end -}}
{{- end -}}
{{ $value }}[?'{{ $prefix }}spec'][?'{{ $prefix }}template']
{{- end }}
