// A webhook with nothing but Node's own HTTPS, for Evenkeel to be compared with.
// Arguments: port, certificate file, key file, and the API server's URL, CA file and token file.
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, createServer, get } from 'node:https';
import { json, text } from 'node:stream/consumers';

interface Request<T> {
  uid: string;
  namespace: string;
  object: T;
}

const [port, certFile = '', keyFile = '', server, caFile = '', tokenFile = ''] = process.argv.slice(2);
const agent = new Agent({ keepAlive: true, ca: readFileSync(caFile) });
const headers = { authorization: `Bearer ${readFileSync(tokenFile, 'utf8')}` };

export async function read(path: string): Promise<string> {
  const response = await new Promise<IncomingMessage>((resolve, reject) =>
    get(`${server}${path}`, { agent, headers }, resolve).on('error', reject),
  );
  if (response.statusCode !== 200) throw new Error(`${path} answered ${response.statusCode}`);
  return text(response);
}

/** `patchFor` gives the operations of a JSON Patch. */
export function serve<T>(patchFor: (request: Request<T>) => Promise<object[]>): void {
  const answerTo = async ({ request }: { request: Request<T> }): Promise<string> => {
    const patch = btoa(JSON.stringify(await patchFor(request)));
    const response = { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch };
    return JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response });
  };
  createServer(
    { cert: readFileSync(certFile), key: readFileSync(keyFile), keepAliveTimeout: 120_000 },
    (request, response) =>
      void json(request)
        .then((review) => answerTo(review as { request: Request<T> }))
        .then((answer) => response.setHeader('content-type', 'application/json').end(answer)),
  ).listen(Number(port), '127.0.0.1');
}
