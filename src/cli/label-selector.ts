// kubectl's -l. It is matched here, since a workload is assessed together with its neighbours.
import type { Requirement } from '../model/selectors.ts';

const NAME = String.raw`[a-z\d](?:[\w.-]*[a-z\d])?`;
const KEY = `(?:${NAME}/)?${NAME}`;
const VALUE = String.raw`\s*(?:${NAME}\s*)?`;
const TERM = new RegExp(
  String.raw`^(?:!\s*(?<absent>${KEY})|(?<key>${KEY})(?:\s*(?<sign>==?|!=|<|>)(?<one>${VALUE})|\s+(?<set>in|notin)\s*\((?<many>${VALUE}(?:,${VALUE})*)\))?)$`,
  'i',
);
const OPERATORS: Record<string, string | undefined> = {
  '': 'Exists',
  '=': 'In',
  '==': 'In',
  in: 'In',
  '!=': 'NotIn',
  notin: 'NotIn',
  '>': 'Gt',
  '<': 'Lt',
};

/** Undefined for text that is no selector. An empty one selects everything. */
export function parseSelector(text: string): Requirement[] | undefined {
  if (text.trim() === '') return [];
  // A comma within brackets belongs to a set.
  const requirements = text.split(/,(?![^(]*\))/).map((term) => requirementIn(term.trim()));
  return requirements.every((each) => each !== undefined) ? requirements : undefined;
}

function requirementIn(term: string): Requirement | undefined {
  const { absent, key, sign, set, one, many } = TERM.exec(term)?.groups ?? {};
  if (absent) return { key: absent, operator: 'DoesNotExist' };
  const operator = OPERATORS[sign ?? set ?? ''];
  const values = (one ?? many)?.split(',').map((value) => value.trim());
  return key && operator ? { key, operator, values } : undefined;
}
