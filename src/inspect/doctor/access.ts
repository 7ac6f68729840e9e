// Asks the API server whether Evenkeel's service account may do all that it needs to.
import pLimit from 'p-limit';
import access from '../../../charts/evenkeel/files/access.json' with { type: 'json' };
import { listed } from '../../model/messages.ts';
import { podOf, serveFlagsOf, type Installation, type ServeFlags } from '../installation.ts';
import { fail, ok, UPGRADE_AGAIN, type Verdict } from './finding.ts';

export interface Access {
  verb: string;
  group: string;
  resource: string;
  namespace?: string;
  name?: string;
}

/** One rule of the chart's roles. */
interface Rule {
  /** The chart value that turns it off. */
  when?: string;
  group: string;
  resources: string[];
  names?: string[];
  verbs: string[];
}

/** A rule whose switch does not show in the flags is left to the check that knows what is lost without it. */
export function neededAccess(home: string, name: string, flags: ServeFlags): Access[] {
  const served = flags.namespaces.length > 0 ? flags.namespaces : [undefined];
  const on: Record<string, boolean> = {
    readSecrets: flags.readsSecrets,
    readNodes: flags.readsNodes,
    selfMade: flags.selfMade,
    reloadPods: flags.defaults.reloadPods ?? false,
    pinConfig: flags.defaults.pinConfig ?? false,
    pinSecrets: flags.defaults.pinConfig === true && flags.readsSecrets,
    runCronJobs: flags.defaults.runCronJobs ?? false,
  };
  const custom = (flags.defaults.workloadKinds ?? []).map(({ group, resource }) => ({
    group,
    resources: [resource],
    verbs: ['get', 'list', 'watch', 'patch'],
  }));
  const lists: Record<string, (string | undefined)[]> = {
    $namespaces: served,
    $workloadKinds: custom.map(({ group, resources }) => `${resources[0]}.${group}`),
  };
  const namesOf = ({ names }: Rule): (string | undefined)[] =>
    names?.flatMap((each) => lists[each] ?? each.replace('$name', name).replace('$home', home)) ?? [
      undefined,
    ];
  const granted = (rules: Rule[], namespace?: string): Access[] =>
    rules
      .filter(({ when }) => when === undefined || on[when])
      .flatMap((rule) => rule.resources.map((resource) => ({ rule, resource })))
      .flatMap(({ rule, resource }) =>
        namesOf(rule).flatMap((named) =>
          rule.verbs.map((verb) => ({ verb, group: rule.group, resource, namespace, name: named })),
        ),
      );
  return [
    ...granted(access.cluster),
    ...served.flatMap((namespace) => granted([...access.served, ...custom], namespace)),
    ...granted(access.home, home),
  ];
}

async function accountOf(installation: Installation): Promise<string> {
  const name = (await podOf(installation))?.serviceAccountName ?? 'default';
  return `system:serviceaccount:${installation.namespace}:${name}`;
}

/** Whether Evenkeel's service account may do this. */
export async function isAllowed(installation: Installation, wanted: Access): Promise<boolean> {
  const { client, namespace: home } = installation;
  const groups = ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${home}`];
  const [resource, subresource] = wanted.resource.split('/');
  const spec = {
    user: await accountOf(installation),
    groups,
    resourceAttributes: { ...wanted, resource, subresource },
  };
  const { body } = await client.request<{ status: { allowed: boolean } }>(
    'POST',
    '/apis/authorization.k8s.io/v1/subjectaccessreviews',
    { body: { spec } },
  );
  return body.status.allowed;
}

export async function checkAccess(installation: Installation): Promise<Verdict[]> {
  const pod = await podOf(installation);
  if (!pod) return [];
  const user = await accountOf(installation);
  const needed = neededAccess(installation.namespace, installation.name, serveFlagsOf(pod));
  const denied = await pLimit(8).map(needed, async (wanted) => {
    const { verb, resource, name, namespace } = wanted;
    const what = `${verb} ${resource}${name ? `/${name}` : ''}${namespace ? ` in ${namespace}` : ''}`;
    return (await isAllowed(installation, wanted)) ? [] : [what];
  });
  const missing = denied.flat();
  return missing.length === 0
    ? [ok(`${user} has the access that it needs`)]
    : [
        fail(
          `${user} may not ${listed(missing, 8)}`,
          `${UPGRADE_AGAIN}, or with rbac.create=false grant these`,
        ),
      ];
}
