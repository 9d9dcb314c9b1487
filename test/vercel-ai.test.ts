import { build } from 'esbuild';
import * as fc from 'fast-check';
import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { providerOfAiModel } from '../src/wire/providers.ts';
import { Reading } from '../src/wire/reading.ts';
import { aiEmbeddings, aiModel, aiOutput } from '../src/wire/vercel-ai.ts';
import { countsReadFrom, payloadsOf } from './support/any-payload.ts';
import { ROOT, runApp } from './support/run-app.ts';
import { CANARY } from './support/wires/sse.ts';

const BUNDLE = `${ROOT}/.scratch/ai-bundle-${randomUUID()}.mjs`;
const agent = [{ tool: true, texts: [] }, {}];
const object = { texts: ['{"a"', ':', '1', '}'] };
const long = { texts: Array(200).fill('word ') };
const scripts = {
  'agent-stream': agent,
  'agent-whole': agent,
  'agent-class': agent,
  'tool-throws': agent,
  'slow-tool': agent,
  object,
  'object-stream': object,
  'object-cut': { ...object, fault: 'truncate' },
  'object-left': { ...object, fault: 'hang' },
  'backed-object': object,
  priced: { served: 'gpt-4o', usage: { input: 1000, cached: 600, output: 50 } },
  dropped: long,
  resumed: long,
  shared: long,
  slow: { texts: Array(40).fill('word ') },
  'response-cancelled': { fault: 'hang' },
  'low-memory': { fault: 'hang' },
  'timed-out': { fault: 'hang' },
  'embed-retried': [{ status: 429 }, {}],
};

/** All that works through the hooks alone, and so in a bundle too. */
async function hookedApp({ connect, load, input, read, collectUntil, withSteadyClock, CANARY: secret }) {
  const { ai, openai, request, stream, whole } = await connect('vercel-ai', { module: input });
  const { addSink, observe, withInvocation, drain, LlmTokenEvent, LlmStreamInstrumentation } =
    await load('streamscope');
  const events = [];
  addSink({ emit: (event) => events.push(event) });
  const schema = ai.jsonSchema({ type: 'object' });
  const withTool = (execute) => ({ tools: { weather: { inputSchema: schema, execute } }, stopWhen: ai.isStepCount(3) });
  const sky = async () => ({ sky: secret });

  const heard = [];
  ai.registerTelemetry({
    onEnd: ({ model }) => void (model && heard.push(model.modelId)),
    executeLanguageModelCall: ({ execute }) => execute(),
  });
  await read(
    ai.streamText(
      request(
        'agent-stream',
        withTool(async () => (await whole('in-tool'), sky())),
      ),
    ).textStream,
  );
  await ai.generateText(request('agent-whole', withTool(sky)));
  await ai.generateText(
    request(
      'tool-throws',
      withTool(() => Promise.reject(new RangeError(secret))),
    ),
  );
  await read(ai.streamText(request('limit-once', { maxRetries: 1 })).textStream);
  await read(stream('priced'));
  await read(stream('truncate'));
  await withSteadyClock((pass) => read(stream('slow'), () => pass(10)));
  const hidden = { recordInputs: false, recordOutputs: false };
  await read(ai.streamText(request('hidden', { telemetry: hidden })).textStream);
  await ai.generateText(request('opted-out', { telemetry: { isEnabled: false } }));

  await ai.generateObject(request('object', { schema }));
  await read(ai.streamObject(request('object-stream', { schema })).partialObjectStream);
  await ai.embed({ model: openai.embedding('embed-retried'), value: secret });
  const oneAtATime = { specificationVersion: 'v4', overrideMaxEmbeddingsPerCall: () => 1 };
  const batched = ai.wrapEmbeddingModel({ model: openai.embedding('embed-many'), middleware: oneAtATime });
  await ai.embedMany({ model: batched, values: [secret, secret, secret] });

  const tokens = [];
  const stop = observe((event) => void (event instanceof LlmTokenEvent && tokens.push(event)), { tokens: true });
  await withInvocation({ invocationId: 'mine' }, () => read(stream('tokens')));
  await drain();
  stop();

  await (async () => void (await stream('dropped', new AbortController().signal).getReader().read()))();
  const isDropped = () => events.some(({ event_type }) => event_type === 'llm.operation.cancelled');
  await collectUntil(isDropped);

  new LlmStreamInstrumentation().disable();
  await whole('disabled');
  const types = events.map(({ event_type }) => event_type);
  return { heard, types, wasCollected: isDropped(), tokens: tokens.map((each) => [each.invocation_id, each.delta]) };
}

function operationOf(run, model) {
  return run.operations.find(({ id }) => id === run.callsTo(model)[0].parentId);
}

function endReasons(run, model) {
  return [...run.callsTo(model), operationOf(run, model)].map((span) => span.attributes['gen_ai.stream.end_reason']);
}

beforeAll(async () => {
  const stdin = { contents: "export * from 'ai'", resolveDir: ROOT };
  const banner = { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" };
  await build({ stdin, banner, outfile: BUNDLE, bundle: true, minify: true, platform: 'node', format: 'esm' });
  return () => rmSync(BUNDLE);
});

describe.each([
  { title: 'ai 7.0', module: 'ai-oldest' },
  { title: 'ai 7.1', module: 'ai' },
  { title: 'a bundle', module: BUNDLE },
])('$title', ({ module }) => {
  let run;
  let captured;

  beforeAll(async () => {
    const options = { input: module, scripts, nodeArgs: ['--expose-gc'] };
    [run, captured] = await Promise.all([
      runApp(hookedApp, options),
      runApp(hookedApp, { ...options, env: { STREAMSCOPE_CONTENT: 'full' } }),
    ]);
  });

  test.each([
    ['agent-stream', 'gen_ai.streamText'],
    ['agent-whole', 'gen_ai.generateText'],
  ])('%s is an operation with an attempt per model call and a span per tool', (model, name) => {
    const operation = operationOf(run, model);
    expect(operation).toMatchObject({ name, failed: false, attributes: { 'gen_ai.usage.output_tokens': 10 } });
    expect(run.spans.filter(({ parentId }) => parentId === operation.id)).toMatchObject([
      { name: `chat ${model}`, attributes: { 'gen_ai.response.finish_reasons': ['tool_calls'] } },
      { name: 'execute_tool weather', failed: false, attributes: { 'gen_ai.tool.call.id': 'call-1' } },
      { name: `chat ${model}`, attributes: { 'gen_ai.response.finish_reasons': ['stop'] } },
    ]);
  });

  test('a call in a tool is under its span, and a tool that throws fails only that span', () => {
    expect(run.spans.find(({ id }) => id === operationOf(run, 'in-tool').parentId).name).toBe('execute_tool weather');
    const operation = operationOf(run, 'tool-throws');
    expect(operation.failed).toBe(false);
    expect(run.spans.filter(({ parentId, failed }) => parentId === operation.id && failed)).toMatchObject([
      { name: 'execute_tool weather', attributes: { 'error.type': 'RangeError' } },
    ]);
  });

  test('a retry is an attempt of its own, and a cut body is no finish', () => {
    expect(endReasons(run, 'limit-once')).toEqual(['provider_error', 'finished', 'finished']);
    expect(endReasons(run, 'truncate')).toEqual(['truncated', 'truncated']);
  });

  test('cached input is priced once', () => {
    expect(run.callsTo('priced')[0].attributes).toMatchObject({
      'gen_ai.usage.cache_read.input_tokens': 600,
      'gen_ai.usage.cost.amount': expect.closeTo((400 * 2.5 + 600 * 1.25 + 50 * 10) / 1e6, 9),
    });
  });

  test('figures about the consumer are absent, until a slow one has filled the buffers', () => {
    for (const { attributes } of [run.callsTo('priced')[0], operationOf(run, 'priced')]) {
      expect(attributes['gen_ai.stream.response_char_count']).toBe(5 * `${CANARY} `.length);
      expect(attributes).toHaveProperty(['gen_ai.stream.inter_chunk_latency_p50_ms']);
      expect(attributes).not.toHaveProperty(['gen_ai.stream.consumer_hold_ms']);
      expect(attributes['gen_ai.stream.consumer_bound']).not.toBe(false);
    }
    expect(run.callsTo('slow')[0].attributes['gen_ai.stream.consumer_bound']).toBe(true);
  });

  test.each([
    ['object', 'gen_ai.generateObject'],
    ['object-stream', 'gen_ai.streamObject'],
  ])('%s is an operation with one call', (model, name) => {
    expect(operationOf(run, model)).toMatchObject({ name, failed: false });
    expect(run.callsTo(model)).toMatchObject([
      { failed: false, attributes: { 'gen_ai.output.type': 'json', 'gen_ai.usage.output_tokens': 5 } },
    ]);
    expect('gen_ai.stream.ttft_ms' in run.callsTo(model)[0].attributes).toBe(model !== 'object');
  });

  test('embeddings count each batch and each try once', () => {
    const batch = { name: 'embeddings embed-many', failed: false, attributes: { 'gen_ai.usage.input_tokens': 7 } };
    expect(run.callsTo('embed-many')).toMatchObject([batch, batch, batch]);
    expect(operationOf(run, 'embed-many').attributes['gen_ai.usage.input_tokens']).toBe(21);
    expect(run.callsTo('embed-retried')).toMatchObject([{ failed: true }, { failed: false }]);
  });

  test('a dropped stream is found abandoned while the app runs', () => {
    expect(run.result.wasCollected).toBe(true);
    expect(endReasons(run, 'dropped')).toEqual(['abandoned', 'abandoned']);
  });

  test('each attempt that starts is closed by one event, and tokens reach observers', () => {
    const count = (pattern) => run.result.types.filter((type) => pattern.test(type)).length;
    expect(count(/attempt\.started/)).toBe(run.calls.length);
    expect(count(/attempt\.(completed|failed)/)).toBe(run.calls.length);
    expect(run.result.tokens).toEqual(Array.from({ length: 5 }, () => ['mine', `${CANARY} `]));
  });

  test("the app's integration is heard, and opting out or disable() gives no span", () => {
    expect(run.result.heard).toEqual(expect.arrayContaining(['agent-stream', 'agent-whole', 'disabled']));
    // In a bundle no hook is called for a call that opts out, so it is a request like any other.
    expect(run.callsTo('opted-out')).toHaveLength(module === BUNDLE ? 1 : 0);
    expect(run.callsTo('disabled')).toEqual([]);
    expect(run.stderr).not.toContain('streamscope');
  });

  test('content leaves only when it is turned on and the call allows it', () => {
    expect(JSON.stringify(run.exports)).not.toContain(CANARY);
    expect(captured.callsTo('hidden')).toMatchObject([{ attributes: { 'gen_ai.usage.output_tokens': 5 } }]);
    expect(JSON.stringify(captured.callsTo('hidden'))).not.toContain(CANARY);
    const messagesOf = ({ attributes }, name) => JSON.parse(attributes[`gen_ai.${name}`]);
    expect(JSON.stringify(captured.callsTo('object')[0].attributes['gen_ai.input.messages'])).toContain(CANARY);
    const toolCall = { type: 'tool_call', id: 'call-1', name: 'weather', arguments: { city: CANARY } };
    for (const [first, second] of [captured.callsTo('agent-stream'), captured.callsTo('agent-whole')]) {
      expect(messagesOf(first, 'output.messages')).toEqual([
        { role: 'assistant', parts: [toolCall], finish_reason: 'tool_calls' },
      ]);
      expect(messagesOf(second, 'input.messages')).toEqual([
        { role: 'user', parts: [{ type: 'text', content: `say ${CANARY}` }] },
        { role: 'assistant', parts: [toolCall] },
        { role: 'tool', parts: [{ type: 'tool_call_response', id: 'call-1', response: { sky: CANARY } }] },
      ]);
    }
    // In a bundle the prompt of an object call is read from the request, where OpenAI's format has it as a message.
    for (const model of module === BUNDLE ? ['agent-stream'] : ['agent-stream', 'object'])
      expect(messagesOf(captured.callsTo(model)[0], 'system_instructions')).toEqual([
        { type: 'text', content: CANARY },
      ]);
  });
});

/** All that needs the library's functions to be wrapped. */
async function wrappedApp({ connect, load, input, read, nextTurn, withManualTimeout, withSteadyClock }) {
  const { ai, openai, request } = await connect('vercel-ai', { module: input });
  const schema = ai.jsonSchema({ type: 'object' });

  let ownHeard = 0;
  const telemetry = Object.freeze({ integrations: Object.freeze([{ onEnd: () => void ownHeard++ }]) });
  await ai.generateText(request('own-integration', { telemetry }));
  const tools = { weather: { inputSchema: schema, execute: async () => 'fine' } };
  await read(
    (await new ai.ToolLoopAgent({ model: openai.chat('agent-class'), tools }).stream({ prompt: 'hi' })).textStream,
  );

  await withSteadyClock((pass) => {
    const slowTool = { weather: { inputSchema: schema, execute: () => pass(300) } };
    return read(ai.streamText(request('slow-tool', { tools: slowTool, stopWhen: ai.isStepCount(3) })).textStream);
  });
  await ai.generateText(request('not-json', { output: ai.Output.object({ schema }) })).catch(() => {});
  await ai.generateText(request('object', { output: ai.Output.object({ schema }) }));
  const { observeStream } = await load('streamscope');
  await read(observeStream(ai.streamText(request('observed')).textStream, { model: 'observed' }));

  const resumed = ai.streamText(request('resumed'));
  await read(resumed.textStream, () => true);
  await nextTurn();
  await resumed.text;
  const shared = ai.streamText(request('shared'));
  await Promise.all([shared.consumeStream(), read(shared.textStream, () => true)]);
  await read(ai.streamText(request('response-cancelled')).toTextStreamResponse().body, () => true);
  await withManualTimeout((timeout, expire) =>
    read(
      ai.streamText(request('timed-out', { timeout })).textStream,
      (_, count) => void (count === 3 && setImmediate(expire)),
    ),
  );
  await read(ai.streamObject(request('object-cut', { schema })).partialObjectStream);
  await read(ai.streamObject(request('object-left', { schema })).partialObjectStream, () => true);
  const lowMemory = ai.experimental_streamTextLowMemory;
  if (lowMemory) await read(lowMemory(request('low-memory')).textStream, () => true);

  const direct = await connect('openai');
  const finish = { finishReason: { unified: 'stop', raw: 'stop' }, usage: { inputTokens: {}, outputTokens: {} } };
  async function* partsOf(model) {
    yield { type: 'text-start', id: '0' };
    for await (const chunk of await direct.stream(model))
      yield { type: 'text-delta', id: '0', delta: direct.textOf(chunk) ?? '' };
    yield* [
      { type: 'text-end', id: '0' },
      { type: 'finish', ...finish },
    ];
  }
  const backed = (modelId) =>
    Object.freeze({
      specificationVersion: 'v4',
      provider: 'mine',
      modelId,
      supportedUrls: {},
      doStream: async () => ({ stream: ReadableStream.from(partsOf(modelId)) }),
      async doGenerate() {
        const { choices } = await direct.whole(modelId);
        return { content: [{ type: 'text', text: choices[0].message.content }], warnings: [], ...finish };
      },
    });
  await read(ai.streamText(request(backed('backed-stream'))).textStream);
  await ai.generateText(request(backed('backed-whole')));
  await ai.generateObject(request(backed('backed-object'), { schema }));

  const retrieval = {
    specificationVersion: 'v4',
    async transformParams({ params }) {
      await ai.embed({ model: openai.embedding('retrieval'), value: 'hi' });
      await direct.client.embeddings.create({ model: 'direct-retrieval', input: 'hi' });
      return params;
    },
  };
  await ai.generateText(request(ai.wrapLanguageModel({ model: openai.chat('augmented'), middleware: retrieval })));

  const port = { streamText: () => ai.streamText(request('in-adapter')).textStream };
  const adapter = { name: 'mine', pricing: { outer: { inputPer1M: 1, outputPer1M: 1 } }, createLLMPort: () => port };
  await read((await connect('registry', { adapter })).stream('outer'));
  console.log(`RESULT ${JSON.stringify({ value: { ownHeard } })}`);
  // The library keeps the connections of the streams that were left.
  process.exit(0);
}

describe.each(['ai-oldest', 'ai'])('%s, not bundled', (module) => {
  let run;

  beforeAll(async () => {
    run = await runApp(wrappedApp, { input: module, scripts });
  });

  test("a call's own integrations work beside ours", () => {
    expect(run.result.ownHeard).toBe(1);
    expect(run.callsTo('own-integration')).toHaveLength(1);
    expect(run.stderr).not.toContain('streamscope');
  });

  test.each([
    ['agent-class', ['finished', 'finished', 'finished']],
    ['resumed', ['finished', 'finished']],
    ['shared', ['finished', 'finished']],
    ['response-cancelled', ['consumer_closed', 'consumer_closed']],
    ['timed-out', ['transport_error', 'transport_error']],
    ['object-cut', ['truncated', 'truncated']],
    ['object-left', ['consumer_closed', 'consumer_closed']],
    ...(module === 'ai' ? [['low-memory', ['consumer_closed', 'consumer_closed']]] : []),
  ])('%s ends as %j', (model, reasons) => {
    expect(endReasons(run, model)).toEqual(reasons);
  });

  test.each(['backed-stream', 'backed-whole', 'backed-object', 'in-adapter', 'augmented'])(
    '%s is one call, with the usage from the wire',
    (model) => {
      expect(run.callsTo(model)).toMatchObject([
        { failed: false, attributes: { 'gen_ai.provider.name': 'openai', 'gen_ai.usage.output_tokens': 5 } },
      ]);
    },
  );

  test("a tool's time is no wait for the provider", () => {
    const { start, end, attributes } = operationOf(run, 'slow-tool');
    const tool = run.spans.find((span) => span.name === 'execute_tool weather' && span.start > start);
    expect(attributes['gen_ai.stream.provider_wait_ms']).toBeLessThan(end - start - (tool.end - tool.start) / 2);
  });

  test('output that does not fit its schema fails the operation, and not the call', () => {
    expect([run.callsTo('not-json')[0].failed, operationOf(run, 'object').failed]).toEqual([false, false]);
    expect(operationOf(run, 'not-json').attributes['error.type']).toMatch(/NoObjectGeneratedError/);
  });

  test('there is one call span for each request, and a Registry sums the call in its adapter', () => {
    expect(run.calls.map(({ attributes }) => attributes['gen_ai.request.model']).toSorted()).toEqual(
      run.requests.map(({ model }) => model).toSorted(),
    );
    expect(run.operations.find(({ attributes }) => attributes['gen_ai.task_type'] === 'briefing')).toMatchObject({
      failed: false,
      attributes: { 'gen_ai.usage.output_tokens': 5 },
    });
  });
});

test('a stream that was left ends while the app runs', async () => {
  const run = await runApp(async ({ connect, load, read, until }) => {
    const types = [];
    (await load('streamscope')).addSink({ emit: (event) => types.push(event.event_type) });
    await read((await connect('vercel-ai')).stream('hang'), (part) => part.type === 'text-delta');
    await until(() => types.includes('llm.operation.cancelled'));
    process.exit(0);
  });
  expect(endReasons(run, 'hang')).toEqual(['consumer_closed', 'consumer_closed']);
});

test.each([
  ['openai.responses', 'openai'],
  ['anthropic.messages', 'anthropic'],
  ['google.generative-ai', 'gcp.gemini'],
  ['google.vertex.chat', 'gcp.vertex_ai'],
  ['vertex.anthropic.messages', 'gcp.vertex_ai'],
  ['amazon-bedrock', 'aws.bedrock'],
  ['azure.chat', 'azure.ai.openai'],
  ['mistral.chat', 'mistral_ai'],
  ['xai.chat', 'x_ai'],
])('the provider %s is named %s', (given, expected) => {
  expect(providerOfAiModel(given)).toBe(expected);
});

test.each([
  [{ gateway: { cost: '0.25' } }, 0.25],
  [{ openrouter: { usage: { cost: 0.5 } } }, 0.5],
  [{ gateway: { cost: '0' } }, undefined],
])('the bill in %j is %s', (providerMetadata, usd) => {
  const reading = new Reading();
  aiModel.read({ type: 'finish', providerMetadata }, reading);
  expect(reading.billing.usd).toBe(usd);
});

test.each([
  [{ prompt_tokens: 7 }, undefined],
  [{ prompt_tokens_details: { cached_tokens: 0 }, completion_tokens_details: { reasoning_tokens: 0 } }, 0],
  [{ cachedContentTokenCount: 0, thoughtsTokenCount: 0 }, 0],
])("a model's zeros over the raw usage %j are %s", (raw, expected) => {
  const reading = new Reading();
  const usage = { inputTokens: { total: 7, cacheRead: 0 }, outputTokens: { total: 1, reasoning: 0 }, raw };
  aiModel.read({ type: 'finish', usage }, reading);
  expect([reading.usage.input, reading.usage.cacheRead, reading.usage.reasoning]).toEqual([7, expected, expected]);
});

test('the readers take any JSON, and make only counts of it', () => {
  const keys =
    `type id delta text content input output value finishReason unified raw usage inputTokens outputTokens total
    cacheRead tokens providerMetadata gateway cost messages prompt instructions role`.split(/\s+/);
  const types = `text text-delta reasoning tool-input-start tool-input-delta tool-call tool-result finish error content
    system`.split(/\s+/);
  fc.assert(
    fc.property(
      fc.constantFrom(aiModel, aiOutput, aiEmbeddings),
      fc.array(payloadsOf(keys, [...types, 3, -1])),
      (wire, payloads) => {
        expect(countsReadFrom(wire, payloads).filter((count) => !Number.isInteger(count) || count < 0)).toEqual([]);
      },
    ),
    { numRuns: 500 },
  );
});
