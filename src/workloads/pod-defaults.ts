// The API server fills in defaults and drops empty values, so two templates can differ in text and still be
// the same to it. Where nothing has filled them in, this takes out what is known not to count.
import type { PodTemplate } from '../model/objects.ts';

type Fields = Record<string, unknown>;

const CONTAINER = {
  terminationMessagePath: '/dev/termination-log',
  terminationMessagePolicy: 'File',
  stdin: false,
  stdinOnce: false,
  tty: false,
};
const PROBE = {
  initialDelaySeconds: 0,
  timeoutSeconds: 1,
  periodSeconds: 10,
  successThreshold: 1,
  failureThreshold: 3,
};
const FILES = { defaultMode: 0o644 };

/** By the name of the field that holds them. */
const DEFAULTS = new Map<string, Fields>(
  Object.entries({
    spec: {
      dnsPolicy: 'ClusterFirst',
      restartPolicy: 'Always',
      schedulerName: 'default-scheduler',
      terminationGracePeriodSeconds: 30,
      hostNetwork: false,
      hostPID: false,
      hostIPC: false,
    },
    containers: CONTAINER,
    initContainers: CONTAINER,
    livenessProbe: PROBE,
    readinessProbe: PROBE,
    startupProbe: PROBE,
    httpGet: { path: '/', scheme: 'HTTP' },
    ports: { protocol: 'TCP', hostPort: 0 },
    fieldRef: { apiVersion: 'v1' },
    // A controller that is written in Go adds this when it writes its own object back.
    resourceFieldRef: { divisor: '0' },
    volumeMounts: { readOnly: false },
    persistentVolumeClaim: { readOnly: false },
    serviceAccountToken: { expirationSeconds: 3600 },
    configMap: FILES,
    secret: FILES,
    projected: FILES,
    downwardAPI: FILES,
  }),
);

/** Elsewhere an empty map is stored, and differs from none: a container's `securityContext: {}` does. */
const SAME_IF_EMPTY =
  /\.(?:metadata|labels|annotations|nodeSelector|matchLabels|resources|limits|requests)$|^spec\.securityContext$/;
const USER_KEYS = new Set(['labels', 'annotations', 'nodeSelector', 'matchLabels', 'volumeAttributes']);
const QUANTITY = /^([-+]?[\d.]+(?:[eE][-+]?\d+)?)(?:([KMGTPE])i|([numkMGTPE]))?$/;

export function withoutDefaults(template: PodTemplate): PodTemplate {
  const { serviceAccount, ...spec } = template.spec;
  const named = { ...spec, serviceAccountName: spec.serviceAccountName || serviceAccount };
  const { metadata, spec: rest } = reduced({ ...template, spec: named }, 'template') as PodTemplate;
  return { ...(metadata && { metadata }), spec: { ...rest, containers: rest.containers ?? [] } };
}

function reduced(value: unknown, holder: string): unknown {
  if (Array.isArray(value)) return value.map((item) => reduced(item, holder));
  if (!isFields(value) || USER_KEYS.has(holder)) return value;
  const defaults: Fields = { ...DEFAULTS.get(holder), imagePullPolicy: pullPolicyFor(value.image) };
  const entries = Object.entries(value).map(([name, field]): [string, unknown] => {
    const isQuantity = holder === 'limits' || holder === 'requests' || name === 'sizeLimit';
    return [name, isQuantity ? amount(field) : reduced(field, name)];
  });
  return Object.fromEntries(
    entries.filter(([name, field]) => field !== defaults[name] && !isEmpty(field, `${holder}.${name}`)),
  );
}

function isEmpty(value: unknown, path: string): boolean {
  if (isFields(value)) return Object.keys(value).length === 0 && SAME_IF_EMPTY.test(path);
  return (
    value === '' || value === undefined || value === null || (Array.isArray(value) && value.length === 0)
  );
}

function pullPolicyFor(image: unknown): string {
  const [reference = '', digest] = typeof image === 'string' ? image.split('@') : [];
  const tag = /:([^/:]+)$/.exec(reference)?.[1] ?? (digest ? '' : 'latest');
  return tag === 'latest' ? 'Always' : 'IfNotPresent';
}

/** `1`, `"1"` and `1000m` are one amount. */
function amount(quantity: unknown): unknown {
  const [, number, binary, decimal] = QUANTITY.exec(String(quantity)) ?? [];
  if (number === undefined) return quantity;
  const scale = binary
    ? 1024 ** ('KMGTPE'.indexOf(binary) + 1)
    : 1000 ** ('num kMGTPE'.indexOf(decimal ?? ' ') - 3);
  return (Number(number) * scale).toPrecision(15);
}

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
