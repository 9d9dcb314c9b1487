// What work inside a Registry's adapter takes over from the operation around it.
import { beforeAll, expect, test } from 'vitest';
import { runApp } from './support/run-app.ts';
import { CANARY } from './support/wires/sse.ts';

let run;

beforeAll(async () => {
  run = await runApp(
    async ({ connect, load, read }) => {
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
      const adapter = { name: 'main', pricing: {}, createLLMPort: () => ({ streamText: () => texts(ai, 'nested') }) };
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
        partly: await lastEventsOf(() => turns('gpt-4o-mini', 'gpt-4.1')),
      };
    },
    {
      env: { STREAMSCOPE_CONTENT: 'full' },
      scripts: { 'gpt-4o-mini': { served: 'gpt-4o-mini' }, 'gpt-4.1': { usage: null } },
    },
  );
});

test("a Registry's tighter content policy holds for a framework that its adapter calls", () => {
  const { traceId } = run.callsTo('nested')[0];
  expect(JSON.stringify(run.spans.filter((span) => span.traceId === traceId))).not.toContain(CANARY);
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
