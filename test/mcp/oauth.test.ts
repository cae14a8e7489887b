import { createHash } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { mcp } from 'agentchart/mcp';
import { expect, it } from 'vitest';
import { probe } from '../toolset-probe.ts';
import { httpServer, movableClock } from './servers.ts';

/** An MCP server that is its own authorization server, with registration, PKCE and refresh. */
async function protectedServer() {
  const grant = { challenge: undefined, token: undefined, issued: 0 };

  const remote = await httpServer({}, async (request, response) => {
    const origin = `http://${request.headers.host}`;
    const reply = (status, body, headers) =>
      Boolean(
        response
          .writeHead(status, { 'content-type': 'application/json', ...headers })
          .end(JSON.stringify(body)),
      );

    switch (request.url) {
      case '/mcp':
        if (request.headers.authorization === `Bearer ${grant.token}`) return false;
        return reply(401, {}, { 'www-authenticate': `Bearer resource_metadata="${origin}/resource"` });
      case '/resource':
        return reply(200, { resource: `${origin}/mcp`, authorization_servers: [`${origin}/as`] });
      case '/.well-known/oauth-authorization-server/as':
        return reply(200, {
          issuer: `${origin}/as`,
          authorization_endpoint: `${origin}/as/authorize`,
          token_endpoint: `${origin}/as/token`,
          registration_endpoint: `${origin}/as/register`,
          response_types_supported: ['code'],
          code_challenge_methods_supported: ['S256'],
        });
      case '/as/register':
        return reply(201, { ...JSON.parse(await text(request)), client_id: 'client' });
      case '/as/token': {
        const form = new URLSearchParams(await text(request));
        const proof = createHash('sha256')
          .update(form.get('code_verifier') ?? '')
          .digest('base64url');
        const signedIn = form.get('code') === 'the-code' && proof === grant.challenge;
        if (!signedIn && form.get('refresh_token') !== 'refresh')
          return reply(400, { error: 'invalid_grant' });

        grant.token = `token-${++grant.issued}`;
        return reply(200, { access_token: grant.token, token_type: 'Bearer', refresh_token: 'refresh' });
      }
      default:
        return reply(404, {});
    }
  });
  return { ...remote, grant };
}

function memoryProvider(redirectUrl, redirectToAuthorization) {
  const saved = {};
  return {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl] },
    redirectToAuthorization,
    clientInformation: () => saved.client,
    saveClientInformation: (client) => void (saved.client = client),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => void (saved.tokens = tokens),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
  };
}

it('sends the person to sign in once, then works, and refreshes an expired token', async () => {
  const advance = movableClock();
  const remote = await protectedServer();
  const redirects = [];
  const authProvider = memoryProvider(new URL('/back', remote.options.url).href, (url) =>
    redirects.push(url),
  );
  const server = probe(mcp({ ...remote.options, authProvider }));

  expect(await server.names()).toEqual([]);
  advance(5 * 60_000);
  expect(await server.names()).toEqual([]);
  expect(server.warnings).toEqual(['MCP server "t" is skipped for now: it needs authorization']);
  expect(redirects.map((url) => url.pathname)).toEqual(['/as/authorize']);

  remote.grant.challenge = redirects[0].searchParams.get('code_challenge');
  await expect(server.toolset.finishAuth('a-wrong-code')).rejects.toMatchObject({
    code: 'authentication',
    message: expect.stringContaining('invalid_grant'),
  });
  await server.toolset.finishAuth('the-code');
  expect((await server.call('mcp__t__echo')).text).toBe('echo {}');

  remote.grant.token = 'expired';
  expect((await server.call('mcp__t__echo')).text).toBe('echo {}');
  expect(remote.grant.issued).toBe(2);
  expect(remote.log().filter((line) => line === 'call echo')).toHaveLength(2);
});

it('says so when a server wants a token and there is no provider', async () => {
  const server = probe(mcp((await protectedServer()).options));
  await server.load();
  expect(server.warnings).toEqual([expect.stringContaining('HTTP 401')]);
  await expect(server.toolset.finishAuth('code')).rejects.toThrow('has no authProvider');
});
