// The span and the metric of a request to the app's own server.
import { userInfo } from 'node:os';
import { describe, expect, test } from 'vitest';
import { ROOT, runApp } from './support/run-app.ts';
import { CANARY } from './support/wires/sse.ts';

const TRACE_ID = 'ab'.repeat(16);
const VISITOR = '203.0.113.9';
const DURATION = 'http.server.request.duration';

/** Visits each of `input.paths`. The path's first part picks the handler, and is the name of its span's `app.case`. */
async function serverApp({ require, connect, read, input, CANARY: secret, until }) {
  const { trace, context } = require('@opentelemetry/api');
  if (input.ownInstrumentation) void new (require('@opentelemetry/instrumentation-http').HttpInstrumentation)();
  const { once } = require('node:events');
  const { stream } = await connect('openai');
  const seen = {};
  const handlers = {
    ask: (request, response) => request.resume().on('end', () => read(stream('ask')).then(() => response.end())),
    routed(_, response) {
      require('@opentelemetry/core').getRPCMetadata(context.active()).route = '/routed/:id';
      response.end();
    },
    missing: (_, response) => response.writeHead(404).end(),
    broken: (_, response) => response.writeHead(503).end(),
    recorded(_, response) {
      const span = trace.getActiveSpan().setStatus({ code: 2, message: 'no stock' });
      span.recordException(new Error('out of stock'));
      response.writeHead(500).end();
    },
    thrown(_, response) {
      process.once('uncaughtException', () => response.end());
      throw new RangeError(secret);
    },
    listeners(request, response) {
      const listener = () => {};
      const traitsOf = (emitter) => ({
        listeners: emitter.eventNames().map((name) => [name, emitter.listenerCount(name)]),
        methods: Object.getOwnPropertyNames(emitter).filter((name) => typeof emitter[name] === 'function'),
        keepsListeners: emitter.on('x', listener).listeners('x')[0] === listener,
        left: emitter.off('x', listener).listenerCount('x'),
      });
      seen.emitters = [request, response].map(traitsOf);
      response.end();
    },
    never: (request) => void (seen.waiting = [...(seen.waiting ?? []), request.url]),
    exit: () => process.exit(0),
  };
  const server = require('node:http').createServer((request, response) => {
    const name = request.url.split('/')[1];
    trace.getActiveSpan()?.setAttribute('app.case', name);
    handlers[name](request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  for (const path of input.paths) {
    const headers = { ...input.headers, 'user-agent': secret };
    await fetch(`http://127.0.0.1:${port}${path}`, { method: input.method ?? 'POST', body: secret, headers });
  }
  if (input.pipelines) {
    const ended = [];
    const socket = require('node:net').connect(port, '127.0.0.1');
    server.on('request', () => ended.push(trace.getActiveSpan()));
    socket.write('GET /never HTTP/1.1\r\nHost: [::1]:80\r\n\r\n'.repeat(2));
    await until(() => seen.waiting?.length === 2);
    socket.destroy();
    await until(() => ended.every((span) => !span.isRecording()));
  }
  server.close().closeAllConnections();
  return seen;
}

const serve = (input, options) => runApp(serverApp, { input, format: 'cjs', ...options });
const spanOf = (run, name) => run.spans.find(({ attributes }) => attributes['app.case'] === name);
const privateVisit = {
  paths: [`/ask/${CANARY}/ann@example.org?key=${CANARY}`],
  headers: { traceparent: `00-${TRACE_ID}-${'cd'.repeat(8)}-01`, 'x-forwarded-for': `${VISITOR}, 10.0.0.1` },
};

describe.concurrent('a served request', () => {
  test("is in its caller's trace, holds the calls made from its events, and names no path, visitor or OS user", async () => {
    const run = await serve(privateVisit);
    const span = spanOf(run, 'ask');
    expect(span).toMatchObject({ name: 'POST', traceId: TRACE_ID, parentId: 'cd'.repeat(8), failed: false });
    expect(span.attributes).toEqual({
      'app.case': 'ask',
      'gen_ai.delivery.outcome': 'whole',
      'http.request.method': 'POST',
      'http.response.status_code': 200,
      'network.protocol.version': '1.1',
      'server.address': '127.0.0.1',
      'server.port': expect.any(Number),
      'url.scheme': 'http',
    });
    expect([run.calls[0].parentId, run.requests[0].traceparent]).toEqual([span.id, undefined]);
    const exported = run.exports.map(({ body }) => body).join();
    for (const secret of [CANARY, VISITOR, 'ann@', ROOT, process.execPath, `"${userInfo().username}"`])
      expect(exported).not.toContain(secret);
  });

  test.for([
    ['full', `/ask/${CANARY}/ann@example.org`],
    ['redacted', `/ask/${CANARY}/[redacted]`],
  ])('with content %s has its path and its visitor, and still no query', async ([content, path]) => {
    const { attributes } = spanOf(await serve(privateVisit, { env: { STREAMSCOPE_CONTENT: content } }), 'ask');
    expect(attributes).toMatchObject({
      'url.path': path,
      'client.address': VISITOR,
      'network.peer.address': '127.0.0.1',
      'user_agent.original': CANARY,
    });
    expect(JSON.stringify(attributes)).not.toContain('key=');
  });

  test('fails by the conventions, keeps what the app recorded, and is counted in the duration metric', async () => {
    const run = await serve({ paths: ['/routed/7', '/missing', '/broken', '/recorded', '/thrown', '/exit'] });
    const outcomeOf = (name) => {
      const { failed, attributes } = spanOf(run, name);
      return [spanOf(run, name).name, failed, attributes['http.response.status_code'], attributes['error.type']];
    };
    expect(['routed', 'missing', 'broken', 'recorded', 'thrown', 'exit'].map(outcomeOf)).toEqual([
      ['POST /routed/:id', false, 200, undefined],
      ['POST', false, 404, undefined],
      ['POST', true, 503, '503'],
      ['POST', true, 500, '500'],
      ['POST', true, 200, 'RangeError'],
      ['POST', false, undefined, undefined],
    ]);
    expect(spanOf(run, 'recorded')).toMatchObject({
      statusMessage: 'no stock',
      events: [{ attributes: { 'exception.message': 'out of stock' } }],
    });
    const counts = [{}, { 'http.route': '/routed/:id' }, { 'error.type': '503' }].map((by) => run.count(DURATION, by));
    expect(counts).toEqual([6, 1, 1]);
    expect(JSON.stringify(run.exports)).not.toContain(CANARY);
  });

  test('with an unknown method has a bounded name', async () => {
    const { name, attributes } = spanOf(await serve({ paths: ['/missing'], method: 'PURGE' }), 'missing');
    expect([name, attributes['http.request.method'], attributes['http.request.method_original']]).toEqual([
      'HTTP',
      '_OTHER',
      'PURGE',
    ]);
  });

  test('gets no listener and no method of ours', async () => {
    const [run, control] = await Promise.all([{}, { preload: [] }].map((how) => serve({ paths: ['/listeners'] }, how)));
    expect(run.result.emitters).toHaveLength(2);
    expect(run.result).toEqual(control.result);
  });

  test('ends when its connection breaks, even if it was queued behind another', async () => {
    const run = await serve({ paths: [], pipelines: true });
    expect(run.spans.map(({ attributes }) => attributes['server.address'])).toEqual(['::1', '::1']);
  });

  test("has one span beside the app's own HTTP instrumentation", async () => {
    const run = await serve({ paths: ['/ask'], ownInstrumentation: true });
    const served = run.spans.filter(({ isClient, attributes }) => !isClient && attributes['http.request.method']);
    expect([served.map(({ id }) => id), run.count(DURATION)]).toEqual([[run.calls[0].parentId], 1]);
  });

  test('has none if the standard variable says so', async () => {
    const run = await serve({ paths: ['/ask'] }, { env: { OTEL_NODE_DISABLED_INSTRUMENTATIONS: 'http' } });
    expect(run.spans.map(({ name }) => name)).toEqual(['chat ask']);
  });
});

test.for([
  ['none', ['GET', 'middleware GET', 'RSC GET /users/[id]']],
  ['full', [`GET /${CANARY}`, `middleware GET /${CANARY}`, 'RSC GET /users/[id]']],
])('spans as Next.js 14 and 15 name them have no more of the URL than content %s allows', async ([content, names]) => {
  const run = await runApp(
    async ({ require, CANARY: secret }) => {
      const tracer = require('@opentelemetry/api').trace.getTracer('next.js');
      for (const [name, route] of [
        [`GET /${secret}?q=1`],
        [`middleware GET /${secret}`],
        ['RSC GET /users/[id]', '/users/[id]'],
      ]) {
        const attributes = { 'next.span_name': name, 'http.target': `/${secret}`, 'next.route': route };
        tracer.startSpan(name, { attributes }).end();
      }
    },
    { format: 'cjs', env: { STREAMSCOPE_CONTENT: content } },
  );
  expect(run.spans.map(({ name }) => name).toSorted()).toEqual(names.toSorted());
  expect(run.spans.filter(({ name, attributes }) => attributes['next.span_name'] !== name)).toEqual([]);
});

test.for(['redacted', 'full'])("Next.js's URLs lose query, fragment and credentials under %s", async (content) => {
  const run = await runApp(
    async ({ require, CANARY: secret }) => {
      const tracer = require('@opentelemetry/api').trace.getTracer('next.js');
      const url = `https://${secret}:${secret}@api.example/@team/a#${secret}`;
      tracer.startSpan(`fetch GET ${url}`, { attributes: { 'http.url': url } }).end();
      tracer.startSpan('GET', { attributes: { 'http.target': `/@team/a?q=${secret}` } }).end();
    },
    { format: 'cjs', env: { STREAMSCOPE_CONTENT: content } },
  );
  expect(JSON.stringify(run.exports)).not.toContain(CANARY);
  expect(Object.fromEntries(run.spans.map(({ name, attributes }) => [name, attributes]))).toMatchObject({
    'fetch GET https://api.example/@team/a': { 'http.url': 'https://api.example/@team/a' },
    GET: { 'http.target': '/@team/a' },
  });
});
