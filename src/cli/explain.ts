import { explainWorkload } from '../inspect/explain.ts';
import { openNamespace } from '../inspect/live-namespace.ts';
import { readerOf } from '../inspect/status/readers.ts';
import type { ConnectOptions } from './connect.ts';
import { explanationText, readersText } from './explanation-text.ts';
import { findTarget } from './find-target.ts';
import { printData, type OutputOptions } from './output.ts';
import { select, sourceIn } from './selection.ts';
import { oneTarget } from './target.ts';
import { warn } from './terminal.ts';

export interface ExplainOptions extends ConnectOptions, OutputOptions {
  allSettings?: boolean;
}

export async function explain(words: string[], options: ExplainOptions): Promise<void> {
  const target = oneTarget(words);
  const source = sourceIn(target);
  if (source) return explainSource(source, options);
  const { client, namespace, kind, stored } = await findTarget(target, options);
  const place = await openNamespace(client, namespace);
  const explanation = await explainWorkload(place, kind, stored);
  if (place.serving.unread) warn(place.serving.unread);
  if (options.output === 'text') console.log(explanationText(explanation, options.allSettings));
  else printData(explanation, options.output);
}

async function explainSource(source: string, options: ExplainOptions): Promise<void> {
  const selection = await select([source], options);
  const { chosen, warnings } = await selection.assess();
  const readers = chosen.map((workload) => readerOf(workload, source));
  warnings.forEach(warn);
  if (options.output === 'text') console.log(readersText(`${source} in ${selection.where}`, readers));
  else printData({ source, readers }, options.output);
}
