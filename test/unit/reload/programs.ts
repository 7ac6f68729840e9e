// The programs in the pods of the cluster in memory, with the kubelet that refreshes their one file: the key `a`
// of the ConfigMap `app`. A program refuses a value that starts with `bad`, and turns unready on `sick`.
import { createHash } from 'node:crypto';
import type { PodCalls } from '../../../src/kube/pod-calls.ts';
import { timestamp, type Stored } from '../../model/fields.ts';
import { conditionOf, isActive } from '../../model/pods.ts';
import type { World } from '../../model/scenario.ts';

export class Programs implements PodCalls {
  /** How long the kubelet takes once a pod is annotated. */
  refreshMs = 600;
  hasSha256sum = true;
  /** Each call to a program. */
  readonly called: { pod: string; at: number }[] = [];

  readonly #world: World;
  readonly #pods = new Map<string, { file: string; loaded: string }>();

  constructor(world: World) {
    this.#world = world;
    world.store.listeners.add(({ plural, before, after }) => {
      if (plural !== 'pods' || !after) return;
      const { name, annotations } = after.metadata;
      if (!before) this.#pods.set(name, { file: this.#value(), loaded: this.#value() });
      else if (JSON.stringify(annotations) !== JSON.stringify(before.metadata.annotations))
        setTimeout(() => (this.#pods.get(name)!.file = this.#value()), this.refreshMs);
    });
  }

  /** What the workload's pods serve, sorted. */
  served(workload: string): string[] {
    const pods = this.#world.pods(workload).filter(isActive);
    return pods.map(({ metadata }) => this.#pods.get(metadata.name)!.loaded).sort();
  }

  post: PodCalls['post'] = async ({ name = '' }) =>
    this.#reload(name) ? {} : { failure: { kind: 'status', code: 500 } };

  exec: PodCalls['exec'] = async ({ name = '' }, _container, [program, path]) => {
    if (program === 'reload')
      return { stdout: '', failure: this.#reload(name) ? undefined : { kind: 'exit', code: 1 } };
    if (program !== 'sha256sum' || !this.hasSha256sum) return { stdout: '', failure: { kind: 'not-run' } };
    return { stdout: `${createHash('sha256').update(this.#pods.get(name)!.file).digest('hex')}  ${path}\n` };
  };

  #reload(name: string): boolean {
    const program = this.#pods.get(name)!;
    this.called.push({ pod: name, at: Date.now() });
    if (program.file.startsWith('bad')) return false;
    program.loaded = program.file;
    setTimeout(() => this.#setReady(name, !program.loaded.startsWith('sick')), 1500);
    return true;
  }

  #setReady(name: string, ready: boolean): void {
    const pod = this.#find('pods', name);
    const status = ready ? 'True' : 'False';
    if (!pod || conditionOf(pod, 'Ready')?.status === status) return;
    const conditions = [{ type: 'Ready', status, lastTransitionTime: timestamp() }];
    this.#world.store.put({ ...pod, status: { ...pod.status, conditions } });
  }

  #value(): string {
    return this.#find('configmaps', 'app')?.data.a as string;
  }

  #find(plural: string, name: string): Stored | undefined {
    return this.#world.store.list(plural, this.#world.ns.name).find(({ metadata }) => metadata.name === name);
  }
}
