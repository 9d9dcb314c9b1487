// Delivery and routes on each server, with our SDK and with the app's own.
import { expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';
import { CANARY } from '../support/wires/sse.ts';

const ROUTE = '/api/chat/:id';
const servedIn = (run) =>
  run.spans.filter(({ isClient, attributes }) => !isClient && attributes['http.request.method']);

/** The provider goes on only once the user has had the first text, so a server that held it back would hang. */
async function app({ load, require, connect, read, release, input }) {
  if (input.sdk) {
    const { HttpInstrumentation } = await load('@opentelemetry/instrumentation-http');
    const instrumentations = input.sdk === 'with http' ? [new HttpInstrumentation()] : [];
    globalThis.sdk = new (await load('@opentelemetry/sdk-node')).NodeSDK({
      autoDetectResources: false,
      instrumentations,
    });
    globalThis.sdk.start();
    require('http');
  }
  const { SERVERS, listening } = require('./servers.cjs');
  const clients = { patched: await connect('openai'), socket: await connect('http', { transport: 'fetch' }) };
  async function* answer(id) {
    const { stream, textOf } = clients[id];
    for await (const chunk of await stream(id)) if (textOf(chunk)) yield `data: ${textOf(chunk)}\n\n`;
  }
  const { visit, close } = await listening(await SERVERS[input.server](load, answer));
  for (const id of Object.keys(clients))
    await read((await visit(`/api/chat/${id}`)).body, (_, count) => void (count === 1 && release(id)));
  close();
  await new Promise((resolve) => setTimeout(resolve));
  await globalThis.sdk?.shutdown();
}

const scripts = { patched: { gated: true }, socket: { gated: true } };

test.concurrent.for([
  ...['node:http', 'express', 'express 4', 'fastify', 'hono', 'koa', 'nest'].map((server) => ({ server })),
  { server: 'express', sdk: 'with http' },
  { server: 'hono', sdk: 'with http' },
  { server: 'fastify', sdk: 'alone' },
])('%j has one named server span, with its delivery', async (input) => {
  const options = input.sdk && { preload: ['streamscope/instrument'], env: { OTEL_METRICS_EXPORTER: 'otlp' } };
  const run = await runApp(app, { input, scripts, ...options });
  const route = input.server === 'node:http' ? undefined : ROUTE;
  const served = servedIn(run);
  expect(served.map(({ name, attributes }) => [name, attributes['http.route']])).toEqual(
    Array.from({ length: 2 }, () => [route ? `POST ${route}` : 'POST', route]),
  );
  for (const [index, { id, attributes, start }] of served.entries()) {
    const call = run.calls[index];
    expect([call.parentId, attributes['gen_ai.delivery.outcome']]).toEqual([id, 'streamed']);
    expect(attributes['gen_ai.delivery.max_delay_ms']).toBeGreaterThanOrEqual(0);
    expect(attributes['gen_ai.delivery.ttft_ms']).toBeGreaterThanOrEqual(call.start - start - 5);
  }
  const labels = { 'http.route': route, 'gen_ai.delivery.outcome': 'streamed' };
  expect([
    run.sum('gen_ai.delivery.ended', labels),
    run.count('gen_ai.delivery.ttft', labels),
    run.count('gen_ai.delivery.max_delay', labels),
    run.count('http.server.request.duration', { 'http.route': route }),
  ]).toEqual([2, 2, 2, 2]);
  expect(run.stderr).not.toContain('streamscope:');
});

test.concurrent.for(['express', 'express-v4'])("under %s, a mount's parameters stay templates", async (input) => {
  const run = await runApp(
    async ({ require, input: module, CANARY: secret }) => {
      const express = require(module);
      const end = (_, response) => response.end();
      const inner = express
        .Router()
        .post('/', end)
        .post('/fail', (_request, _response, next) => next(new Error()));
      const outer = express.Router().use('/users/:user', inner);
      const server = express()
        .use('/v:version/orgs/:org', outer)
        .use('/twice', inner)
        .use('/sub/:site', express().use('/in', express.Router().post('/:page', end)))
        .use(/^\/raw\/[\w-]+/, inner)
        .use((_error, _request, response, _next) => response.status(500).end());
      const { visit, close } = await require('./servers.cjs').listening(require('node:http').createServer(server));
      const paths = [`/v2/orgs/${secret}/users/users`, `/v2/orgs/a%40${secret}/users/${secret}/fail?q=1`, '/twice'];
      for (const path of [...paths, `/sub/${secret}/in/${secret}`, `/raw/${secret}`, `/${secret}`]) await visit(path);
      close();
    },
    { input },
  );
  expect(run.spans.map(({ name }) => name)).toEqual([
    'POST /v:version/orgs/:org/users/:user',
    'POST /v:version/orgs/:org/users/:user/fail',
    'POST /twice',
    'POST /sub/:site/in/:page',
    'POST',
    'POST',
  ]);
  expect(JSON.stringify(run.exports)).not.toContain(CANARY);
});

test.concurrent.for(['express', 'express-v4'])('under %s, no choice of path changes a route', async (input) => {
  const run = await runApp(
    async ({ require, input: module, CANARY: secret }) => {
      const express = require(module);
      const inner = express.Router().post('/', (_, response) => response.end());
      const failing = express().post('/:fail', (request, response, next) =>
        request.params.fail === 'yes' ? next(new Error()) : response.end(),
      );
      const server = express()
        .use('/doc/:name.json', inner)
        .use('/org/:org/users', inner)
        .use('/pair/:id/and/:id', inner)
        .use([/^\/raw\/[\w-]+/, '/listed'], inner)
        .use('/sub', failing)
        .use((_error, _request, response, _next) => response.status(500).end());
      const { visit, close } = await require('./servers.cjs').listening(require('node:http').createServer(server));
      const paths = ['/doc/s.json', '/DoC/a%2Fb.JSON', '/org/users/users', `/pair/${secret}/and/1`, `/raw/${secret}`];
      for (const path of [...paths, '/listed', '/sub/yes', '/sub/no', '/sub/yes']) await visit(path);
      close();
    },
    { input },
  );
  expect(run.spans.map(({ attributes }) => attributes['http.route'])).toEqual([
    '/doc/:name.json',
    '/doc/:name.json',
    '/org/:org/users',
    undefined,
    undefined,
    '/listed',
    undefined,
    '/sub/:fail',
    '/sub/:fail',
  ]);
});

test('a request that Hono makes to itself does not rename the one that it serves', async () => {
  const run = await runApp(async ({ load, require }) => {
    const [{ Hono }, { createAdaptorServer }] = await Promise.all(['hono', '@hono/node-server'].map(load));
    const inner = new Hono()
      .get('/user', (context) => context.text(''))
      .post('/chat/:id', () => inner.request('/user'));
    const outer = new Hono().all('*', (context) => inner.fetch(context.req.raw));
    const { visit, close } = await require('./servers.cjs').listening(createAdaptorServer(outer));
    await visit('/chat/7');
    close();
  });
  expect(run.spans.map(({ name }) => name)).toEqual(['POST /chat/:id']);
});

test("a response's methods look and act as they do without us", async () => {
  async function probe({ require }) {
    const seen = [];
    const server = require('node:http').createServer((_, response) => {
      for (const { name, length } of [response.write, response.end, response.emit]) seen.push(name, length);
      seen.push(response.write('61', 'hex', () => seen.push('written')));
      seen.push(response.end(() => seen.push('ended')) === response);
    });
    const { visit, close } = await require('./servers.cjs').listening(server);
    seen.push(await (await visit('/')).text());
    close();
    return seen;
  }
  const [run, control] = await Promise.all([runApp(probe), runApp(probe, { preload: [] })]);
  expect(run.result).toEqual(control.result);
});
