// The labels and annotations that Evenkeel reads and writes. They are a public interface.
export const PREFIX = 'evenkeel.dev/';

/** Namespace label: opts the namespace in. */
export const ENABLED = 'evenkeel.dev/enabled';
/** Pod-template annotation: moves when consumed config changes. */
export const STAMP = 'evenkeel.dev/checksum';
/** Pod-template annotation: what `render` writes in place of the stamp. */
export const RENDERED_STAMP = 'evenkeel.dev/rendered-checksum';
/** Workload annotation: see state.ts. */
export const STATE = 'evenkeel.dev/state';
/** Pod label: the only pods that the API server sends to the webhook. */
export const REDUNDANT_PULL = 'evenkeel.dev/redundant-pull';
/** Node selector that no node has. */
export const PARKED = 'evenkeel.dev/parked';
/** Annotation on a SecretProviderClassPodStatus: the pod's uid, and the versions that it first had. */
export const FIRST_VERSIONS = 'evenkeel.dev/first-versions';
/** Pod annotation: how far the pod's reload has come. Writing it also makes the kubelet refresh the pod's files. */
export const RELOADED = 'evenkeel.dev/reloaded';
/** ConfigMap label on a record; its value is the workload's kind. */
export const RECORD = 'evenkeel.dev/record';

/** Evenkeel's field manager. See model/errands.ts for those of its empty PATCHes. */
export const FIELD_MANAGER = 'evenkeel';
/** The webhook's answer to each of those PATCHes. */
export const ACKNOWLEDGED = 'evenkeel: acknowledged';
/** Pod annotation: `SOURCE=COPY` for each source that the pod reads a copy of, with commas between. */
export const PINNED = `${PREFIX}pinned`;
