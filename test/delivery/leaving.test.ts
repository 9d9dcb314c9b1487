// Users who leave at awkward moments, and one who leaves with the whole answer.
import { expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';

async function app({ require, connect, read, release, sleep, until }) {
  const { once } = require('node:events');
  const { stream, textOf } = await connect('openai');
  const relay = (response, model = 'short') =>
    read(stream(model), (chunk) => void (textOf(chunk) && response.write(`data: ${textOf(chunk)}\n\n`)));
  const handlers = {
    async agent(_, response) {
      await Promise.all([relay(response), once(response, 'close')]);
      await sleep(200);
      await relay(response);
    },
    async early(_, response) {
      response.write('event: searching\n\n');
      await once(response, 'close');
      await sleep(200);
      await relay(response);
    },
    async aborted(request, response) {
      request.on('aborted', () => (response.end(), release('gated')));
      await relay(response, 'gated');
    },
    async done(_, response) {
      await relay(response);
      response.write('data: [DONE]\n\n');
      await once(response, 'close');
    },
  };
  let handled = 0;
  const server = require('node:http').createServer(async (request, response) => {
    response.setHeader('content-type', 'text/event-stream').on('error', () => {});
    await handlers[request.url.slice(1)](request, response);
    response.end();
    handled++;
  });
  const { visit, close } = await require('./servers.cjs').listening(server);
  for (const [index, name] of Object.keys(handlers).entries()) {
    await read((await visit(`/${name}`)).body, (bytes) => name !== 'done' || Buffer.from(bytes).includes('[DONE]'));
    await until(() => handled > index);
  }
  close();
  // A span that was still waiting would be lost.
  await require('streamscope').flush();
  process.kill(process.pid, 'SIGKILL');
}

test('a user has left whenever some of the answer was still to come, and later calls count as unread', async () => {
  const run = await runApp(app, { scripts: { gated: { gated: true } }, mayFail: true });
  const served = run.spans.filter(({ name }) => name === 'POST').map(({ attributes }) => attributes);
  expect(served.map((each) => each['gen_ai.delivery.outcome'])).toEqual([...Array(3).fill('client_left'), 'streamed']);
  for (const each of served.slice(0, 2)) expect(each['gen_ai.delivery.unread_ms']).toBeGreaterThan(190);
});
