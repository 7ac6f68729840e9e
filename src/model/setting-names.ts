// Which name somebody meant. Whoever writes `evenkeel.dev/ignroe` must not get the restart that they refused.

/** Also `evenkeel.io/`, `evenkeel/` and `evenkel.dev/`. */
const LIKE_OUR_PREFIX = /^even-?k[a-z]*(?:\.[a-z]+)?\/(.{1,63})$/i;

const bare = (name: string): string => name.toLowerCase().replace(/[-_.]/g, '');

/** The one among `names`, which have no prefix, that this label or annotation is a slip for. */
export function meantBy(annotation: string, names: string[]): string | undefined {
  const [, typed] = LIKE_OUR_PREFIX.exec(annotation) ?? [];
  if (typed === undefined) return undefined;
  const within = (edits: number) => (name: string) =>
    isWithin(bare(typed), bare(name), Math.min(edits, name.length > 5 ? 2 : 1));
  return (
    names.find(within(0)) ??
    names.find(within(1)) ??
    names.find(within(2)) ??
    names.find((name) => name.endsWith(`-${bare(typed)}`))
  );
}

/** An edit adds, drops or replaces a letter, or swaps two. */
function isWithin(a: string, b: string, edits: number): boolean {
  if (a === b) return true;
  if (a[0] === b[0]) return isWithin(a.slice(1), b.slice(1), edits);
  if (edits === 0) return false;
  const without = (ofA: number, ofB: number): boolean => isWithin(a.slice(ofA), b.slice(ofB), edits - 1);
  return without(1, 1) || without(1, 0) || without(0, 1) || (a[0] === b[1] && a[1] === b[0] && without(2, 2));
}
