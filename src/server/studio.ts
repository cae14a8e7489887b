import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { serveStatic } from '@hono/node-server/serve-static';
import type { MiddlewareHandler } from 'hono';

/** The page holds the token and shows text from models and tools, so it may load and call only this server. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data:",
  "font-src 'self'",
  "connect-src 'self'",
  "worker-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

/** Where the build puts the studio. This file is in src/server or, once compiled, in dist/src/server. */
export const STUDIO_FOLDER = fileURLToPath(
  new URL(import.meta.url.endsWith('.ts') ? '../../dist/studio' : '../../studio', import.meta.url),
);

/** Serves a built page. Its files hold no secret, so they need no token. */
export function studioFiles(root: string): MiddlewareHandler {
  let files: MiddlewareHandler | undefined;

  return async (context, next) => {
    if (!existsSync(join(root, 'index.html'))) {
      if (context.req.path !== '/') return next();
      return context.text(
        'The studio is not built. Run "npm run build", then reload. The API works without it.',
        503,
      );
    }

    context.header('content-security-policy', POLICY);
    context.header('referrer-policy', 'no-referrer');
    return (files ??= serveStatic({ root }))(context, next);
  };
}
