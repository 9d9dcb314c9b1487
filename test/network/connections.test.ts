// TLS, HTTP/2 and proxies.
import { createServer, request as httpRequest } from 'node:http';
import { connect as connectTcp } from 'node:net';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { listen, runApp } from '../support/run-app.ts';
import { outcomes, runUnnoticed, SEES_HTTP2, STREAMED, WHOLE } from './support.ts';

const scripts = { left: { fault: 'hang' } };

test('calls over TLS are measured, in either version of HTTP', async () => {
  const run = await runUnnoticed(
    async ({ connect, load, read }) => {
      const dispatcher = new (await load('undici')).Agent({ allowH2: true });
      const clients = {
        fetch: await connect('http'),
        https: await connect('http', { transport: 'node:http' }),
        undici: await connect('http', { transport: 'undici.fetch', module: 'undici', settings: { dispatcher } }),
        patched: await connect('openai'),
        http2: await connect('http', { transport: 'node:http2' }),
      };
      const seen = [];
      for (const [name, { stream, whole, textOf }] of Object.entries(clients)) {
        seen.push(
          await read(stream(`${name}-stream`)),
          await whole(`${name}-whole`),
          await read(stream('left'), textOf),
        );
      }
      await dispatcher.destroy();
      return seen;
    },
    { tls: true, scripts },
  );
  const names = ['fetch', 'https', 'undici', 'patched', ...(SEES_HTTP2 ? ['http2'] : [])];
  expect(names.map((name) => [outcomes(run, `${name}-stream`), outcomes(run, `${name}-whole`)])).toEqual(
    names.map(() => [STREAMED, WHOLE]),
  );
  expect(outcomes(run, 'left')).toEqual(names.map(() => 'consumer_closed cancelled'));
  expect(run.spans).toHaveLength(names.length * 3);
  const isNew = (name) => 'gen_ai.stream.connect_ms' in run.callsTo(`${name}-stream`)[0].attributes;
  expect(names.filter((name) => name !== 'patched' && !isNew(name))).toEqual([]);
});

test('a certificate that is not trusted is an error of the transport', async () => {
  const run = await runUnnoticed(
    async ({ connect, read }) => [
      await read((await connect('http', { transport: 'node:http' })).stream('https')),
      await read((await connect('openai')).stream('patched')),
    ],
    { tls: true, env: { NODE_EXTRA_CA_CERTS: '' } },
  );
  expect(run.calls.map(({ attributes }) => attributes['gen_ai.stream.end_reason'])).toEqual([
    'transport_error',
    'transport_error',
  ]);
});

/** Passes each request on to the loopback port that it names, and notes its method. */
async function startProxy() {
  const methods = [];
  const server = createServer((request, response) => {
    const { port, pathname, search } = new URL(request.url);
    const { method, headers } = request;
    methods.push(method);
    const onward = httpRequest({ host: '127.0.0.1', port, path: pathname + search, method, headers }, (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode, answer.headers), () => {}),
    );
    pipeline(request, onward, () => {});
  });
  server.on('connect', ({ method, url }, socket) => {
    methods.push(method);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connectTcp(Number(url.split(':')[1]), '127.0.0.1'), socket, () => {});
  });
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: await listen(server), methods };
}

async function proxiedApp({ connect, load, read, url, input }) {
  const [undici, { HttpsProxyAgent }] = [await load('undici'), await load('https-proxy-agent')];
  const dispatcher = new undici.ProxyAgent({ uri: input.proxy, proxyTunnel: input.tls });
  const agent = new HttpsProxyAgent(input.proxy);
  const proxy = { protocol: 'http', host: '127.0.0.1', port: new URL(input.proxy).port };
  const clients = {
    undici: ['http', { transport: 'undici.request', module: 'undici', settings: { dispatcher } }],
    patched: ['openai', { settings: { fetch: undici.fetch, fetchOptions: { dispatcher } } }],
    agent: ['http', { transport: 'node:http', settings: { agent } }],
    axios: ['http', { transport: 'axios', module: 'axios', settings: input.tls ? { httpsAgent: agent } : { proxy } }],
  };
  const seen = [];
  for (const [name, [file, options]] of Object.entries(clients)) {
    seen.push(
      await read((await connect(file, { ...options, url: url.replace('127.0.0.1', 'localhost') })).stream(name)),
    );
  }
  await dispatcher.destroy();
  return seen;
}

test.for([
  ['CONNECT', true],
  ['POST', false],
])("behind a proxy that is sent %s, the server is the provider's", async ([method, tls]) => {
  const proxy = await startProxy();
  const run = await runUnnoticed(proxiedApp, { tls, input: { proxy: proxy.url, tls } });
  const server = { 'server.address': 'localhost', 'server.port': Number(new URL(run.url).port) };
  const attributes = { ...server, 'gen_ai.stream.end_reason': 'finished', 'gen_ai.usage.output_tokens': 5 };
  expect(run.spans).toMatchObject(
    ['undici', 'patched', 'agent', 'axios'].map((name) => ({ name: `chat ${name}`, attributes })),
  );
  expect(proxy.methods).toContain(method);
});

test("a wait for a pool's one connection is not the provider's", async () => {
  const run = await runApp(
    async ({ connect, require, read }) => {
      const dispatcher = new (require('undici').Agent)({ connections: 1 });
      const agent = new (require('node:http').Agent)({ keepAlive: true, maxSockets: 1 });
      const clients = [
        await connect('http', { transport: 'undici.request', module: 'undici', settings: { dispatcher } }),
        await connect('http', { transport: 'node:http', settings: { agent } }),
      ];
      await Promise.all(clients.flatMap(({ stream }) => [read(stream('slow')), read(stream('queued'))]));
    },
    {
      answer: (_request, _response, body) => body.includes('slow') && sleep(2500, false),
      env: { STREAMSCOPE_STALL_AFTER_MS: '1200' },
    },
  );
  const attributes = { 'gen_ai.stream.bottleneck': 'connect', 'gen_ai.stream.end_reason': 'finished' };
  expect(run.callsTo('queued')).toMatchObject([{ attributes }, { attributes }]);
  expect(run.stalls.map((span) => span.attributes['gen_ai.request.model'])).not.toContain('queued');
  // Each of the two waited for 2.5 s.
  expect(run.sum('gen_ai.stream.ttft', { 'gen_ai.request.model': 'queued' })).toBeLessThan(2.5);
});

test("a wait in the queue of a client's own `fetch` is not the provider's", async () => {
  const run = await runApp(async ({ connect, read, require }) => {
    const queued = (...args) =>
      require('node:timers/promises')
        .setTimeout(3000)
        .then(() => fetch(...args));
    await read((await connect('openai', { settings: { fetch: queued } })).stream('queued'));
  });
  expect(run.callsTo('queued')).toMatchObject([{ attributes: { 'gen_ai.stream.bottleneck': 'connect' } }]);
  expect(run.sum('gen_ai.stream.ttft')).toBeLessThan(3);
});
