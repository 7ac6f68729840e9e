{{/* Empty unless Evenkeel makes the path, and writes it into the webhook configuration itself. */}}
{{- define "evenkeel.generatesPath" -}}
{{- if and (eq .Values.certificates.mode "self-made") (not .Values.webhook.path) }}true{{ end }}
{{- end }}

{{/*
The path to render. A generated one is left out, or each upgrade would write over it. But the pods of 0.1.0
answer only /mutate, so the upgrade from that release leaves it in place, and Evenkeel moves it when they are gone.
*/}}
{{- define "evenkeel.path" -}}
{{- $live := lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" (include "evenkeel.fullname" .) -}}
{{- $livePath := dig "clientConfig" "service" "path" "" (default dict (first (default list $live.webhooks))) -}}
{{- if .Values.webhook.path -}}
{{- if eq (dig "metadata" "labels" "app.kubernetes.io/version" "" $live) "0.1.0" -}}
{{- fail "the pods of 0.1.0 would refuse webhook.path: upgrade without it, and set it once the new pods are running" -}}
{{- end -}}
{{- .Values.webhook.path -}}
{{- else if or (not (include "evenkeel.generatesPath" .)) (eq $livePath "/mutate") -}}
/mutate
{{- end -}}
{{- end }}

{{/* What the webhooks have in common. */}}
{{- define "evenkeel.webhook" -}}
admissionReviewVersions: [v1]
failurePolicy: Ignore
reinvocationPolicy: IfNeeded
matchPolicy: Equivalent
timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
clientConfig:
  service:
    name: {{ include "evenkeel.fullname" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
    {{- with include "evenkeel.path" . }}
    path: {{ quote . }}
    {{- end }}
    port: {{ .Values.service.port }}
  {{- /* Never an empty caBundle: each upgrade would write it over the injected one. */}}
  {{- if eq .Values.certificates.mode "mounted" }}
  {{- if .Values.certificates.mounted.caBundle }}
  caBundle: {{ b64enc .Values.certificates.mounted.caBundle }}
  {{- else if not .Values.webhook.annotations }}
  {{- fail "certificates.mounted.caBundle is needed when certificates.mode is mounted, unless webhook.annotations asks an injector for it" }}
  {{- end }}
  {{- end }}
{{ include "evenkeel.namespaceSelector" . }}
{{- end }}

{{- define "evenkeel.namespaceSelector" -}}
namespaceSelector:
  matchLabels:
    evenkeel.dev/enabled: "true"
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ include "evenkeel.excluded" . }}
    {{- with .Values.namespaces }}
    - key: kubernetes.io/metadata.name
      operator: In
      values: {{ toJson . }}
    {{- end }}
{{- end }}
