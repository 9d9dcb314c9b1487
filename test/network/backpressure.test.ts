// A consumer that stops reading stops the provider, with us as without us.
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';
import { chat } from '../support/wires/chat.ts';
import { outcomes, SEES_HTTP2 } from './support.ts';

const FRAME = chat.text({}, 'x'.repeat(16_000));
/** Far more than the buffers of the system and of Node hold together. */
const FLOOD_BYTES = 64 * 2 ** 20;
const QUIET_ROUND_TRIPS = 30;

/** Writes for as long as it is read. `/written` tells how far the latest stream has come. */
function flooding() {
  let written;
  return async (request, response) => {
    if (request.url === '/written') return response.end(String(written));
    const state = { bytes: 0, toString: () => String(state.bytes) };
    written = state;
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (; state.bytes < FLOOD_BYTES; state.bytes += FRAME.length)
      if (!response.write(FRAME)) await once(response, 'drain');
    return response.end();
  };
}

async function app({ connect, read, url, input }) {
  const written = async () => Number(await (await fetch(`${url}/written`)).text());
  const reached = {};
  for (const [name, [file, options]] of Object.entries(input.clients)) {
    await read((await connect(file, options)).stream(name), async () => {
      // Each round trip gives both processes a turn, in which a socket that is still being read moves on.
      for (let quiet = 0; quiet < input.roundTrips;) {
        const bytes = await written();
        quiet = bytes === reached[name] ? quiet + 1 : 0;
        reached[name] = bytes;
      }
      return true;
    });
  }
  return reached;
}

test('a provider that writes until it blocks gets no further than without us', async () => {
  const clients = {
    fetch: ['http'],
    http: ['http', { transport: 'node:http' }],
    undici: ['http', { transport: 'undici.request', module: 'undici' }],
    patched: ['openai'],
    ...(SEES_HTTP2 && { http2: ['http', { transport: 'node:http2' }] }),
  };
  const options = { tls: true, input: { clients, roundTrips: QUIET_ROUND_TRIPS } };
  const [run, control] = await Promise.all([
    runApp(app, { ...options, answer: flooding() }),
    runApp(app, { ...options, answer: flooding(), preload: [] }),
  ]);
  for (const name of Object.keys(clients)) {
    // The system sizes a socket's buffers as it sees fit.
    expect(run.result[name] - control.result[name]).toBeLessThan(FLOOD_BYTES / 4);
    expect(run.result[name]).toBeLessThan(FLOOD_BYTES / 2);
    expect(outcomes(run, name)).toEqual(['consumer_closed cancelled']);
  }
});
