// Which feature and tenant a call was for, and the trace that goes with it.
import { expect, test } from 'vitest';
import { isListed, parseHostList } from '../../src/config/hosts.ts';
import { runApp } from '../support/run-app.ts';

test('an invocation puts its task type and labels on the calls inside it, within bounds', async () => {
  const run = await runApp(async ({ load, connect, read }) => {
    const { withInvocation } = await load('streamscope');
    const [patched, socket, registry] = await Promise.all(['openai', 'groq', 'registry'].map((name) => connect(name)));
    await withInvocation({ taskType: 'summary', labels: { tenant: 'acme', plan: 'pro' } }, async () => {
      await read(patched.stream('a'));
      await withInvocation({ labels: { plan: 'pro', le: 1, 'gen_ai.request.model': 'x', 'a b': 1, none: null } }, () =>
        read(socket.stream('a')),
      );
      await withInvocation({ labels: { tenant: 7 } }, () => read(registry.stream('b')));
    });
    const many = Object.fromEntries(Array.from({ length: 99 }, (_, n) => [`n${n}`, n]));
    await withInvocation({ labels: many }, () => read(patched.stream('c')));
  });
  const pointsOf = (model) => run.points('gen_ai.client.operation.duration', { 'gen_ai.request.model': model });
  const labels = { 'gen_ai.task_type': 'summary', tenant: 'acme', plan: 'pro' };
  expect(pointsOf('a')).toMatchObject([{ count: 2, attributes: labels }]);
  expect(run.callsTo('a')).toMatchObject([{ attributes: labels }, { attributes: labels }]);
  expect(pointsOf('b')).toMatchObject([{ attributes: { 'gen_ai.task_type': 'briefing', tenant: '7', plan: 'pro' } }]);
  expect(Object.keys(pointsOf('c')[0].attributes).filter((name) => /^n\d/.test(name))).toHaveLength(14);
  expect(run.stderr.match(/label "\w+" is ignored/g)).toEqual(['label "le" is ignored', 'label "n14" is ignored']);
});

async function callEveryWay({ connect, read, require, url, input: ways }) {
  await require('@opentelemetry/api')
    .trace.getTracer('app')
    .startActiveSpan('job', async (span) => {
      for (const [name, options] of ways) await read((await connect(name, options)).stream('a'));
      const body = JSON.stringify({ model: 'own', messages: [] });
      if (ways.length > 1)
        await fetch(`${url}/v1/chat/completions`, { method: 'POST', body, headers: { traceparent: 'mine' } });
      span.end();
    });
}
const OVER_HTTP1 = [
  ['openai'],
  ['openai', { module: 'openai-v4' }],
  ...['fetch', 'node:http'].map((transport) => ['http', { transport }]),
  ['http', { transport: 'undici.request', module: 'undici-v5' }],
];

test("a listed host gets the trace, under a patched client's call or the active span, and a request's own header stays", async () => {
  const run = await runApp(callEveryWay, {
    input: OVER_HTTP1,
    env: { STREAMSCOPE_PROPAGATE_TO: '*.example.test, 127.0.0.1' },
  });
  const job = run.spans.find(({ name }) => name === 'job');
  const parents = [run.calls[0], run.calls[1], job, job, job].map(({ id }) => `00-${job.traceId}-${id}-01`);
  expect(run.requests.map(({ traceparent }) => traceparent)).toEqual([...parents, 'mine']);
});

test('so does one that is reached over HTTP/2', async () => {
  const run = await runApp(callEveryWay, {
    input: [['bedrock']],
    http2: true,
    env: { STREAMSCOPE_PROPAGATE_TO: '127.0.0.1' },
  });
  expect([run.requests[0].traceparent, run.stderr.match(/streamscope:/)]).toEqual([
    `00-${run.calls[0].traceId}-${run.calls[0].id}-01`,
    null,
  ]);
});

test('so does one over HTTP/2 that is listed after the preload', async () => {
  const run = await runApp(
    async ({ load, connect, read }) => {
      (await load('streamscope')).start({ propagateTo: ['127.0.0.1'] });
      await read((await connect('bedrock')).stream('a'));
    },
    { http2: true },
  );
  expect(run.requests[0].traceparent).toBe(`00-${run.calls[0].traceId}-${run.calls[0].id}-01`);
});

test('no other host does', async () => {
  const run = await runApp(callEveryWay, {
    input: OVER_HTTP1,
    env: { STREAMSCOPE_PROPAGATE_TO: '127.0.0.1:1,localhost' },
  });
  expect(run.requests.map(({ traceparent }) => traceparent)).toEqual([...Array(5), 'mine']);
});

test('the host is the one that a request goes to, whatever its Host header or a redirect says', async () => {
  const run = await runApp(
    async ({ require }) => {
      const http = require('node:http');
      const traced = [];
      const server = http.createServer((request, response) => {
        if (request.headers.traceparent) traced.push(request.url);
        const location = `http://127.0.0.1:${port}/redirected`;
        response.writeHead(request.url === '/moved' ? 307 : 200, { location }).end();
      });
      const { close } = await require('./servers.cjs').listening(server);
      const { port } = server.address();
      const get = (host, path, named) =>
        new Promise((done) => http.get({ host, port, path, family: 4, headers: { host: named } }, done));
      await require('@opentelemetry/api')
        .trace.getTracer('app')
        .startActiveSpan('job', async () => {
          await fetch(`http://localhost:${port}/moved`);
          await get('127.0.0.1', '/forwarded', 'localhost');
          await get('localhost', '/virtual', 'other.test');
          await get('127.0.0.1', 'http://localhost/by-proxy', 'localhost');
        });
      close();
      return traced;
    },
    { env: { STREAMSCOPE_PROPAGATE_TO: 'localhost' } },
  );
  expect(run.result).toEqual(['/moved', '/virtual', 'http://localhost/by-proxy']);
});

test('hosts are taken as people type them, and a wildcard matches whole names only', () => {
  const hosts = parseHostList(' *.Example.com,https://llm.internal:8443/v1 [::1];');
  const listed = (address, port = 443) => isListed(hosts, address, port);
  expect([listed('a.b.example.com'), listed('llm.internal', 8443), listed('::1')]).toEqual([true, true, true]);
  expect(['example.com', 'badexample.com', 'llm.internal'].filter((address) => listed(address))).toEqual([]);
  for (const mistake of ['*', 'a.*.com', 'a=b']) expect(() => parseHostList(mistake)).toThrow('write hosts such as');
});
