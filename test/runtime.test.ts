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

test("disable() takes the patches out until enable(), and leaves another library's wrapper in place", async () => {
  const run = await runApp(
    async ({ load, connect }) => {
      const { OpenAI } = await load('openai');
      const { prototype } = OpenAI.Chat.Completions;
      const original = prototype.create;
      const { LlmStreamInstrumentation, start } = await load('streamscope');
      const { whole } = await connect('openai');
      const instrumentation = start();
      instrumentation.disable();
      const seen = { isRestored: prototype.create === original, theirCalls: 0 };
      seen.isEnabled = [new LlmStreamInstrumentation().isEnabled(), start().isEnabled()];
      await whole('disabled');
      instrumentation.enable();
      await whole('enabled');

      const ours = prototype.create;
      prototype.create = function (...args) {
        seen.theirCalls++;
        return ours.apply(this, args);
      };
      instrumentation.disable();
      await whole('disabled-beneath');
      instrumentation.enable();
      await whole('enabled-beneath');
      return seen;
    },
    { preload: [], format: 'cjs' },
  );
  expect(run.result).toEqual({ isRestored: true, isEnabled: [false, false], theirCalls: 2 });
  expect(modelsOf(run.calls)).toEqual(['enabled', 'enabled-beneath']);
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

test("a trace keeps one clock when the system's is set, and the next trace follows the new time", async () => {
  const HOUR = 3_600_000;
  const run = await runApp(
    async ({ load, connect, input }) => {
      const { withInvocation } = await load('streamscope');
      const { whole } = await connect('openai');
      await withInvocation(async () => {
        await whole('before');
        const { now } = Date;
        Date.now = () => now() - input;
        await whole('after');
      });
      await whole('next-trace');
    },
    { input: HOUR },
  );
  const [before, after, next] = ['before', 'after', 'next-trace'].map((model) => run.callsTo(model)[0]);
  expect(after.start).toBeGreaterThanOrEqual(before.end);
  expect(Math.round((next.start - after.end) / HOUR)).toBe(-1);
});
