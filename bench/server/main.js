// The model server, in a process of its own. Unlike the test kit's it never parses a request, so that it
// keeps up with the fastest client. The path says which workload to play.
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { deltasOf, RESULT_MARK } from '../workloads.js';
import { WIRES } from './wires.js';

const ARGUMENT_PIECES = /.{1,32}/g;
let served = 0;

/**
 * How many tool results a request holds. Undefined unless they are those of steps 1, 2, 3 and so on.
 * @param {Buffer} body
 */
function countResults(body) {
  let count = 0;
  for (let at = body.indexOf(RESULT_MARK); at !== -1; at = body.indexOf(RESULT_MARK, at)) {
    at += RESULT_MARK.length;
    if (parseInt(body.toString('latin1', at, at + 8), 10) !== ++count) return undefined;
  }
  return count;
}

async function serve(request, response) {
  const path = new URL(request.url, 'http://localhost').pathname.split('/');
  const [steps, deltas, paceMs, argumentBytes] = path[1].split('-').map(Number);
  const wire = WIRES[path.at(-1)];
  const body = await buffer(request);
  const results = countResults(body);
  if (!wire) throw new Error(`There is no ${request.url}`);
  if (results === undefined) throw new Error('The request has lost a tool result');

  const step = results + 1;
  const pieces = deltasOf(deltas);
  const input = { step, ...(argumentBytes > 0 && { padding: ''.padEnd(argumentBytes, 'lorem ipsum ') }) };
  const turn = {
    key: String(++served).padStart(24, '0'),
    text: pieces.join(''),
    call: step < steps ? JSON.stringify(input).match(ARGUMENT_PIECES) : undefined,
    inputTokens: Math.ceil(body.length / 4),
    outputTokens: deltas,
  };
  const frames = pieces.map((piece) => wire.delta(piece, turn.key));

  response.writeHead(200, { 'content-type': 'text/event-stream' });
  if (paceMs === 0) return void response.end(wire.open(turn) + frames.join('') + wire.close(turn));

  response.write(wire.open(turn));
  for (const frame of frames) {
    await sleep(paceMs);
    response.write(frame);
  }
  response.end(wire.close(turn));
}

const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
  serve(request, response).catch(({ message }) => {
    response.writeHead(400, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ error: { type: 'invalid_request_error', message } }));
  });
});

server.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
process.on('disconnect', () => process.exit());
