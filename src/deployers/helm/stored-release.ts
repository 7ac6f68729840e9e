// A revision as Helm stores it: JSON, gzipped, in base64. It holds the user's values and the release's Secrets.
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import * as z from 'zod/mini';
import type { ConfigObject } from '../../model/objects.ts';

/** Anybody who can write a Secret can write one that unpacks to gigabytes. */
export const MAX_UNPACKED_BYTES = 16 * 1024 * 1024;

const text = z.nullish(z.string());
const schema = z.object({
  namespace: text,
  info: z.nullish(
    z.object({ description: text, last_deployed: text, rollback_revision: z.nullish(z.number()) }),
  ),
  chart: z.nullish(z.object({ metadata: z.nullish(z.object({ version: text })) })),
  config: z.optional(z.unknown()),
  manifest: text,
  hooks: z.nullish(z.array(z.object({ manifest: text }))),
});

export interface StoredRelease {
  /** Of the objects that state none. */
  namespace: string;
  chartVersion?: string;
  /** What the user passed in. */
  values: unknown;
  /** The release's own objects, then each hook. */
  manifests: string[];
  /** For a rollback: the revision that it returned to. */
  rollbackTo?: number;
  deployedAt?: number;
}

/** `inSecret` is false for Helm's ConfigMap driver. Throws with the cause, which never quotes the content. */
export async function unpackRelease({ data }: ConfigObject, inSecret = true): Promise<StoredRelease> {
  const encoded = inSecret ? Buffer.from(data?.release ?? '', 'base64').toString() : (data?.release ?? '');
  try {
    const json = await promisify(gunzip)(Buffer.from(encoded, 'base64'), {
      maxOutputLength: MAX_UNPACKED_BYTES,
    });
    return parseRelease(json.toString());
  } catch (error) {
    const tooLarge = (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE';
    throw new Error(
      tooLarge ? `it unpacks to more than ${MAX_UNPACKED_BYTES / 2 ** 20} MB` : 'it holds no Helm release',
    );
  }
}

/** Helm prints the same JSON under `-o json`. What this throws may quote the content. */
export function parseRelease(json: string): StoredRelease {
  const { namespace, info, chart, config, manifest, hooks } = schema.parse(JSON.parse(json));
  return {
    namespace: namespace ?? '',
    chartVersion: chart?.metadata?.version ?? undefined,
    values: config ?? {},
    manifests: [manifest ?? '', ...(hooks ?? []).map((hook) => hook.manifest ?? '')],
    // Helm up to 4.2 says so only in the description, which later ones let the user choose.
    rollbackTo:
      info?.rollback_revision || Number(/^Rollback to (\d+)/.exec(info?.description ?? '')?.[1]) || undefined,
    deployedAt: Date.parse(info?.last_deployed ?? '') || undefined,
  };
}
