import { build } from 'esbuild';
import * as fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { bedrockConverse } from '../src/wire/bedrock.ts';
import { countsReadFrom, payloadsOf } from './support/any-payload.ts';
import { ROOT, runApp } from './support/run-app.ts';
import { scratchDirectory } from './support/scratch.ts';
import { CANARY } from './support/wires/sse.ts';

const PRICED = 'us.anthropic.claude-sonnet-4-20250514-v1:0';
const scripts = {
  [PRICED]: { usage: { input: 1000, cached: 600, written: 300, output: 50 } },
  tools: { think: 'hm', tool: true, texts: ['so'] },
};

async function app({ connect, input, read, CANARY: secret }) {
  const { module, priced } = input;
  const { library, client, request, stream, whole } = await connect('bedrock', {
    module,
    settings: { maxAttempts: 2 },
  });
  const viaCallback = (send) => new Promise((resolve) => send((error, output) => resolve(error?.name ?? output)));

  await read((await client.converseStream(request('method-stream'))).stream);
  await client.converse(request('method'));
  const streamed = await viaCallback((done) =>
    client.send(new library.ConverseStreamCommand(request('callback')), done),
  );
  await read(streamed.stream);
  await viaCallback((done) => client.converse(request('method-callback'), {}, done));
  const refusal = await viaCallback((done) => client.converse(request('refuse'), done));
  await client.invokeModel({ modelId: 'other-command', body: '{}' }).catch(() => {});
  await read(stream('limit-once'));
  await read(stream(priced));
  await whole(priced);

  const tools = request('tools');
  const bytes = Buffer.from('media');
  const result = [{ json: { sky: secret } }, { image: { format: 'png', source: { bytes } } }];
  tools.messages.push(
    { role: 'assistant', content: [{ toolUse: { toolUseId: 'call-0', name: 'weather', input: { city: secret } } }] },
    { role: 'user', content: [{ toolResult: { toolUseId: 'call-0', content: result } }] },
  );
  await read((await client.converseStream({ ...tools, inferenceConfig: { maxTokens: 9 } })).stream);
  return { refusal };
}

describe.each([
  { module: 'bedrock-oldest', format: 'cjs' },
  { module: 'bedrock-oldest', format: 'esm' },
  { module: '@aws-sdk/client-bedrock-runtime', format: 'cjs', http2: true },
  { module: '@aws-sdk/client-bedrock-runtime', format: 'esm', http2: true },
])('$module from $format', ({ module, format, http2 }) => {
  let run;
  let captured;

  beforeAll(async () => {
    const options = { input: { module, priced: PRICED }, scripts, format, http2 };
    [run, captured] = await Promise.all([
      runApp(app, options),
      runApp(app, { ...options, env: { STREAMSCOPE_CONTENT: 'full' } }),
    ]);
  });

  test.each(['method', 'method-stream', 'callback', 'method-callback'])('%s gives one span', (model) => {
    expect(run.callsTo(model)).toMatchObject([
      {
        name: `chat ${model}`,
        failed: false,
        attributes: {
          'gen_ai.response.id': 'response-1',
          'gen_ai.response.finish_reasons': ['end_turn'],
          'gen_ai.usage.output_tokens': 5,
          'server.address': '127.0.0.1',
          'server.port': Number(new URL(run.url).port),
        },
      },
    ]);
  });

  test('a callback gets the error, and other commands get no span', () => {
    expect(run.result.refusal).toBeTypeOf('string');
    expect(run.callsTo('refuse')).toMatchObject([{ failed: true, attributes: { 'http.response.status_code': 400 } }]);
    expect(run.callsTo('other-command')).toEqual([]);
  });

  test('retries stay in one span', () => {
    expect(run.requests.filter(({ model }) => model === 'limit-once')).toHaveLength(2);
    expect(run.callsTo('limit-once')).toMatchObject([
      { failed: false, attributes: { 'http.request.resend_count': 1 } },
    ]);
  });

  test('cache reads and writes are priced once, each at its rate', () => {
    const attributes = {
      'gen_ai.usage.input_tokens': 1000,
      'gen_ai.usage.cache_read.input_tokens': 600,
      'gen_ai.usage.cache_write.input_tokens': 300,
      'gen_ai.usage.cost.amount': expect.closeTo((100 * 3 + 600 * 0.3 + 300 * 3.75 + 50 * 15) / 1e6, 9),
    };
    expect(run.callsTo(PRICED)).toMatchObject([{ attributes }, { attributes }]);
  });

  test('content leaves only when it is turned on, and media never', () => {
    expect(JSON.stringify(run.exports)).not.toContain(CANARY);
    const [{ attributes }] = captured.callsTo('tools');
    const toolCall = { type: 'tool_call', name: 'weather', arguments: { city: CANARY } };
    const response = [{ sky: CANARY }, { type: 'omitted', original_type: 'image' }];
    expect(attributes['gen_ai.request.max_tokens']).toBe(9);
    expect(JSON.parse(attributes['gen_ai.system_instructions'])).toEqual([{ type: 'text', content: CANARY }]);
    expect(JSON.parse(attributes['gen_ai.input.messages'])).toEqual([
      { role: 'user', parts: [{ type: 'text', content: `say ${CANARY}` }] },
      { role: 'assistant', parts: [{ ...toolCall, id: 'call-0' }] },
      { role: 'user', parts: [{ type: 'tool_call_response', id: 'call-0', response }] },
    ]);
    expect(JSON.parse(attributes['gen_ai.output.messages'])).toEqual([
      {
        role: 'assistant',
        finish_reason: 'tool_use',
        parts: [
          { type: 'reasoning', content: 'hm' },
          { type: 'text', content: 'so' },
          { ...toolCall, id: 'call-1' },
        ],
      },
    ]);
  });
});

test('a minified bundle is measured after patch(), and its events by observeStream', async () => {
  const bundle = `${scratchDirectory({}, `${ROOT}/.scratch`)}/bedrock-bundle.cjs`;
  const stdin = { contents: "export * from '@aws-sdk/client-bedrock-runtime'", resolveDir: ROOT };
  await build({ stdin, outfile: bundle, bundle: true, minify: true, platform: 'node', mainFields: ['module', 'main'] });
  const run = await runApp(
    async ({ connect, require, input, read }) => {
      const { LlmStreamInstrumentation, observeStream } = require('streamscope');
      const { library, stream } = await connect('bedrock', { module: input });
      await read(observeStream(await stream('observed'), { format: 'bedrock', model: 'observed' }));
      new LlmStreamInstrumentation().patch('@aws-sdk/client-bedrock-runtime', library);
      await read(stream('patched'));
    },
    { input: bundle, format: 'cjs', http2: true },
  );
  const attributes = { 'gen_ai.stream.end_reason': 'finished', 'gen_ai.usage.output_tokens': 5 };
  expect(run.calls).toMatchObject([
    { name: 'chat observed', attributes },
    { name: 'chat patched', attributes },
  ]);
});

test('the reader takes any JSON, and makes only counts of it', () => {
  const keys = `contentBlockDelta contentBlockStart messageStop metadata output message content delta start text toolUse
    toolResult input json reasoningContent citationsContent usage inputTokens outputTokens cacheReadInputTokens
    cacheDetails ttl stopReason messages system throttlingException`.split(/\s+/);
  fc.assert(
    fc.property(fc.array(payloadsOf(keys, ['1h', 3, -1, 0.5])), (payloads) => {
      expect(
        countsReadFrom(bedrockConverse, payloads).filter((count) => !Number.isInteger(count) || count < 0),
      ).toEqual([]);
    }),
    { numRuns: 300 },
  );
});
