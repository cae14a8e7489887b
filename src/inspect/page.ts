import { digest } from '../server/guards.ts';

const STYLE = `
  :root { color-scheme: light dark; font: 13px system-ui, sans-serif }
  body { display: grid; grid-template-rows: auto 1fr; height: 100vh; margin: 0 }
  p { margin: 0; padding: 6px 12px }
  iframe { width: 100%; height: 100%; border: 0 }
`;

// Stately's page says when it is ready. Each time, it gets the backlog and then live events.
const SCRIPT = `
  const frame = document.querySelector('iframe');
  const say = (text) => (document.querySelector('p').textContent = text);
  const address = frame.dataset.address;
  const origin = new URL(address).origin;
  const headers = { authorization: 'Bearer ' + new URLSearchParams(location.hash.slice(1)).get('token') };
  let reading;

  async function forward(signal) {
    const response = await fetch('events', { headers, signal });
    if (!response.ok) return say('Refused. Open the whole address that your program printed.');
    say('Connected to your program.');

    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = '';
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (rest + chunk.value).split('\\n');
      rest = lines.pop();
      for (const line of lines) {
        if (line.startsWith('data: ')) frame.contentWindow.postMessage(JSON.parse(line.slice(6)), origin);
      }
    }

    // If the relay is still there, this page fell behind, and starts afresh.
    if (!(await fetch('.', { method: 'HEAD', signal })).ok) throw new Error('The relay is closing');
    frame.src = address;
  }

  addEventListener('message', (event) => {
    if (event.source !== frame.contentWindow || event.origin !== origin) return;
    if (event.data?.type !== '@statelyai.connected') return;
    reading?.abort();
    const { signal } = (reading = new AbortController());
    forward(signal).catch(() => signal.aborted || say('Your program has stopped. This is the last that it sent.'));
  });
  frame.src = address;
`;

function allowing(source: string): string {
  return `'sha256-${digest(source).toString('base64')}'`;
}

/** The page that embeds Stately's, and passes it the relay's events. The token stays in this one. */
export function relayPage(address: URL): Response {
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>agentchart inspector</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
<p role="status">Waiting for Stately's inspector, which needs the internet.</p>
<iframe title="Stately inspector" data-address="${address.href.replaceAll('&', '&amp;')}"></iframe>
<script type="module">${SCRIPT}</script>
</html>`;

  const policy = [
    "default-src 'none'",
    `script-src ${allowing(SCRIPT)}`,
    `style-src ${allowing(STYLE)}`,
    'img-src data:',
    "connect-src 'self'",
    `frame-src ${address.origin}`,
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ];
  return new Response(html, {
    headers: {
      'content-type': 'text/html; charset=utf-8',
      'content-security-policy': policy.join('; '),
      'referrer-policy': 'no-referrer',
    },
  });
}
