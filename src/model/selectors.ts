import type { V1LabelSelector, V1LabelSelectorRequirement } from '@kubernetes/client-node';
import type { Strings } from './objects.ts';

export type Requirement = V1LabelSelectorRequirement;

export function requirementsOf(selector: V1LabelSelector | undefined): Requirement[] {
  const exact = Object.entries(selector?.matchLabels ?? {});
  return [
    ...exact.map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    ...(selector?.matchExpressions ?? []),
  ];
}

/** The operators of label selectors, and the two more that node selectors have. */
export function satisfies(labels: Strings, { key, operator, values = [] }: Requirement): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  const [have, bound] = [value, values[0]].map((text) =>
    /^[+-]?\d+$/.test(text ?? '') ? Number(text) : NaN,
  );
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return Number(have) > Number(bound);
    case 'Lt':
      return Number(have) < Number(bound);
    default:
      return false;
  }
}

export function selects(selector: V1LabelSelector | undefined, labels: Strings = {}): boolean {
  return requirementsOf(selector).every((requirement) => satisfies(labels, requirement));
}

/** The selector as a query parameter. */
export function selectorText(selector: V1LabelSelector | undefined): string {
  const text = ({ key, operator, values = [] }: Requirement): string => {
    if (operator === 'Exists') return key;
    return operator === 'DoesNotExist' ? `!${key}` : `${key} ${operator.toLowerCase()} (${values.join(',')})`;
  };
  return requirementsOf(selector).map(text).join(',');
}
