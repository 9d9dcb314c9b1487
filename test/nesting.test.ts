// What work inside a Registry's adapter takes over from the operation around it.
import { beforeAll, expect, test } from 'vitest';
import { runApp } from './support/run-app.ts';
import { CANARY } from './support/wires/sse.ts';

let run;

beforeAll(async () => {
  run = await runApp(
    async ({ connect, load, read, CANARY: secret }) => {
      const { addSink, createCollectingSink, observeStream, withInvocation } = await load('streamscope');
      const sink = createCollectingSink();
      addSink(sink);
      const [ai, openai] = [await connect('vercel-ai'), await connect('openai')];
      async function* texts({ stream, textOf }, ...models) {
        for (const model of models) for await (const chunk of await stream(model)) yield textOf(chunk) ?? '';
      }
      const instrumentation = {
        capturePolicy: { content: 'none' },
        config: { sink: { emit() {} }, source: { library: 'app', library_version: '1' } },
      };
      const fail = () => Promise.reject(new Error(secret));
      const tool = { inputSchema: ai.ai.jsonSchema({ type: 'object' }), execute: fail };
      async function* streamText() {
        await withInvocation(fail).catch(() => {});
        await ai.ai.generateText(ai.request('tool', { tools: { weather: tool } }));
        yield* texts(ai, 'nested');
      }
      const adapter = { name: 'main', pricing: {}, createLLMPort: () => ({ streamText }) };
      await read((await connect('registry', { adapter, settings: { instrumentation } })).stream('gpt-4o'));

      async function lastEventsOf(work) {
        sink.clear();
        await work();
        return [sink.events[0].data, sink.events.at(-1).data];
      }
      const turns = (...models) => read(observeStream(texts(openai, ...models), { provider: 'openai' }));
      return {
        priced: await lastEventsOf(() =>
          withInvocation({ taskType: 'agent' }, () => turns('gpt-4o-mini', 'gpt-4o-mini')),
        ),
        thinking: await lastEventsOf(() => turns('thinks', 'gpt-4o-mini')),
        partly: await lastEventsOf(() => turns('gpt-4o-mini', 'gpt-4.1')),
      };
    },
    {
      env: { STREAMSCOPE_CONTENT: 'full' },
      scripts: {
        'gpt-4o-mini': { served: 'gpt-4o-mini' },
        'gpt-4.1': { usage: null },
        tool: { tool: true, texts: [] },
        thinks: { think: 'hm', texts: Array(4).fill(''), fault: 'truncate' },
      },
    },
  );
});

test("a Registry's tighter content policy holds for a framework, tool or scope that its adapter runs", () => {
  const { traceId } = run.callsTo('nested')[0];
  const spans = run.spans.filter((span) => span.traceId === traceId);
  expect(spans.filter(({ events }) => events.some(({ name }) => name === 'exception'))).toHaveLength(2);
  expect(JSON.stringify(spans)).not.toContain(CANARY);
  expect(JSON.stringify(run.callsTo('gpt-4o-mini'))).toContain(CANARY);
});

test("a nested call has the Registry's task type", () => {
  expect(run.callsTo('nested')).toMatchObject([{ attributes: { 'gen_ai.task_type': 'briefing' } }]);
});

test("an operation's first event has its invocation's task type", () => {
  expect(run.result.priced[0].task_type).toBe('agent');
});

test('an operation has no cost if one of its answered calls gave no usage', () => {
  expect(run.result.priced[1].aggregate_cost.totalUSD).toBeGreaterThan(0);
  expect(run.result.partly[1]).not.toHaveProperty('aggregate_cost');
});

test('nor if one was cut short while it was still reasoning', () => {
  expect(run.result.thinking[1]).toHaveProperty('aggregate_usage');
  expect(run.result.thinking[1]).not.toHaveProperty('aggregate_cost');
});
