{{/* On the node's network the kubelet has 10250. */}}
{{- define "evenkeel.port" -}}
{{- $port := int (default (ternary 10260 10250 .Values.hostNetwork) .Values.webhook.port) -}}
{{- if and .Values.hostNetwork (eq $port 10250) -}}
{{- fail "webhook.port cannot be 10250 with hostNetwork: the kubelet listens there" -}}
{{- end -}}
{{- if eq $port (int .Values.metrics.port) -}}
{{- fail "webhook.port and metrics.port must differ" -}}
{{- end -}}
{{- $port -}}
{{- end }}

{{/* The namespaces that are never served, as JSON. Evenkeel must not stand in the way of its own repair. */}}
{{- define "evenkeel.excluded" -}}
{{- $excluded := concat (list "kube-system" .Release.Namespace) .Values.excludeNamespaces | uniq -}}
{{- range .Values.namespaces -}}
{{- if has . $excluded -}}
{{- fail (printf "namespaces lists %s, which is never served: that goes for kube-system, Evenkeel's own namespace and excludeNamespaces" .) -}}
{{- end -}}
{{- end -}}
{{- toJson $excluded -}}
{{- end }}

{{/* The Secret to mount, or nothing where Evenkeel makes its own certificate. */}}
{{- define "evenkeel.mountedSecret" -}}
{{- if eq .Values.certificates.mode "cert-manager" -}}
{{- include "evenkeel.fullname" . }}-serving
{{- else if eq .Values.certificates.mode "mounted" -}}
{{- required "certificates.mounted.secretName is needed when certificates.mode is mounted" .Values.certificates.mounted.secretName -}}
{{- end -}}
{{- end }}

{{/* As for Docker, a repository's first part is a registry if it has a dot or a port, or is localhost. */}}
{{- define "evenkeel.image" -}}
{{- $repository := .Values.image.repository -}}
{{- with (.Values.global).imageRegistry -}}
{{- $repository = printf "%s/%s" (trimSuffix "/" .) (regexReplaceAll "^(localhost|[^/]*[.:][^/]*)/" $repository "") -}}
{{- end -}}
{{- if .Values.image.digest -}}
{{ $repository }}@{{ .Values.image.digest }}
{{- else -}}
{{ $repository }}:{{ include "evenkeel.flagValue" (default .Chart.AppVersion .Values.image.tag) }}
{{- end -}}
{{- end }}

{{/* A value as a flag takes it. Helm reads numbers as floats, and would print a million as 1e+06. */}}
{{- define "evenkeel.flagValue" -}}
{{- if kindIs "slice" . -}}
{{- join "," . -}}
{{- else if kindIs "float64" . -}}
{{- int64 . -}}
{{- else -}}
{{- . -}}
{{- end -}}
{{- end }}

{{- define "evenkeel.args" -}}
{{- $flags := dict
  "name" (include "evenkeel.fullname" .)
  "port" (include "evenkeel.port" .)
  "metrics-port" .Values.metrics.port
  "log-level" .Values.logLevel
  "deadline" .Values.webhook.deadline
  "helm-wait" .Values.helmWait
  "rollouts-per-minute" .Values.rolloutsPerMinute
  "helm3-defaults" .Values.helm3Defaults
  "read-secrets" .Values.readSecrets
  "read-nodes" .Values.readNodes
  "namespaces" .Values.namespaces
  "exclude-namespaces" (include "evenkeel.excluded" . | fromJsonArray) -}}
{{- $kinds := list -}}
{{- range .Values.workloadKinds -}}
{{- $kinds = append $kinds (join "/" (list .group .version .kind .resource .templatePath)) -}}
{{- end -}}
{{- $_ := set $flags "workload-kinds" $kinds -}}
{{- $_ := set $flags "reload-pods" (default "" .Values.reloadPods) -}}
{{- $_ := set $flags "pin-config" (default "" .Values.pinConfig) -}}
{{- $_ := set $flags "run-cron-jobs" (default "" .Values.runCronJobs) -}}
{{- if include "evenkeel.mountedSecret" . -}}
{{- $_ := set $flags "tls-cert-file" "/etc/evenkeel/tls/tls.crt" -}}
{{- $_ := set $flags "tls-key-file" "/etc/evenkeel/tls/tls.key" -}}
{{- else -}}
{{- $_ := set $flags "cert-lifetime" .Values.certificates.selfMade.certLifetime -}}
{{- $_ := set $flags "ca-lifetime" .Values.certificates.selfMade.caLifetime -}}
{{- end -}}
{{- if .Values.clientCertificates.ca -}}
{{- $_ := set $flags "client-ca-file" "/etc/evenkeel/client-ca/ca.crt" -}}
{{- $_ := set $flags "client-names" .Values.clientCertificates.names -}}
{{- else if .Values.clientCertificates.names -}}
{{- fail "clientCertificates.names checks nothing without clientCertificates.ca" -}}
{{- end -}}
{{- range $name, $value := .Values.defaults -}}
{{- $_ := set $flags (kebabcase $name) $value -}}
{{- end -}}
- serve
{{- range $flag, $value := $flags }}
{{- if not (kindIs "invalid" $value) }}
{{- with include "evenkeel.flagValue" $value }}
- {{ printf "--%s=%s" $flag . | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}
