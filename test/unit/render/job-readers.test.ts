import { expect, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { deployment, job } from '../../support/builders.ts';
import { render } from '../yaml/samples.ts';

const rbac = (kind, more) => ({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind,
  metadata: { name: 'wait' },
  ...more,
});
const role = (rule, kind = 'Role') =>
  rbac(kind, { rules: [{ apiGroups: ['batch'], resources: ['jobs'], verbs: ['get'], ...rule }] });
const binding = (roleRef = {}, subject = {}) =>
  rbac('RoleBinding', {
    roleRef: { kind: 'Role', name: 'wait', ...roleRef },
    subjects: [{ kind: 'ServiceAccount', name: 'web', namespace: 'shop', ...subject }],
  });
const web = deployment('web', {
  pod: {
    serviceAccountName: 'web',
    initContainers: [{ name: 'wait', image: 'wait:1', command: ['/wait.sh'] }],
  },
});
const hook = job('migrate', { annotations: { 'helm.sh/hook': 'pre-install' } });

test.for([
  ['may read Jobs', [role({}), binding()], undefined],
  [
    'may read anything',
    [role({ apiGroups: ['*'], resources: ['*'] }, 'ClusterRole'), binding({ kind: 'ClusterRole' })],
    undefined,
  ],
  [
    'is in a group that may',
    [role({}), binding({}, { kind: 'Group', name: 'system:serviceaccounts:shop' })],
    undefined,
  ],
  ['has a role from outside the stream', [binding({ kind: 'ClusterRole', name: 'view' })], undefined],
  ['may only review tokens', [binding({ kind: 'ClusterRole', name: 'system:auth-delegator' })], 86_400],
  ['may only read pods', [role({ resources: ['pods'] }), binding()], 86_400],
  ['has a role with no rules', [rbac('Role', { rules: null }), binding()], 86_400],
  ['is not the one that may', [role({}), binding({}, { name: 'other' })], 86_400],
])("the TTL of a rendered hook, where an init container's account %s", async ([, objects, ttl]) => {
  const { text } = await render([...objects, web, hook].map((object) => stringify(object)).join('---\n'));
  expect(parseAllDocuments(text).at(-1).toJS().spec.ttlSecondsAfterFinished).toBe(ttl);
});
