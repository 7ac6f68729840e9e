import { hasStatus, KubeClient } from '../../kube/client.ts';
import { messageOf } from '../../model/errors.ts';
import { findInstallations, type Installation } from '../installation.ts';
import { checkAccess } from './access.ts';
import { checkCallers } from './callers.ts';
import { checkCaBundle, checkCertificate, checkDigestKey } from './certificate.ts';
import { checkDeployers } from './deployers.ts';
import { checkDryRun } from './dry-run.ts';
import { fail, warn, type Finding, type Verdict } from './finding.ts';
import { checkFreezes } from './freezes.ts';
import { checkHeldWorkloads } from './held-workloads.ts';
import { checkInstallation } from './installation.ts';
import { checkLease } from './lease.ts';
import { checkNamespaces } from './namespaces.ts';
import { checkNotifications } from './notifications.ts';
import { checkOtherReloaders } from './other-reloaders.ts';
import { checkSkippedJobs } from './skipped-jobs.ts';
import { checkWaitingChanges } from './waiting-changes.ts';

type Check = (installation: Installation) => Promise<Verdict[]>;

/** Causes come before their effects, so the first failure is the one to fix. */
const CHECKS: Record<string, Check> = {
  installation: checkInstallation,
  rbac: checkAccess,
  certificate: checkCertificate,
  'ca-bundle': checkCaBundle,
  'digest-key': checkDigestKey,
  callers: checkCallers,
  lease: checkLease,
  namespaces: checkNamespaces,
  'dry-run': checkDryRun,
  deployers: checkDeployers,
  freezes: checkFreezes,
  notifications: checkNotifications,
  'held-workloads': checkHeldWorkloads,
  'waiting-changes': checkWaitingChanges,
  'skipped-jobs': checkSkippedJobs,
  'other-reloaders': checkOtherReloaders,
};

/** Checks an installation end to end. It stores nothing: its only writes are a dry run and access reviews. */
export async function examineCluster(client: KubeClient, namespace?: string): Promise<Finding[]> {
  const installations = await findInstallations(client, namespace);
  const findings = (await Promise.all(installations.map(examine))).flat();
  if (installations.length === 0) {
    const missing = fail(
      'Evenkeel is not installed: no MutatingWebhookConfiguration points at it',
      'helm upgrade --install evenkeel charts/evenkeel -n evenkeel-system --create-namespace --set image.repository=REGISTRY/evenkeel',
    );
    findings.push({ check: 'installation', ...missing });
  }
  return findings;
}

async function examine(installation: Installation): Promise<Finding[]> {
  const run = async ([check, examineOne]: [string, Check]): Promise<Finding[]> => {
    const verdicts = await examineOne(installation).catch((error: unknown) => [unanswered(error)]);
    return verdicts.map((verdict) => ({ check, ...verdict }));
  };
  return (await Promise.all(Object.entries(CHECKS).map(run))).flat();
}

/** What the caller may not read says nothing about the installation. */
function unanswered(error: unknown): Verdict {
  const message = `not checked: ${messageOf(error)}`;
  return hasStatus(error, 403)
    ? warn(message, 'run this as a user who has that access')
    : fail(message, 'run this again once the API server answers');
}
