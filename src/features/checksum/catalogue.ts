// The programs that read a mounted file again by themselves. A missed restart is worse than a needless one, so
// each entry has its proof in that program's own docs or source, and what cannot be proved is left out.

/** A flag is matched without its dashes. An environment variable counts as a flag. */
export interface Rereader {
  program: string;
  /** The end of the image's name, so that a mirror matches too. With none, any image matches. */
  images?: string[];
  /** The first version that does it, as major and minor. A tag that is no version does not match. */
  since?: [number, number];
  /** `FLAG=VALUE` that must, or must not, be passed. */
  needs?: RegExp;
  unless?: RegExp;
  /** The container only sets up the one with this image, which then rereads the files. */
  setsUp?: string;
  /** Folders whose files it rereads. A file that some other flag names is never among them. */
  folders?: string[];
  /** Flags that name such a folder. */
  folderFlags?: RegExp;
  /** Flags that name a file in such a folder, for a program that reads no file unless a flag names it. */
  certificateFlags?: RegExp;
  /** Flags that name one file that it rereads. */
  fileFlags?: RegExp;
  /** Files that it rereads in whatever folder they are. */
  fileNames?: string[];
  /** Each is `OWNER/REPOSITORY: PATH` on GitHub. */
  proof: string[];
}

const CONTROLLER_RUNTIME = 'kubernetes-sigs/controller-runtime: pkg/webhook/server.go';
const API_SERVER_LIBRARY = [
  'kubernetes/apiserver: pkg/server/options/serving.go',
  'kubernetes/apiserver: pkg/server/options/authentication.go',
];
const API_SERVER_FLAGS = /^(tls-cert-file|tls-private-key-file|client-ca-file)$/;
const KEDA = 'kedacore/keda: pkg/metricsservice/utils/tls.go';
const RUNTIME_CONFIG = 'grafana/dskit: runtimeconfig/manager.go';

export const CATALOGUE: Rereader[] = [
  {
    program: 'Argo CD',
    images: ['argoproj/argocd'],
    folders: ['/app/config/ssh', '/app/config/tls', '/app/config/gpg/source', '/shared/app/custom'],
    proof: [
      'argoproj/argo-cd: docs/user-guide/private-repositories.md',
      'argoproj/argo-cd: util/git/client.go',
      'argoproj/argo-cd: reposerver/gpgwatcher.go',
      'argoproj/argo-cd: server/server.go',
    ],
  },
  {
    // It starts ssh for each use of git. Its certificate in /app/config/tls is read only once.
    program: 'Argo CD Image Updater',
    images: ['argoprojlabs/argocd-image-updater'],
    folders: ['/app/config/ssh', '/app/.ssh'],
    proof: ['argoproj-labs/argocd-image-updater: ext/git/creds.go'],
  },
  {
    program: 'Cilium',
    images: ['cilium/cilium', 'cilium/hubble-relay'],
    folders: ['/var/lib/cilium/tls/hubble', '/var/lib/hubble-relay/tls'],
    proof: ['cilium/cilium: Documentation/observability/hubble/configuration/tls.rst'],
  },
  {
    program: 'CloudNativePG',
    images: ['cloudnative-pg/cloudnative-pg'],
    folders: ['/run/secrets/cnpg.io/webhook'],
    proof: [
      'cloudnative-pg/cloudnative-pg: internal/cmd/manager/controller/controller.go',
      CONTROLLER_RUNTIME,
    ],
  },
  {
    program: 'Contour',
    images: ['contour'],
    since: [1, 5],
    fileFlags: /^contour-(cafile|cert-file|key-file)$/,
    proof: ['projectcontour/contour: cmd/contour/servecontext.go'],
  },
  {
    program: "Contour's Envoy",
    images: ['contour'],
    needs: /^resources-dir=./,
    setsUp: 'envoy',
    fileFlags: /^envoy-(cafile|cert-file|key-file)$/,
    proof: [
      'projectcontour/contour: site/content/docs/main/grpc-tls-howto.md',
      'projectcontour/contour: internal/envoy/v3/bootstrap.go',
    ],
  },
  {
    program: 'Elasticsearch',
    images: ['elasticsearch'],
    unless: /^resource\.reload\.enabled=false$/,
    fileFlags: /^xpack\.security\.(http|transport)\.ssl\.(key|certificate|certificate_authorities)$/,
    proof: [
      'elastic/elasticsearch: x-pack/plugin/core/src/main/java/org/elasticsearch/xpack/core/ssl/SSLConfigurationReloader.java',
    ],
  },
  {
    program: 'External Secrets',
    images: ['external-secrets/external-secrets'],
    folderFlags: /^cert-dir$/,
    proof: ['external-secrets/external-secrets: cmd/controller/webhook.go', CONTROLLER_RUNTIME],
  },
  {
    program: 'Gatekeeper',
    images: ['openpolicyagent/gatekeeper', 'open-policy-agent/gatekeeper'],
    unless: /^client-ca-name=./,
    folders: ['/certs'],
    folderFlags: /^cert-dir$/,
    proof: ['open-policy-agent/gatekeeper: main.go', CONTROLLER_RUNTIME],
  },
  {
    program: 'ingress-nginx',
    images: ['ingress-nginx/controller', 'ingress-nginx/controller-chroot', 'nginx-ingress-controller'],
    certificateFlags: /^validating-webhook-(certificate|key)$/,
    proof: ['kubernetes/ingress-nginx: internal/net/ssl/ssl.go'],
  },
  {
    program: 'KEDA',
    images: ['kedacore/keda'],
    since: [2, 18],
    folderFlags: /^cert-dir$/,
    proof: [KEDA],
  },
  {
    // As the operator's client it reads the CA only once.
    program: 'KEDA',
    images: ['kedacore/keda-metrics-apiserver'],
    since: [2, 18],
    fileFlags: /^tls-(cert|private-key)-file$/,
    proof: [KEDA, ...API_SERVER_LIBRARY],
  },
  {
    program: "KEDA's webhook",
    images: ['kedacore/keda-admission-webhooks'],
    folderFlags: /^cert-dir$/,
    proof: ['kedacore/keda: cmd/webhooks/main.go', CONTROLLER_RUNTIME],
  },
  {
    program: 'Kong Ingress Controller',
    images: ['kong/kubernetes-ingress-controller'],
    since: [2, 3],
    folders: ['/admission-webhook'],
    fileFlags: /^admission-webhook-(cert|key)-file$/,
    proof: ['Kong/kubernetes-ingress-controller: internal/admission/server.go'],
  },
  {
    program: 'kube-rbac-proxy',
    images: ['kube-rbac-proxy'],
    since: [0, 5],
    certificateFlags: /^tls-(cert|private-key)-file$/,
    proof: ['brancz/kube-rbac-proxy: pkg/tls/reloader.go'],
  },
  {
    program: 'Loki',
    images: ['grafana/loki'],
    fileFlags: /^runtime-config\.file$/,
    fileNames: ['runtime.yaml', 'runtime-config.yaml'],
    proof: ['grafana/loki: pkg/loki/modules.go', RUNTIME_CONFIG],
  },
  {
    program: 'Metrics Server',
    images: ['metrics-server'],
    certificateFlags: API_SERVER_FLAGS,
    proof: [
      'kubernetes-sigs/metrics-server: cmd/metrics-server/app/options/options.go',
      ...API_SERVER_LIBRARY,
    ],
  },
  {
    program: 'Prometheus',
    images: ['prometheus'],
    since: [3, 0],
    needs: /^(config\.auto-reload=(?!false)|enable-feature=(.*,)?auto-reload-config(,|$))/,
    fileFlags: /^config\.file$/,
    proof: [
      'prometheus/prometheus: docs/command-line/prometheus.md',
      'prometheus/prometheus: config/reload.go',
    ],
  },
  {
    program: 'Prometheus Operator',
    images: ['prometheus-operator', 'prometheus-operator/admission-webhook'],
    since: [0, 39],
    certificateFlags: /^web\.(cert|key)-file$/,
    proof: ['prometheus-operator/prometheus-operator: pkg/server/server.go'],
  },
  {
    program: 'Tempo',
    images: ['grafana/tempo'],
    fileNames: ['overrides.yaml'],
    proof: ['grafana/tempo: docs/sources/tempo/configuration/_index.md', RUNTIME_CONFIG],
  },
  {
    // With `filename` it watches that file alone, which the kubelet replaces.
    program: 'Traefik',
    images: ['traefik'],
    unless: /^providers\.file\.watch=false$/i,
    folderFlags: /^providers\.file\.directory$/i,
    proof: ['traefik/traefik: pkg/provider/file/file.go'],
  },
  {
    program: 'controller-runtime',
    unless: /^client-ca-name=./,
    folders: ['/tmp/k8s-webhook-server/serving-certs', '/tmp/k8s-metrics-server/serving-certs'],
    proof: [CONTROLLER_RUNTIME, 'kubernetes-sigs/controller-runtime: pkg/metrics/server/server.go'],
  },
];
