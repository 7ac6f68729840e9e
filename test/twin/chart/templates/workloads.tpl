# web, db and agent have the chart noise of public charts. worker and cache have none, so without Evenkeel
# their config never reaches them. The Secret tls and the ConfigMap flags belong to no release.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: { {{ include "shop.labels" . }} }
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata:
      labels: { app: web, {{ include "shop.labels" . }} }
      annotations:
        checksum/config: {{ include "shop.checksum" (dict "root" . "file" "config.tpl") }}
    spec:
      volumes: [{ name: tls, secret: { secretName: tls } }]
      containers:
        - name: web
          image: example.com/shop:{{ .Values.image }}
          env: [{{ include "shop.greeting" . }}]
          volumeMounts: [{ name: tls, mountPath: /tls }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 2
  {{- if .Values.shape.recreate }}
  strategy: { type: Recreate }
  {{- end }}
  selector: { matchLabels: { app: worker } }
  template:
    metadata:
      labels: { app: worker }
    spec:
      containers:
        - name: worker
          image: example.com/shop:{{ .Values.image }}
          envFrom:
            - configMapRef: { name: schema }
            - configMapRef: { name: flags }
            {{- if .Values.shape.claims }}
            - secretRef: { name: login }
            {{- end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  labels: { {{ include "shop.labels" . }} }
spec:
  replicas: 2
  podManagementPolicy: {{ if .Values.shape.ordered }}OrderedReady{{ else }}Parallel{{ end }}
  {{- if .Values.shape.claims }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
  {{- end }}
  selector: { matchLabels: { app: db } }
  template:
    metadata:
      labels: { app: db, {{ include "shop.labels" . }} }
      annotations:
        checksum/secret: {{ include "shop.checksum" (dict "root" . "file" "secret.tpl") }}
    spec:
      containers:
        - name: db
          image: example.com/db:1
          envFrom: [secretRef: { name: login }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache
spec:
  podManagementPolicy: {{ if .Values.shape.ordered }}OrderedReady{{ else }}Parallel{{ end }}
  selector: { matchLabels: { app: cache } }
  template:
    metadata:
      labels: { app: cache }
    spec:
      containers:
        - name: cache
          image: example.com/cache:1
          env: [{{ include "shop.greeting" . }}]
          envFrom: [secretRef: { name: login }, secretRef: { name: tls }]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
  labels: { {{ include "shop.labels" . }} }
spec:
  selector: { matchLabels: { app: agent } }
  template:
    metadata:
      labels: { app: agent, {{ include "shop.labels" . }} }
      annotations:
        checksum/user: {{ quote .Values.nonce }}
    spec:
      containers:
        - name: agent
          image: example.com/agent:1
          env: [{{ include "shop.greeting" . }}]
          envFrom: [configMapRef: { name: flags }]
