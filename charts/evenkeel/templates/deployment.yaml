{{- $selector := include "evenkeel.selectorLabels" . | fromYaml }}
{{- $tlsSecret := include "evenkeel.mountedSecret" . }}
{{- $clientCa := .Values.clientCertificates.ca }}
{{- $annotations := deepCopy .Values.podAnnotations }}
{{- $volumes := default list .Values.extraVolumes }}
{{- $mounts := default list .Values.extraVolumeMounts }}
{{- if $tlsSecret }}
{{- $volumes = append $volumes (dict "name" "tls" "secret" (dict "secretName" $tlsSecret)) }}
{{- $mounts = append $mounts (dict "name" "tls" "mountPath" "/etc/evenkeel/tls" "readOnly" true) }}
{{- end }}
{{- if $clientCa }}
{{- $volumes = append $volumes (dict "name" "client-ca" "configMap" (dict "name" (printf "%s-client-ca" (include "evenkeel.fullname" .)))) }}
{{- $mounts = append $mounts (dict "name" "client-ca" "mountPath" "/etc/evenkeel/client-ca" "readOnly" true) }}
{{- /* The client CA is read at start, and Evenkeel does not serve its own namespace. */}}
{{- $_ := set $annotations "checksum/client-ca" (sha256sum $clientCa) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "evenkeel.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  {{- if not (kindIs "invalid" .Values.revisionHistoryLimit) }}
  revisionHistoryLimit: {{ int .Values.revisionHistoryLimit }}
  {{- end }}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      {{- /* On the node's network a new pod may have no free node until an old one has gone. */}}
      maxUnavailable: {{ ternary 1 0 .Values.hostNetwork }}
  template:
    metadata:
      {{- /* No version label here: a new chart version alone should restart nothing. */}}
      labels:
        {{- merge (deepCopy $selector) .Values.podLabels .Values.commonLabels | toYaml | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "evenkeel.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      {{- range $field, $value := dict "securityContext" .Values.podSecurityContext "imagePullSecrets" .Values.imagePullSecrets "nodeSelector" .Values.nodeSelector "affinity" .Values.affinity "tolerations" .Values.tolerations "dnsConfig" .Values.dnsConfig }}
      {{- with $value }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        {{- $labelSelector := default (dict "matchLabels" $selector) .labelSelector }}
        - {{ set (deepCopy .) "labelSelector" $labelSelector | toYaml | indent 10 | trim }}
        {{- end }}
      {{- end }}
      containers:
        - name: evenkeel
          image: {{ include "evenkeel.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- include "evenkeel.args" . | nindent 12 }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            {{- with .Values.nodeOptions }}
            - name: NODE_OPTIONS
              value: {{ quote . }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: webhook
              containerPort: {{ include "evenkeel.port" . }}
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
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
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .Values.securityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with $mounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with $volumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
