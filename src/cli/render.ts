import { readFile } from 'node:fs/promises';
import { failure, readInput } from '../yaml/input.ts';
import { renderStream } from '../render/render-stream.ts';
import { readStream } from '../yaml/stream.ts';
import { digestKey, type DigestKey } from '../model/digest.ts';
import { installationSettings, type SettingFlags } from '../model/settings.ts';
import { kindsOf } from '../workloads/index.ts';
import { warn } from './terminal.ts';

export interface RenderOptions extends SettingFlags {
  namespace?: string;
  keyFile?: string;
  dropChartChecksums?: boolean;
}

const MIN_KEY_BYTES = 16;

export async function render(paths: string[], options: RenderOptions): Promise<void> {
  const { namespace, keyFile, dropChartChecksums } = options;
  if (dropChartChecksums && keyFile === undefined) {
    throw new Error('--drop-chart-checksums needs --key-file, or a changed Secret would restart nothing');
  }
  if (paths.length === 0 && process.stdin.isTTY) throw new Error('name a file, or pipe manifests in');
  const installation = installationSettings(options);
  const secret = keyFile === undefined ? undefined : await readKey(keyFile);
  const files = await readInput(paths.length > 0 ? paths : ['-'], () => process.stdin);
  const stream = readStream(files, kindsOf(installation));
  const { text, warnings } = await renderStream(stream, {
    installation,
    namespace,
    key: secret?.key,
    dropChartChecksums,
  });
  if (secret?.weak) warn(`${keyFile}: a key of under ${MIN_KEY_BYTES} bytes can be guessed`);
  for (const warning of new Set(warnings)) warn(warning);
  process.stdout.write(text);
}

async function readKey(file: string): Promise<{ key: DigestKey; weak: boolean }> {
  // Editors and secret stores add a byte-order mark or line breaks, and another key restarts every pod.
  const text = await readFile(file, 'latin1').catch(failure(file));
  const bytes = Buffer.from(text.replace(/^\xef\xbb\xbf/, '').trim(), 'latin1');
  if (bytes.length === 0)
    throw new Error(`${file}: the key file is empty; fill it with: openssl rand -hex 32`);
  return { key: digestKey(bytes), weak: bytes.length < MIN_KEY_BYTES };
}
