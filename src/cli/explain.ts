import { explainWorkload } from '../inspect/explain.ts';
import { openNamespace } from '../inspect/live-namespace.ts';
import { readerOf } from '../inspect/status/readers.ts';
import type { ConnectOptions } from './connect.ts';
import { explanationText, readersText } from './explanation-text.ts';
import { findTarget } from './find-target.ts';
import { select, sourceIn } from './selection.ts';
import { printJson, warn } from './terminal.ts';

export interface ExplainOptions extends ConnectOptions {
  output: 'text' | 'json';
}

export async function explain(target: string, options: ExplainOptions): Promise<void> {
  const source = sourceIn(target);
  if (source) return explainSource(source, options);
  const { client, namespace, kind, stored } = await findTarget(target, options);
  const place = await openNamespace(client, namespace);
  const explanation = await explainWorkload(place, kind, stored);
  if (place.serving.unread) warn(place.serving.unread);
  if (options.output === 'json') printJson(explanation);
  else console.log(explanationText(explanation));
}

async function explainSource(source: string, options: ExplainOptions): Promise<void> {
  const selection = await select([source], options);
  const { chosen, warnings } = await selection.assess();
  const readers = chosen.map((workload) => readerOf(workload, source));
  warnings.forEach(warn);
  if (options.output === 'json') printJson({ source, readers });
  else console.log(readersText(`${source} in ${selection.scope}`, readers));
}
