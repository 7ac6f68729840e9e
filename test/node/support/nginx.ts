// nginx on the real node, with its config and its certificate in volumes, and a client of it.
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { connect, type TLSSocket } from 'node:tls';
import type { V1Pod } from '@kubernetes/client-node';
import { configMap, deployment, secret, type WorkloadOptions } from '../../support/builders.ts';
import type { Manifest } from '../../support/kinds.ts';
import { selfSigned } from '../../support/local-tls.ts';
import { imageOf } from './real-node.ts';

/** It answers `value`. `directive` is for a config that nginx refuses. */
export function nginxConfig(name: string, value: string, directive = 'return'): Manifest {
  const tls = 'listen 8443 ssl; ssl_certificate /tls/tls.crt; ssl_certificate_key /tls/tls.key;';
  const server = `server { ${tls} location / { ${directive} 200 "${value}"; } }`;
  return configMap(name, {
    'nginx.conf': `events {} http { access_log off; client_header_timeout 5m; ${server} }`,
  });
}

export function certificate(commonName: string): Manifest {
  const { cert, key } = selfSigned(commonName);
  return secret('tls', { 'tls.crt': cert, 'tls.key': key });
}

/** It mounts the ConfigMap of its own name, and the Secret `tls`. */
export function nginx(name: string, options: WorkloadOptions = {}): Manifest {
  const volumes = [
    { name: 'config', configMap: { name } },
    { name: 'tls', secret: { secretName: 'tls' } },
  ];
  const container = {
    volumeMounts: [
      { name: 'config', mountPath: '/etc/nginx' },
      { name: 'tls', mountPath: '/tls' },
    ],
    readinessProbe: { tcpSocket: { port: 8443 }, periodSeconds: 1, timeoutSeconds: 10 },
    ...options.container,
  };
  const pod = { volumes, terminationGracePeriodSeconds: 1 };
  return deployment(name, { image: imageOf('nginx:1'), ...options, container, pod });
}

/** A connection with a request that has begun. `finish` ends the request, and gives the body. */
export async function openRequest({
  status,
}: V1Pod): Promise<{ commonName: unknown; finish(): Promise<string> }> {
  if (!status?.podIP) throw new Error('the pod has no address yet');
  // Which certificate it gets is the question, so it trusts any.
  const socket: TLSSocket = connect({ host: status.podIP, port: 8443, rejectUnauthorized: false });
  socket.setTimeout(2000, () => socket.destroy(new Error('no answer')));
  await once(socket, 'secureConnect');
  socket.setTimeout(0);
  socket.write('GET / HTTP/1.0\r\n');
  const answer = text(socket);
  answer.catch(() => {});
  return {
    commonName: socket.getPeerCertificate().subject.CN,
    async finish() {
      socket.write('\r\n');
      return (await answer).split('\r\n\r\n')[1] ?? '';
    },
  };
}

export async function servedBy(pod: V1Pod): Promise<{ commonName: unknown; body: string }> {
  const request = await openRequest(pod);
  return { commonName: request.commonName, body: await request.finish() };
}
