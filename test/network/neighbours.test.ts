// Beside other code that watches or replaces requests.
import { expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';
import { chat } from '../support/wires/chat.ts';
import { outcomes, runUnnoticed, STREAMED, WHOLE } from './support.ts';

async function ownSdkApp({ require, connect, read, input }) {
  const { NodeSDK } = require('@opentelemetry/sdk-node');
  const { HttpInstrumentation } = require('@opentelemetry/instrumentation-http');
  const { UndiciInstrumentation } = require('@opentelemetry/instrumentation-undici');
  const sdk = new NodeSDK({
    instrumentations: [new HttpInstrumentation(), new UndiciInstrumentation()],
    autoDetectResources: false,
  });
  sdk.start();
  if (input.isLast) require('streamscope/instrument');
  const clients = {
    fetch: await connect('http'),
    http: await connect('http', { transport: 'node:http' }),
    axios: await connect('http', { transport: 'axios', module: 'axios' }),
    patched: await connect('openai'),
  };
  await require('@opentelemetry/api')
    .trace.getTracer('app')
    .startActiveSpan('request', async (span) => {
      for (const [name, { stream }] of Object.entries(clients)) await read(stream(name));
      span.end();
    });
  await sdk.shutdown();
}

test.for([
  ['before', false],
  ['after', true],
])("loaded %s OpenTelemetry's undici and http instrumentation, a call has one LLM span", async ([, isLast]) => {
  const run = await runApp(ownSdkApp, {
    format: 'cjs',
    input: { isLast },
    preload: isLast ? [] : ['streamscope/instrument'],
  });
  const names = ['fetch', 'http', 'axios', 'patched'];
  expect(names.map((name) => outcomes(run, name))).toEqual(names.map(() => STREAMED));
  expect([run.calls.length, run.stderr]).toEqual([4, '']);
  // Theirs are the HTTP spans, and the header that the provider gets.
  const posts = run.spans.filter(({ name }) => name === 'POST');
  const { id, traceId } = run.spans.find(({ name }) => name === 'request');
  expect(run.requests.map(({ traceparent }) => traceparent).toSorted()).toEqual(
    posts.map((post) => `00-${traceId}-${post.id}-01`).toSorted(),
  );
  expect(run.calls.map(({ parentId }) => parentId)).toEqual(names.map(() => id));
});

async function mockedApp({ require, connect, read, url, input }) {
  const isMocked = ({ model }) => model.endsWith('mocked');
  const headers = { 'content-type': 'text/event-stream' };
  if (input.library === 'msw') {
    const { http, passthrough } = require('msw');
    const respond = async ({ request }) =>
      isMocked(await request.clone().json()) ? new Response(input.body, { headers }) : passthrough();
    require('msw/node')
      .setupServer(http.post(`${url}/v1/chat/completions`, respond))
      .listen({ onUnhandledRequest: 'bypass' });
  } else {
    require('nock')(url, { allowUnmocked: true })
      .persist()
      .post('/v1/chat/completions', isMocked)
      .query(true)
      .reply(200, input.body, headers);
  }
  const seen = [];
  for (const [name, client] of Object.entries(input.clients)) {
    const { stream, whole } = await connect(...client);
    seen.push(await read(stream(`${name} mocked`)), await read(stream(`${name} passed`)), await whole(`${name} whole`));
  }
  return seen;
}

test.for(['msw', 'nock'])('under %s, no call counts twice', async (library) => {
  const turn = { usage: { input: 7, output: 5 } };
  const clients = {
    fetch: ['http'],
    http: ['http', { transport: 'node:http' }],
    axios: ['http', { transport: 'axios', module: 'axios' }],
    // Version 7 waits for ever to cancel a body that msw has cloned, with or without us.
    patched: ['openai', { module: 'openai-v6' }],
    'patched over http': ['openai', { module: 'openai-v4' }],
  };
  const run = await runUnnoticed(mockedApp, {
    format: 'cjs',
    input: { library, clients, body: chat.text(turn, 'a') + chat.close(turn) },
  });
  const found = Object.keys(clients).map((name) => [
    name,
    ...['mocked', 'passed', 'whole'].map((kind) => outcomes(run, `${name} ${kind}`)),
  ]);
  // A mocked `fetch` makes no request at all, whereas `node:http` is given a false socket.
  expect(found).toEqual(Object.keys(clients).map((name) => [name, name === 'fetch' ? [] : STREAMED, STREAMED, WHOLE]));
  expect(run.spans).toHaveLength(14);
});
