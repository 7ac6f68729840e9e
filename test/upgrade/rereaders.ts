// Programs that read a mounted file again by themselves. 0.1.0 restarted the first for a change to that file, and
// did not follow the file of the second. Today both files are followed, and neither restarts a pod.
import { configMap, deployment, type Manifest } from '../support/index.ts';

export function rereaders(): Manifest[] {
  const volumeMounts = [{ name: 'routes', mountPath: '/routes' }];
  const volumes = [{ name: 'routes', configMap: { name: 'routes' } }];
  const app = { name: 'app', image: 'example.com/app:1', envFrom: [{ configMapRef: { name: 'env' } }] };
  const sidecar = { name: 'reloader', image: 'example.com/configmap-reload:1' };
  return [
    configMap('routes', { value: 'v0' }),
    configMap('env', { value: 'v0' }),
    deployment('catalogued', {
      image: 'traefik:v3.1',
      configMaps: ['env'],
      container: { args: ['--providers.file.directory=/routes'], volumeMounts },
      pod: { volumes },
    }),
    deployment('with-sidecar', {
      pod: { volumes, containers: [app, sidecar].map((container) => ({ ...container, volumeMounts })) },
    }),
  ];
}
