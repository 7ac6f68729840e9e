import type { ClusterRate } from '../gates/gate.ts';

const MINUTE = 60_000;

type Waiter = Parameters<ClusterRate['turnOf']>[0];

interface Line {
  /** Titles, in the order in which they came. */
  waiters: Set<string>;
  /** When the namespace last had a turn, and which in the count of all turns that was. */
  servedAt: number;
  servedAs: number;
}

/**
 * The restarts that the controller began in the last minute. Each namespace has a line of its own, and the
 * lines take turns, so that a namespace with hundreds of restarts does not hold up one that has a few.
 */
export class RateLimit implements ClusterRate {
  /** 0 is unlimited. */
  readonly perMinute: number;
  readonly #lines = new Map<string, Line>();
  #starts: number[] = [];
  #turns = 0;

  constructor(perMinute: number) {
    this.perMinute = perMinute;
  }

  /** It changes nothing. A workload that is not in line counts as the last in its namespace. */
  turnOf({ namespace, title }: Waiter, now: number): number | undefined {
    if (this.perMinute === 0) return undefined;
    const starts = this.#starts.filter((start) => isWithinMinute(start, now));
    const own = this.#lineOf(namespace);
    const place = [...own.waiters, title].indexOf(title);
    // In each round every line sends one, starting with the line that was served longest ago.
    const lines = [...new Set([...this.#lines.values(), own])].sort((a, b) => a.servedAs - b.servedAs);
    const index = lines.indexOf(own);
    const ahead = lines.reduce(
      (sum, { waiters }, at) => sum + Math.min(waiters.size, place + Number(at < index)),
      0,
    );
    const free = this.perMinute - starts.length;
    if (ahead < free) return undefined;
    // Each waiter gets a time of its own, or all would come back at once.
    const replaces = starts[(ahead % this.perMinute) - free] ?? now - MINUTE;
    return replaces + MINUTE * (1 + Math.floor(ahead / this.perMinute));
  }

  /** Puts the workload in line, where it keeps its place, or takes it out. */
  wait({ namespace, title }: Waiter, waits: boolean): void {
    if (!waits) return void this.#lines.get(namespace)?.waiters.delete(title);
    const line = this.#lineOf(namespace);
    line.waiters.add(title);
    this.#lines.set(namespace, line);
  }

  started({ namespace }: Waiter, now: number): void {
    if (this.perMinute === 0) return;
    this.#starts = [...this.#starts.filter((start) => isWithinMinute(start, now)), now];
    this.#lines.set(namespace, { ...this.#lineOf(namespace), servedAt: now, servedAs: ++this.#turns });
    for (const [name, { waiters, servedAt }] of this.#lines)
      if (waiters.size === 0 && !isWithinMinute(servedAt, now)) this.#lines.delete(name);
  }

  /** The restart that was last counted did not begin after all. */
  cancelled(): void {
    this.#starts.pop();
  }

  #lineOf(namespace: string): Line {
    return this.#lines.get(namespace) ?? { waiters: new Set(), servedAt: 0, servedAs: 0 };
  }
}

/** A time that has not come yet is from before the clock was set back. */
function isWithinMinute(time: number, now: number): boolean {
  return time <= now && now - time < MINUTE;
}
