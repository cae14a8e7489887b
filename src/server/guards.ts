import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { Refusal } from './errors.ts';
import { hostnameOf } from './options.ts';

const LOOPBACK = new Set(['localhost', '127.0.0.1', '[::1]']);

/** 256 random bits, safe in a URL. */
export function newToken(): string {
  return randomBytes(32).toString('base64url');
}

/** How a page is handed the token: browsers send no fragment to any server. */
export function tokenFragment(token: string): string {
  return `#token=${encodeURIComponent(token)}`;
}

/** The SHA-256 of a text. */
export function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

/** Throws unless the request carries `token`. Digests are compared, so the time taken tells nothing of it. */
export function checkToken(request: Request, token: string): void {
  const given = /^Bearer +(\S+)$/i.exec(request.headers.get('authorization') ?? '')?.[1] ?? '';
  if (!timingSafeEqual(digest(given), digest(token))) {
    throw new Refusal(
      'unauthorized',
      'The request needs the right token, as "Authorization: Bearer <token>"',
    );
  }
}

/** Throws for a request by a name that is not ours, as after DNS rebinding, or from another site's page. */
export function checkSource(
  request: Request,
  { allowedHosts = [], allowedOrigins = [] }: { allowedHosts?: string[]; allowedOrigins?: string[] } = {},
): void {
  const host = (request.headers.get('host') ?? new URL(request.url).host).toLowerCase();
  const name = hostnameOf(host) ?? '';
  if (!LOOPBACK.has(name) && !allowedHosts.includes(name) && !allowedHosts.includes('*')) {
    throw new Refusal('forbidden', `The host ${JSON.stringify(host)} is not in allowedHosts`);
  }

  const origin = request.headers.get('origin');
  if (origin !== null && ![`http://${host}`, `https://${host}`, ...allowedOrigins].includes(origin)) {
    throw new Refusal('forbidden', `The origin ${JSON.stringify(origin)} is not in allowedOrigins`);
  }
}
