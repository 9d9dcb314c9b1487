// The streaming observability specification, on the real Registry.
import { beforeAll, describe, expect, test } from 'vitest';
import { parseByContract } from './support/contract.ts';
import { runApp } from './support/run-app.ts';
import { CANARY } from './support/wires/sse.ts';

const typesOf = (events) => events.map(({ event_type }) => event_type.slice('llm.'.length));
const dataOf = (events, type) => events.find(({ event_type }) => event_type === `llm.${type}`).data;
const HEALTHY = ['operation.started', 'attempt.started', 'attempt.completed', 'operation.completed'];
const FAILED = ['operation.started', 'attempt.started', 'attempt.failed', 'operation.failed'];
const CANCELLED = ['operation.started', 'attempt.started', 'attempt.failed', 'operation.cancelled'];
const WALKED = [
  'operation.started',
  'attempt.started',
  'attempt.failed',
  'fallback.selected',
  'attempt.started',
  'attempt.completed',
  'operation.completed',
];

/** The operation span of a scenario's events, and the spans under it. */
function spansOf(run, events) {
  const id = events[0].trace_context.traceparent.split('-')[2];
  return {
    operation: run.spans.find((span) => span.id === id),
    calls: run.calls.filter(({ parentId }) => parentId === id),
  };
}

describe('over the OpenAI adapter', () => {
  let run;
  let events;
  const scripts = {
    'gpt-4o': { usage: { input: 100, output: 5, cached: 40 } },
    'all-cached': { usage: { input: 100, output: 5, cached: 100 } },
    unmetered: { usage: null },
    'only-tool': { tool: true, texts: [] },
    thinking: { think: 'hmm' },
    structured: { texts: ['{"city":', '"Oslo"', '}'] },
    revised: [{ texts: ['{"x":2}'] }, { texts: ['{"city":"Oslo"}'] }],
    invalid: { texts: [`{"${CANARY}":1}`] },
    'gpt-4o-mini': [{ tool: true, texts: [] }, {}],
    unauthorised: { status: 401 },
    reset: { fault: 'reset', gated: true },
  };

  beforeAll(async () => {
    run = await runApp(
      async ({ load, connect, read, requested, release, withManualTimeout }) => {
        const { addSink, createCollectingSink } = await load('streamscope');
        const { z } = await load('zod');
        const { withObservabilityContext } = await load('@llm-ports/core');
        const sink = createCollectingSink();
        addSink({ emit: () => Promise.reject(new Error('a sink rejects')) });
        addSink({ emit: () => JSON.parse('a sink throws') });
        addSink(sink);
        const hooks = [];
        const observability = Object.fromEntries(
          ['onCost', 'onTokenUsage', 'onCacheHit'].map((hook) => [hook, (event) => hooks.push([hook, event.totalUsd])]),
        );
        const cost = {
          check: async () => ({ allowed: true }),
          recordCost: async (_, usd) => hooks.push(['budget', usd]),
        };
        const { port, registryOf, request } = await connect('registry');
        const direct = await connect('openai');
        const schema = z.object({ city: z.string() });
        const weather = {
          name: 'weather',
          description: 'Weather',
          inputSchema: schema,
          execute: async () => (await direct.whole('in-tool')).id,
        };
        const withSettings = async (settings, ...models) => (await connect('registry', { settings })).port(...models);
        const ownSink = createCollectingSink();
        const instrumentation = { config: { sink: ownSink, source: { library: 'app', library_version: '1' } } };

        const scenarios = {
          healthy: async () => read((await withSettings({ observability, cost }, 'gpt-4o')).streamText(request)),
          allCached: () => read(port('all-cached').streamText(request)),
          unmetered: () => read(port('unmetered').streamText(request)),
          onlyTool: () => read(port('only-tool').streamText(request)),
          thinking: () => read(port('thinking').streamText(request)),
          structured: () => read(port('structured').streamStructured({ ...request, schema })),
          chatLeftAtFinish: () => read(port('a').streamChat(request), ({ type }) => type === 'step-finish'),
          walk: () => read(port('down', 'a').streamText(request)),
          exhausted: () => read(port('down', 'unauthorised').streamText(request)),
          midStream: () =>
            read(port('reset', 'a').streamText(request), (_, count) => void (count === 1 && release('reset'))),
          forced: () => read(port('down', 'a').streamText({ ...request, forceProviderAlias: 'a' })),
          unpulled: async () => void (await port('a').streamText(request).return()),
          unrouted: () => read(port('a').streamText({ ...request, taskType: 'other' })),
          text: () => port('down', 'a').generateText(request),
          revised: () => port('revised').generateStructured({ ...request, schema }),
          invalid: () => port('invalid').generateStructured({ ...request, schema }),
          agent: () => port('gpt-4o-mini').runAgent({ ...request, tools: { weather } }),
          embeddings: () =>
            registryOf('text-embedding-3-small')
              .getEmbeddingsPort()
              .generateEmbeddings({ taskType: 'briefing', inputs: ['a'] }),
          timeout: () =>
            withManualTimeout(async (perAttemptTimeoutMs, expire) => {
              void requested('silence').then(expire);
              return (await withSettings({ perAttemptTimeoutMs }, 'silence', 'a')).generateText(request);
            }),
          session: () => read(registryOf('a').openCostSession({ budgetUSD: 1 }).getPort().streamText(request)),
          ownIds: () =>
            read(
              withObservabilityContext(port('a'), { operation_id: 'mine', conversation_id: 'talk' }).streamText(
                request,
              ),
            ),
          ownSink: async () =>
            (await withSettings({ instrumentation }, 'tool-then-answer')).runAgent({ ...request, tools: { weather } }),
        };
        const result = {};
        for (const [name, scenario] of Object.entries(scenarios)) {
          await scenario().catch(() => {});
          result[name] = [...sink.events];
          sink.clear();
        }
        return { events: result, hooks, ownEvents: ownSink.events.map(({ event_type }) => event_type) };
      },
      { scripts },
    );
    ({ events } = run.result);
  });

  test.each([
    ['healthy', HEALTHY],
    ['structured', HEALTHY],
    ['chatLeftAtFinish', HEALTHY],
    ['forced', HEALTHY],
    ['session', HEALTHY],
    ['revised', HEALTHY],
    ['agent', HEALTHY],
    ['embeddings', HEALTHY],
    ['walk', WALKED],
    ['text', WALKED],
    ['timeout', WALKED],
    ['exhausted', [...WALKED.slice(0, 5), 'attempt.failed', 'operation.failed']],
    ['midStream', FAILED],
    ['invalid', FAILED],
    ['unrouted', ['operation.started', 'operation.failed']],
    ['unpulled', []],
  ])('%s emits its sequence', (name, sequence) => {
    expect(typesOf(events[name])).toEqual(sequence);
  });

  test("every event passes the contract's schemas, with no field of our own", () => {
    const all = Object.values(events).flat();
    expect(all.map((event) => parseByContract(event))).toEqual(all);
    expect(new Set(all.map(({ event_id }) => event_id)).size).toBe(all.length);
  });

  test('a healthy stream has its stats, counts, usage and cache stats, and no preview', () => {
    expect(dataOf(events.healthy, 'operation.started')).toEqual({
      task_type: 'briefing',
      method: 'streamText',
      provider_chain: ['gpt-4o'],
    });
    const completed = dataOf(events.healthy, 'attempt.completed');
    expect(completed).toMatchObject({
      response_char_count: 5 * (CANARY.length + 1),
      provider_response_id: 'response-1',
      final_model_id: 'served-model',
      usage: { inputTokens: 100, outputTokens: 5, totalTokens: 105, cachedInputTokens: 40 },
      cache_stats: { provider_cache: { status: 'partial', read_input_tokens: 40 } },
    });
    expect(completed).not.toHaveProperty('response_preview');
    expect(dataOf(events.allCached, 'attempt.completed').cache_stats.provider_cache.status).toBe('hit');

    const { operation } = spansOf(run, events.healthy);
    expect(Object.keys(completed.stream_stats)).toHaveLength(6);
    for (const [name, value] of Object.entries(completed.stream_stats))
      expect(operation.attributes[`gen_ai.stream.${name}`]).toBe(value);
  });

  test("the app's hooks and budget fire once, and the cost is the one that they got", () => {
    const { hooks } = run.result;
    expect(hooks.map(([name]) => name)).toEqual(['onCost', 'onTokenUsage', 'onCacheHit', 'budget']);
    const { operation, calls } = spansOf(run, events.healthy);
    expect(calls[0].attributes).toMatchObject({
      'gen_ai.usage.cost.amount': hooks[0][1],
      'gen_ai.usage.cost.source': 'registry',
    });
    expect(dataOf(events.healthy, 'operation.completed').aggregate_cost.totalUSD).toBe(hooks[0][1]);
    expect(run.sum('gen_ai.client.cost', { 'gen_ai.request.model': 'gpt-4o' })).toBe(hooks[0][1]);
    expect(run.sum('gen_ai.client.cache.read_tokens', { 'gen_ai.request.model': 'gpt-4o' })).toBe(40);
    expect(Object.keys(operation.attributes).filter((name) => /model|cost/.test(name))).toEqual([]);
  });

  test('unknown usage, cost and TTFT are absent', () => {
    expect(Object.keys(dataOf(events.unmetered, 'attempt.completed'))).not.toEqual(
      expect.arrayContaining([expect.stringMatching(/usage|cost|cache/)]),
    );
    expect(dataOf(events.unmetered, 'operation.completed')).not.toHaveProperty('aggregate_usage');
    expect(dataOf(events.onlyTool, 'attempt.completed').stream_stats).toEqual({
      chunk_count: 0,
      total_stream_duration_ms: expect.any(Number),
      termination: 'complete',
    });
  });

  test('the attempt sees the reasoning and tool calls that the adapter drops', () => {
    const [tool] = spansOf(run, events.onlyTool).calls;
    expect(tool.attributes).toHaveProperty(['gen_ai.stream.ttft_ms']);
    expect(tool.attributes).not.toHaveProperty(['gen_ai.stream.time_to_first_text_ms']);
    const [{ attributes }] = spansOf(run, events.thinking).calls;
    expect(attributes['gen_ai.stream.ttft_ms']).toBeLessThan(attributes['gen_ai.stream.time_to_first_text_ms']);
  });

  test('a walk records the failed attempt and the fallback on the operation', () => {
    const { operation, calls } = spansOf(run, events.walk);
    expect(calls.map(({ name, failed }) => [name, failed])).toEqual([
      ['chat down', true],
      ['chat a', false],
    ]);
    expect(operation).toMatchObject({
      name: 'gen_ai.streamText',
      failed: false,
      attributes: { 'gen_ai.provider_chain': ['down', 'a'] },
    });
    expect(operation.events).toMatchObject([
      {
        name: 'exception',
        attributes: {
          'exception.type': 'ServiceUnavailableError',
          'http.response.status_code': 503,
          'exception.stacktrace': expect.stringContaining('    at '),
        },
      },
      {
        name: 'gen_ai.fallback',
        attributes: { 'gen_ai.fallback.from_provider_alias': 'down', 'gen_ai.fallback.to_provider_alias': 'a' },
      },
    ]);
    expect(operation.attributes['gen_ai.stream.ttft_ms']).toBeGreaterThan(calls[0].end - operation.start);
    expect(dataOf(events.walk, 'attempt.completed').stream_stats.ttft_ms).toBeLessThan(
      operation.attributes['gen_ai.stream.ttft_ms'],
    );
    expect(events.walk[4].data).toEqual({
      provider_alias: 'a',
      model_id: 'a',
      attempt_number: 2,
      is_retry: false,
      is_fallback: true,
    });
    expect(dataOf(events.walk, 'attempt.failed')).toEqual({
      latency_ms: expect.any(Number),
      error: expect.objectContaining({ cause_category: 'provider_unavailable' }),
    });
    expect(run.sum('gen_ai.client.fallbacks', { 'gen_ai.request.model': 'down' })).toBe(3);
  });

  test("the Registry's own timeout is a failure, not a cancellation", () => {
    expect(spansOf(run, events.timeout).calls[0].attributes['error.type']).toBe('timeout');
  });

  test('each further call in an attempt has its own span, and the operation sums them', () => {
    const agent = spansOf(run, events.agent);
    expect(agent.calls.map(({ name }) => name)).toEqual(['chat gpt-4o-mini', 'chat in-tool', 'chat gpt-4o-mini']);
    expect(agent.operation).toMatchObject({
      name: 'gen_ai.runAgent',
      attributes: { 'gen_ai.usage.input_tokens': 21, 'gen_ai.usage.output_tokens': 15 },
    });
    expect(agent.calls.map(({ attributes }) => attributes['gen_ai.usage.cost.source'])).toEqual([
      'registry',
      undefined,
      'registry',
    ]);
    expect(spansOf(run, events.revised).calls).toHaveLength(2);
    expect(dataOf(events.revised, 'attempt.completed').usage.totalTokens).toBe(24);
  });

  test('embeddings have input tokens and a cost', () => {
    const { operation, calls } = spansOf(run, events.embeddings);
    expect(operation.name).toBe('gen_ai.generateEmbeddings');
    expect(calls).toMatchObject([
      {
        name: 'embeddings text-embedding-3-small',
        attributes: { 'gen_ai.usage.input_tokens': 7, 'gen_ai.usage.cost.amount': expect.closeTo(1.4e-7, 12) },
      },
    ]);
  });

  test("the app's own ids and sink keep working", () => {
    expect(events.ownIds.map(({ operation_id }) => operation_id)).toEqual(Array(4).fill('mine'));
    expect(spansOf(run, events.ownIds).calls[0].attributes['gen_ai.conversation.id']).toBe('talk');
    expect(run.result.ownEvents).toEqual(
      expect.arrayContaining(['agent.tool.called', 'agent.tool.returned', 'llm.operation.completed']),
    );
  });

  test("a faulty sink is logged once, and a validator's text goes nowhere", () => {
    expect(run.stderr.match(/streamscope: .*/g)).toEqual([expect.stringContaining('a sink failed')]);
    expect(JSON.stringify([run.exports, events, run.stderr])).not.toContain(CANARY);
  });
});

describe('over a custom adapter', () => {
  let run;
  let events;

  beforeAll(async () => {
    run = await runApp(async ({ load, connect, read }) => {
      const { addSink, createCollectingSink } = await load('streamscope');
      const { readStreamCompleteCallback } = await load('@llm-ports/core');
      const { trace } = await load('@opentelemetry/api');
      const direct = await connect('openai');
      const inner = await connect('registry');
      const sink = createCollectingSink();
      const stop = addSink(sink);
      const meta = {
        usage: { inputTokens: 3, outputTokens: 2, totalTokens: 5 },
        cost: { inputUSD: 1, outputUSD: 2, totalUSD: 3 },
        modelId: 'own-1',
        providerAlias: 'own',
      };
      const circular = {};
      circular.self = circular;
      const activeIds = {};
      const activeId = () => trace.getActiveSpan()?.spanContext().spanId ?? null;
      const streams = {
        async *plain(options) {
          activeIds.source = activeId();
          try {
            yield* ['a', 'bc'];
          } finally {
            queueMicrotask(() => readStreamCompleteCallback(options)(meta));
          }
        },
        async *single() {
          yield 'a';
        },
        async *partials() {
          yield* [{ a: 1 }, circular, { a: 12 }];
        },
        async *aborts() {
          yield 'a';
          throw new DOMException('stop', 'AbortError');
        },
        throws() {
          throw new RangeError('before any iterable');
        },
        async *twoTurns() {
          for (const model of ['first', 'second'])
            for await (const chunk of await direct.stream(model)) yield direct.textOf(chunk) ?? '';
        },
        nested: () => inner.stream('inner'),
      };
      class Port {
        #model;
        constructor(model) {
          this.#model = model;
        }
        streamText(options) {
          return streams[this.#model](options);
        }
        streamStructured(options) {
          return this.streamText(options);
        }
        async generateText() {
          return {
            text: 'hello',
            ...meta,
            usage: { inputTokens: 0, outputTokens: 0, totalTokens: 0 },
            cost: { inputUSD: 0, outputUSD: 0, totalUSD: 0 },
          };
        }
      }
      const adapter = { name: 'own', pricing: {}, createLLMPort: (model) => Object.freeze(new Port(model)) };
      const { port, request } = await connect('registry', {
        adapter,
        settings: { runtimeFallback: { shouldFallback: () => true } },
      });
      const scenarios = {
        plain: () => read(port('plain').streamText(request), () => void (activeIds.loop = activeId())),
        single: () => read(port('single').streamText(request)),
        partials: () => read(port('partials').streamStructured(request)),
        aborts: () => read(port('aborts').streamText(request)),
        walk: () => read(port('throws', 'single').streamText(request)),
        left: () => read(port('plain').streamText(request), () => true),
        twoTurns: () => read(port('twoTurns').streamText(request)),
        nested: () => read(port('nested').streamText(request)),
        zeros: () => port('zeros').generateText(request),
        unheard: () => (stop(), read(port('single').streamText(request))),
      };
      const result = {};
      for (const [name, scenario] of Object.entries(scenarios)) {
        await scenario();
        result[name] = [...sink.events];
        sink.clear();
      }
      return { events: result, activeIds };
    });
    ({ events } = run.result);
  });

  test.each([
    ['plain', HEALTHY],
    ['walk', WALKED],
    ['aborts', CANCELLED],
    ['left', CANCELLED],
    ['unheard', []],
  ])('%s emits its sequence', (name, sequence) => {
    expect(typesOf(events[name])).toEqual(sequence);
    expect(events[name].map((event) => parseByContract(event))).toEqual(events[name]);
  });

  test("usage from the iterator's finally reaches the attempt", () => {
    expect(spansOf(run, events.plain).calls).toMatchObject([
      {
        name: 'chat plain',
        attributes: {
          'gen_ai.provider.name': 'own',
          'gen_ai.response.model': 'own-1',
          'gen_ai.usage.output_tokens': 2,
          'gen_ai.usage.cost.amount': 3,
          'gen_ai.stream.chunk_count': 2,
        },
      },
    ]);
    expect(dataOf(events.plain, 'attempt.completed')).toMatchObject({
      usage: { totalTokens: 5 },
      cost: { totalUSD: 3 },
      response_char_count: 3,
    });
  });

  test("our context is active while the source opens, and not in the consumer's loop", () => {
    expect(run.result.activeIds).toEqual({ source: spansOf(run, events.left).calls[0].id, loop: null });
  });

  test('one chunk has no percentiles', () => {
    expect(Object.keys(dataOf(events.single, 'attempt.completed').stream_stats)).toEqual([
      'ttft_ms',
      'total_stream_duration_ms',
      'chunk_count',
      'termination',
    ]);
  });

  test('partial objects count as their JSON, and a circular one as 0', () => {
    expect(dataOf(events.partials, 'attempt.completed')).toMatchObject({
      response_char_count: '{"a":1}{"a":12}'.length,
      stream_stats: { chunk_count: 3 },
    });
  });

  test("an adapter's zeros are not reported as usage or cost", () => {
    expect(
      Object.keys(spansOf(run, events.zeros).calls[0].attributes).filter((name) => name.startsWith('gen_ai.usage')),
    ).toEqual([]);
  });

  test('a call that a streaming adapter makes later still belongs to the operation', () => {
    const { operation, calls } = spansOf(run, events.twoTurns);
    expect(calls.map(({ name }) => name)).toEqual(['chat first', 'chat second']);
    expect(operation.attributes['gen_ai.usage.output_tokens']).toBe(10);
  });

  test('a Registry under a Registry counts its call once', () => {
    const { operation } = spansOf(run, events.nested);
    expect(run.calls.filter(({ traceId }) => traceId === operation.traceId).map(({ name }) => name)).toEqual([
      'chat inner',
    ]);
    expect(operation.attributes['gen_ai.usage.output_tokens']).toBe(5);
    expect(run.count('gen_ai.client.operation.duration', { 'gen_ai.request.model': 'nested' })).toBe(0);
  });
});

test("an adapter keeps the state that it writes to itself, under the Registry's own instrumentation too", async () => {
  const run = await runApp(async ({ connect }) => {
    const counting = {
      calls: 0,
      async generateText() {
        return { text: String(++this.calls), usage: { inputTokens: 1, outputTokens: 1, totalTokens: 2 }, modelId: 'a' };
      },
    };
    const instrumentation = { config: { sink: { emit() {} }, source: { library: 'app', library_version: '1' } } };
    const { whole } = await connect('registry', {
      adapter: { name: 'own', pricing: {}, createLLMPort: () => counting },
      settings: { instrumentation },
    });
    return [(await whole('a')).text, (await whole('a')).text, counting.calls];
  });
  expect([run.result, run.calls.length]).toEqual([['1', '2', 2], 2]);
});

test('over the Vercel adapter, which has no patched client, each call counts once', async () => {
  const run = await runApp(async ({ connect, read }) => {
    const { stream, whole } = await connect('registry', { adapter: 'vercel' });
    await read(stream('streamed'));
    await whole('whole');
  });
  expect(run.spans.map(({ name }) => name)).toEqual([
    'gen_ai.streamText',
    'chat streamed',
    'gen_ai.generateText',
    'chat whole',
  ]);
  expect(run.calls.map(({ attributes }) => attributes)).toMatchObject([
    { 'gen_ai.stream.chunk_count': 5 },
    { 'gen_ai.usage.output_tokens': 5 },
  ]);
  expect(run.count('gen_ai.client.operation.duration')).toBe(2);
});
