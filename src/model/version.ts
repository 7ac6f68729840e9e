// Which release this is, and how the replica that leads tells the command line.
import manifest from '../../package.json' with { type: 'json' };
import { PREFIX } from './names.ts';
import type { Strings } from './objects.ts';

export const VERSION = manifest.version;

/** On the Lease. It names the holder too, since an older release leaves it in place when it takes over. */
const HOLDER_VERSION = `${PREFIX}holder-version`;

export function versionAnnotation(holder: string): Strings {
  return { [HOLDER_VERSION]: `${holder} ${VERSION}` };
}

export function versionOfHolder(holder: string | undefined, annotations: Strings = {}): string | undefined {
  const [writer, version] = annotations[HOLDER_VERSION]?.split(' ') ?? [];
  return writer === holder ? version : undefined;
}
