// Says who gets an answer from the webhook. It never prints the path.
import { isPublic, pathIn } from '../../certs/webhook-path.ts';
import { podOf, serveFlagsOf, type Installation } from '../installation.ts';
import { ok, readLogs, warn, type Verdict } from './finding.ts';

const EXPOSED =
  'any pod can call the webhook, and learn the names of the keys of Secrets in opted-in namespaces';

export async function checkCallers(installation: Installation): Promise<Verdict[]> {
  const { name, namespace, webhooks } = installation;
  if (!webhooks.map(pathIn).some(isPublic)) return [ok('the webhook answers only on its secret path')];
  const { selfMade, checksClients } = serveFlagsOf(await podOf(installation));
  if (checksClients) return [ok('the webhook answers only callers that have a client certificate')];
  const fix = selfMade
    ? `Evenkeel moves to a secret path once all its pods run 0.2.0 or later. Run: kubectl -n ${namespace} rollout status deployment/${name}. If that has ended, run: ${readLogs(installation)}`
    : `Evenkeel may not write its webhook configuration in this certificate mode, so give it a secret path: run helm upgrade on Evenkeel's release with --reuse-values --set webhook.path=/$(openssl rand -hex 16)`;
  return [warn(EXPOSED, fix)];
}
