// Reviews that go straight to the webhook, with no API server between.
import { job, type Cluster, type Installation } from '../test/support/index.ts';
import type { Target } from './load.ts';

export async function webhookOf(evenkeel: Installation): Promise<Target> {
  return { ...evenkeel.service, ...(await evenkeel.tls()) };
}

/** A Job as the API server fills it in, with as many variables as bring the review to that size. */
export async function reviewOfAJob(cluster: Cluster, bytes: number): Promise<string> {
  const [plain, optedIn] = [await cluster.namespace({ optIn: false }), await cluster.namespace()];
  const reviewWith = async (variables: number): Promise<string> => {
    const env = Array.from({ length: variables }, (_, index) => ({
      name: `SETTING_${String(index).padStart(5, '0')}`,
      value: 'some value',
    }));
    const { object } = await plain.api.create(
      job('report', { annotations: { team: 'data' }, container: { env } }),
      { dryRun: 'All' },
    );
    const request = {
      uid: '705ab4f5-6393-11e8-b7cc-42010a800002',
      kind: { group: 'batch', version: 'v1', kind: 'Job' },
      operation: 'CREATE',
      namespace: optedIn.name,
      name: 'report',
      userInfo: { username: 'admin' },
      object,
    };
    return JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
  };
  const [one, two] = [(await reviewWith(1)).length, (await reviewWith(2)).length];
  return reviewWith(1 + Math.ceil((bytes - one) / (two - one)));
}
