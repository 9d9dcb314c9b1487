// One runtime holds the settings and all that is installed, however many instances control it.
import { expect, test } from 'vitest';
import { runApp } from './support/run-app.ts';

const modelsOf = (spans) => spans.map(({ attributes }) => attributes['gen_ai.request.model']);

test('getConfig() reports the options in force, which setConfig() replaces and a new instance adds to', async () => {
  const run = await runApp(async ({ load, connect }) => {
    const { LlmStreamInstrumentation, PERMISSIVE_CAPTURE_POLICY, start } = await load('streamscope');
    const { whole } = await connect('openai');
    const first = start({ content: 'none', exitTimeoutMs: 40_000 });
    start({ capturePolicy: PERMISSIVE_CAPTURE_POLICY });
    const second = new LlmStreamInstrumentation();
    const configs = [second.getConfig().content];
    await whole('captured');
    first.setConfig({});
    await whole('not-captured');
    return [...configs, second.getConfig()];
  });
  expect(run.result).toEqual(['full', { enabled: true }]);
  expect(modelsOf(run.calls)).toEqual(['captured', 'not-captured']);
  expect(modelsOf(run.calls.filter(({ attributes }) => attributes['gen_ai.input.messages']))).toEqual(['captured']);
});

test('only enable() undoes disable(), and it reaches a method that was bound meanwhile', async () => {
  const run = await runApp(async ({ load, connect, messages }) => {
    const { LlmStreamInstrumentation, start } = await load('streamscope');
    const { completions } = (await connect('openai')).client.chat;
    const instrumentation = start();
    instrumentation.disable();
    const isEnabled = [new LlmStreamInstrumentation().isEnabled(), start().isEnabled()];
    const create = completions.create.bind(completions);
    await create({ model: 'disabled', messages });
    instrumentation.enable();
    await create({ model: 'enabled', messages });
    return isEnabled;
  });
  expect([run.result, modelsOf(run.calls)]).toEqual([[false, false], ['enabled']]);
});

test("a restart keeps another library's wrapper, counts once, and traces requests again", async () => {
  const run = await runApp(async ({ load, require, connect, read }) => {
    const { observeStream, shutdown, start } = await load('streamscope');
    const { client, whole } = await connect('openai');
    const prototype = Object.getPrototypeOf(client.chat.completions);
    const ours = prototype.create;
    let theirCalls = 0;
    prototype.create = function (...args) {
      theirCalls++;
      return ours.apply(this, args);
    };
    const server = require('node:http').createServer((request, response) =>
      whole(request.url).then(() => response.end()),
    );
    await require('node:events').once(server.listen(0, '127.0.0.1'), 'listening');
    const visit = (path) => fetch(`http://127.0.0.1:${server.address().port}${path}`);
    await visit('/first');
    const stopping = shutdown();
    await read(observeStream(ReadableStream.from(['a']), { model: 'shut-down' }));
    start();
    await stopping;
    await visit('/second');
    server.close().closeAllConnections();
    return theirCalls;
  });
  expect([run.result, modelsOf(run.calls), run.stderr]).toEqual([2, ['/first', '/second'], '']);
  expect(run.spans.filter(({ name }) => name === 'GET')).toHaveLength(2);
});

test('nothing of ours keeps a client, or through it a dropped stream', async () => {
  const run = await runApp(
    async ({ load, connect, collectUntil }) => {
      const types = [];
      (await load('streamscope')).addSink({ emit: (event) => types.push(event.event_type) });
      const handler = await (async () => {
        const requestHandler = { handle: () => Promise.reject(new Error('no')) };
        await (await connect('bedrock', { settings: { requestHandler } })).whole('a').catch(() => {});
        return new WeakRef(requestHandler);
      })();
      await (async () => {
        const fetch = async () => Object.assign(new Response(new ReadableStream()), { holds: () => stream });
        const stream = await (await connect('openai', { settings: { fetch } })).stream('dropped');
      })();
      await collectUntil(() => types.includes('llm.operation.cancelled') && !handler.deref());
    },
    { nodeArgs: ['--expose-gc'] },
  );
  expect(run.callsTo('dropped')[0].attributes['gen_ai.stream.end_reason']).toBe('abandoned');
});

test('shutdown() delivers, leaves the process as it found it, and can be followed by start()', async () => {
  const run = await runApp(
    async ({ load, require, connect }) => {
      const { trace } = await load('@opentelemetry/api');
      const { client, stream, whole } = await connect('openai');
      const { hasSubscribers } = require('node:diagnostics_channel');
      const stateOf = () => [
        ...['exit', 'beforeExit', 'SIGTERM', 'newListener', 'removeListener'].map(
          (name) => process.listeners(name).length,
        ),
        process.on,
        process.kill,
        process.listenerCount,
        require('node:module').prototype.load,
        client.chat.completions.create,
        hasSubscribers('http.server.request.start'),
        globalThis.AI_SDK_TELEMETRY_INTEGRATIONS?.length ?? 0,
        trace.getTracer('app').startSpan('probe').isRecording(),
      ];
      const before = stateOf();
      const changed = () => stateOf().flatMap((value, index) => (value === before[index] ? [] : index));
      const { shutdown, start } = await load('streamscope');
      start();
      const open = await stream('hang');
      const whileRunning = changed();
      await shutdown();
      const afterwards = changed();
      open.controller.abort();
      await whole('unmeasured');
      start();
      await whole('restarted');
      return { whileRunning, afterwards };
    },
    { preload: [], format: 'cjs' },
  );
  expect(run.result.whileRunning).not.toEqual([]);
  expect([run.result.afterwards, run.stderr]).toEqual([[], '']);
  expect(modelsOf(run.calls)).toEqual(['hang', 'restarted']);
  expect(run.calls[0].attributes['gen_ai.stream.end_reason']).toBe('shutdown');
});

test("spans keep their order on one clock, and follow the system's when it is set", async () => {
  const HOUR = 3_600_000;
  const run = await runApp(
    async ({ load, input }) => {
      // In place before the product loads, which ignores later fakes of the clock.
      const { now } = Date;
      let shiftMs = 0;
      Date.now = () => now() + shiftMs;
      const { start, withInvocation, withNode } = await load('streamscope');
      start();
      withInvocation(() => {
        for (let node = 0; node < 300; node++) withNode(String(node), () => {});
        shiftMs = input;
        withNode('later', () => {});
      });
    },
    { input: HOUR, preload: [] },
  );
  const [, ...nodes] = run.spans;
  expect(nodes.filter((node, index) => index > 0 && node.start < nodes[index - 1].end)).toEqual([]);
  expect(nodes.map(({ name }) => name)).toEqual([...Array.from({ length: 300 }, (_, node) => String(node)), 'later']);
  expect(Math.round((nodes.at(-1).start - nodes[0].start) / HOUR)).toBe(1);
});

test.for(['before start()', 'in place of ours'])('shutdown() leaves the globals that the app set %s', async (when) => {
  const run = await runApp(
    async ({ require, input }) => {
      const { context, logs, metrics, propagation, ROOT_CONTEXT, trace } = require('@opentelemetry/api');
      const { start, shutdown } = require('streamscope');
      const isAfter = input === 'in place of ours';
      if (isAfter) {
        start();
        for (const global of [context, logs, metrics, propagation, trace]) global.disable();
        trace.setGlobalTracerProvider({ getTracer: () => 'tracer' });
        context.setGlobalContextManager({ active: () => ROOT_CONTEXT.setValue('owner', 'context'), disable() {} });
      }
      metrics.setGlobalMeterProvider({ getMeter: () => 'meter' });
      logs.setGlobalLoggerProvider({ getLogger: () => 'logger' });
      propagation.setGlobalPropagator({ fields: () => 'fields' });
      if (!isAfter) start();
      await shutdown();
      const kept = [metrics.getMeter('a'), logs.getLogger('a'), propagation.fields()];
      return isAfter ? [...kept, trace.getTracer('a'), context.active().getValue('owner')] : kept;
    },
    { input: when, preload: [], format: 'cjs' },
  );
  const later = when === 'before start()' ? [] : ['tracer', 'context'];
  expect(run.result).toEqual(['meter', 'logger', 'fields', ...later]);
});

test('shutdown() gives `ai` its getters back, and start() watches them again', async () => {
  const run = await runApp(async ({ load, connect, read }) => {
    const { observeStream, shutdown, start } = await load('streamscope');
    const { ai, request } = await connect('vercel-ai');
    async function getterAfterCall(model) {
      const result = ai.streamText(request(model));
      await read(observeStream(result.textStream, { model }));
      return Object.getOwnPropertyDescriptor(Object.getPrototypeOf(result), 'textStream').get;
    }
    const ours = await getterAfterCall('first');
    await shutdown();
    const original = await getterAfterCall('shut-down');
    start();
    return [ours === original, (await getterAfterCall('second')) === original];
  });
  expect(run.result).toEqual([false, false]);
  expect(modelsOf(run.calls)).toEqual(['first', 'second']);
});

test("flush() resolves though the app's context manager throws", async () => {
  const run = await runApp(
    async ({ require }) => {
      const { context } = require('@opentelemetry/api');
      const { start, flush } = require('streamscope');
      start();
      context.disable();
      context.setGlobalContextManager({ active: () => JSON.parse('{'), with: (_, work) => work(), disable() {} });
      return flush().then(() => 'resolved');
    },
    { preload: [], format: 'cjs' },
  );
  expect(run.result).toBe('resolved');
  expect(run.stderr).toContain('ending failed calls');
});
