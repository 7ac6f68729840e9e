import { X509Certificate } from 'node:crypto';
import type { ConfigObject } from './objects.ts';

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/;
const MAX_CERTIFICATES = 20;

/**
 * When the first of a Secret's certificates expires, in milliseconds. Only the first in each value counts,
 * since a chain starts with its own certificate. A CA does not count: bundles keep CAs that have expired.
 */
export function certificateExpiry(
  secret: ConfigObject,
  isFollowed: (key: string) => boolean = () => true,
): number | undefined {
  const expiries = Object.entries(secret.data ?? {})
    .filter(([key]) => isFollowed(key))
    .flatMap(([key, value]) => {
      const pem = PEM_CERTIFICATE.exec(Buffer.from(value, 'base64').toString('latin1'))?.[0];
      return pem ? [{ key, pem }] : [];
    })
    .slice(0, MAX_CERTIFICATES)
    .flatMap(({ key, pem }) => {
      try {
        const { ca, validToDate } = new X509Certificate(pem);
        // `openssl req -x509` marks a server's own certificate as a CA.
        return ca && key !== 'tls.crt' ? [] : [validToDate.getTime()];
      } catch {
        return [];
      }
    });
  return expiries.length > 0 ? Math.min(...expiries) : undefined;
}

const KEY_STORE = /\.(?:jks|p12|pfx)$/i;

/** The keys that are key stores, or that hold nothing but PEM in a Secret with a certificate. A password beside them is not one. */
export function certificateKeys({ data = {} }: ConfigObject): string[] {
  const texts = Object.entries(data).map(
    ([key, value]) => [key, Buffer.from(value, 'base64').toString('latin1')] as const,
  );
  const pems = texts.filter(([, text]) => text.includes('-----BEGIN ') && text.trimEnd().endsWith('-----'));
  const hasCertificate = pems.some(([, text]) => text.includes('-----BEGIN CERTIFICATE-----'));
  return [
    ...Object.keys(data).filter((key) => KEY_STORE.test(key)),
    ...(hasCertificate ? pems.map(([key]) => key) : []),
  ];
}
