// The parts that are loaded or wrapped only when they are first needed.
import { expect, test } from 'vitest';
import { runApp, runNode } from './support/run-app.ts';

test("the preload loads no price table and no SDK for the app's metrics or logs", async () => {
  const source = `console.log(JSON.stringify([...Object.keys(require.cache), ...process.moduleLoadList]))`;
  const run = await runNode(() => ['--require', 'streamscope/register', '--input-type=commonjs', '-e', source]);
  const loaded = JSON.parse(run.stdout);
  expect(loaded.some((name) => name.endsWith('dist/index.js'))).toBe(true);
  expect(loaded.filter((name) => /\.lazy\.js$|^NativeModule (zlib|https)$/.test(name))).toEqual([]);
});

test("the resource settles by itself, so that flush() asks the app's observable instruments", async () => {
  const run = await runApp(async ({ require, until }) => {
    const { metrics, trace } = require('@opentelemetry/api');
    const { resource } = trace.getTracer('app').startSpan('probe');
    await until(() => !resource.asyncAttributesPending);
    metrics
      .getMeter('app')
      .createObservableGauge('app.level')
      .addCallback((result) => result.observe(3));
    await require('streamscope').flush();
    process.reallyExit(0);
  });
  expect(run.metrics.map(({ name }) => name)).toContain('app.level');
});

test('a file that cannot be loaded costs its telemetry, and throws nothing into the app', async () => {
  const run = await runApp(async ({ require }) => {
    const { prototype } = require('node:module');
    const { require: original } = prototype;
    prototype.require = function (name) {
      if (name.endsWith('.lazy.js')) throw new Error('gone');
      return original.call(this, name);
    };
    const { logs, metrics } = require('@opentelemetry/api');
    metrics.getMeter('app').createCounter('app.count').add(1);
    logs.getLogger('app').emit({ body: 'line' });
    return 'went on';
  });
  expect([run.result, run.stderr]).toEqual(['went on', expect.stringMatching(/metrics SDK failed[^]*logs SDK failed/)]);
});

test("an app's own sampler sees a call's attributes, though our SDK is running", async () => {
  const run = await runApp(async ({ require, connect, read }) => {
    const { TracerProvider } = require('@opentelemetry/sdk-trace');
    const seen = [];
    const sampler = { shouldSample: (...args) => (seen.push(args[4]['gen_ai.request.model']), { decision: 0 }) };
    require('streamscope').start().setTracerProvider(new TracerProvider({ sampler }));
    await read((await connect('openai')).stream('sampled'));
    return seen;
  });
  expect(run.result).toEqual(['sampled']);
});

test('after shutdown() and start(), a write counts once though another library has wrapped ours', async () => {
  const run = await runApp(async ({ require, connect, read }) => {
    const { createServer, ServerResponse } = require('node:http');
    const { shutdown, start } = require('streamscope');
    const openai = await connect('openai');
    const relay = async (_, response) => (await read(openai.stream('model')), response.write('12345'), response.end());
    const { visit, close } = await require('./servers.cjs').listening(createServer(relay));
    await (await visit('/')).text();
    const { write } = ServerResponse.prototype;
    ServerResponse.prototype.write = function (...args) {
      return write.apply(this, args);
    };
    await shutdown();
    start({ streamChunkCapture: 'full' });
    await (await visit('/')).text();
    close();
  });
  const writes = run.spans.flatMap(({ events }) => events).filter(({ name }) => name === 'gen_ai.delivery.writes');
  expect(writes.map(({ attributes }) => attributes['streamscope.series.sizes'])).toEqual([[5]]);
});

test('node:http is watched though a mocking library has replaced its class before the first request', async () => {
  const run = await runApp(async ({ require, url, messages }) => {
    const http = require('node:http');
    http.ClientRequest = class extends http.ClientRequest {};
    const request = http.request(`${url}/v1/chat/completions`, { method: 'POST' });
    request.end(JSON.stringify({ model: 'plain', messages, stream: true }));
    await require('node:stream/consumers').text((await require('node:events').once(request, 'response'))[0]);
  });
  expect(run.callsTo('plain')).toHaveLength(1);
});
