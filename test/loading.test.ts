// However the app loads its clients and us, each call is counted once.
import { build } from 'esbuild';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ROOT, runApp, runNode } from './support/run-app.ts';
import { scratchDirectory } from './support/scratch.ts';

const REGISTER = ['--require', join(ROOT, 'dist/register.js')];
/** Inside the checkout, so that the files there find its packages. */
const inCheckout = (files) => scratchDirectory(files, join(ROOT, '.scratch'));
const oneCall = async ({ connect }) => void (await (await connect('openai')).whole('a'));
const CALL = `new OpenAI({ apiKey: 'k', baseURL: process.argv[2] }).chat.completions.create({ model: 'a', messages: [] }).then(() => {});`;

test.concurrent.for([
  ['--require, CommonJS', { format: 'cjs' }],
  ['--import', { preload: [], nodeArgs: ['--import', 'streamscope/register'] }],
  ['the preload given twice, both ways', { nodeArgs: ['--import', 'streamscope/register'] }],
  ['both preloads', { preload: ['streamscope/instrument', 'streamscope/register'] }],
])('%s gives one span', async ([, options]) => {
  const run = await runApp(oneCall, options);
  expect([run.spans.length, run.count('gen_ai.client.operation.duration'), run.stderr]).toEqual([1, 1, '']);
});

test('a library loaded by both require and import is patched in both, and both share our state', async () => {
  const run = await runApp(async ({ load, require, connect }) => {
    const [imported, required] = [await load('streamscope'), require('streamscope')];
    const sink = imported.createCollectingSink();
    required.addSink(sink);
    for (const loader of [load, require]) await (await connect('registry', { load: loader })).whole('a');
    return [imported.observe === required.observe, sink.events.length];
  });
  expect([run.result, run.calls.length, run.operations.length]).toEqual([[true, 8], 2, 2]);
});

test.for(['esm', 'cjs'])('subpath imports are patched in %s', async (format) => {
  const run = await runApp(
    async ({ load, url, messages }) => {
      const { OpenAI } = await load('openai/client');
      const { Anthropic } = await load('@anthropic-ai/sdk/client');
      await new OpenAI({ apiKey: 'k', baseURL: url }).chat.completions.create({ model: 'a', messages });
      await new Anthropic({ apiKey: 'k', baseURL: url }).messages.create({ model: 'b', messages, max_tokens: 9 });
    },
    { format },
  );
  expect(run.spans.map(({ name }) => name)).toEqual(['chat a', 'chat b']);
});

describe('TypeScript apps', () => {
  const source = `import OpenAI from 'openai';\nconst typed: number = 1;\n${CALL}`;
  const runners = [
    ['app.mts', [...REGISTER, '--import', 'tsx']],
    ['app.mts', ['--import', 'tsx', '--import', 'streamscope/register']],
    ['app.cts', [...REGISTER, '--import', 'tsx']],
    ['app.mts', ['node_modules/tsx/dist/cli.mjs', ...REGISTER]],
    // Node strips types itself from 22.18 on.
    ...(process.features.typescript ? [['app.mts', REGISTER]] : []),
  ];

  test.for(runners)('%s runs under %j', async ([file, flags]) => {
    const directory = inCheckout({ [file]: source });
    const run = await runNode((url) => [...flags, join(directory, file), url]);
    expect([run.exit, run.calls.length]).toEqual([0, 1]);
  });
});

test.for([
  ['left out of the bundle', ['streamscope']],
  ['inside the bundle too', []],
])('a bundled client is patched by hand, with streamscope %s', async ([, external]) => {
  const directory = inCheckout({
    'app.mjs': `import * as openai from 'openai';\nimport { start } from 'streamscope';\nconst { OpenAI } = openai;\nstart().patch('openai', openai);\n${CALL}`,
  });
  const outfile = join(directory, 'bundle.cjs');
  await build({
    entryPoints: [join(directory, 'app.mjs')],
    outfile,
    bundle: true,
    minify: true,
    platform: 'node',
    external,
    logLevel: 'error',
  });
  const run = await runNode((url) => [outfile, url]);
  expect([run.stderr, run.calls.map(({ attributes }) => attributes['gen_ai.usage.output_tokens'])]).toEqual(['', [5]]);
});

describe('a client newer than we know', () => {
  const manifest = { name: 'openai', version: '99.0.0', type: 'module' };
  const runWith = (index) => {
    const directory = inCheckout({
      'node_modules/openai/package.json': { ...manifest, exports: './index.mjs' },
      'node_modules/openai/index.mjs': index,
      'app.mjs': `import { OpenAI } from 'openai';\n${CALL}`,
    });
    return runNode((url) => [...REGISTER, join(directory, 'app.mjs'), url]);
  };

  test('is patched if its shape matches, even where its files have moved', async () => {
    const run = await runWith(`
      class Completions { _client = {}; async create() { return { usage: { prompt_tokens: 1, completion_tokens: 2 } }; } }
      export class OpenAI { static Chat = { Completions }; static Embeddings = class { create() {} }; chat = { completions: new Completions() }; }`);
    expect([run.stderr, run.sum('gen_ai.client.token.usage')]).toEqual(['', 3]);
  });

  test('otherwise gets one warning that names it', async () => {
    const run = await runWith('export class OpenAI { chat = { completions: { async create() {} } }; }');
    expect([run.exit, run.spans]).toEqual([0, []]);
    expect(run.stderr).toMatch(/^streamscope: openai 99\.0\.0 has a shape that is not known[^\n]*\n$/);
  });
});

describe("beside an app's own SDK", () => {
  async function ownSdkApp({ load, connect, read, input, withSteadyClock }) {
    const { NodeSDK } = await load('@opentelemetry/sdk-node');
    const { LlmStreamInstrumentation, flush } = await load('streamscope');
    const instrumentation = input.usesClass ? new LlmStreamInstrumentation({ streamChunkCapture: 'full' }) : undefined;
    const sdk = new NodeSDK({ instrumentations: instrumentation ? [instrumentation] : [], autoDetectResources: false });
    sdk.start();
    const { port, request } = await connect('registry');
    // So that every timing histogram has a sample.
    await withSteadyClock(() => read(port('down', 'gpt-4o').streamText(request)));
    const anthropic = await connect('anthropic');
    await read(anthropic.client.messages.stream({ model: 'claude', messages: request.messages, max_tokens: 9 }));
    if (instrumentation) {
      const { stream } = await connect('openai');
      await read(stream('disabled-midway'), () => instrumentation.disable());
      await read(stream('while-disabled'));
      instrumentation.enable();
      await read(stream('enabled-again'));
    }
    await (input.usesClass ? sdk.shutdown() : flush());
  }
  const scripts = { 'gpt-4o': { texts: Array(200).fill('x'), usage: { input: 9, output: 9, cached: 2 } } };
  // The silence gauge has a value only if a check-up happens to find a stream open.
  const metricNames = (run) =>
    [...new Set(run.metrics.map(({ name }) => name))].filter((name) => !name.endsWith('silence')).toSorted();

  test('streamscope/instrument gives the same spans and metrics as our SDK', async () => {
    const own = await runApp(ownSdkApp, { scripts, input: {}, preload: ['streamscope/instrument'] });
    const ours = await runApp(ownSdkApp, { scripts, input: {} });
    expect(own.spans.map(({ name }) => name)).toEqual(['gen_ai.streamText', 'chat down', 'chat gpt-4o', 'chat claude']);
    expect(metricNames(own)).toHaveLength(12);
    expect(metricNames(ours)).toEqual(metricNames(own));
    for (const name of ['gen_ai.client.token.usage', 'gen_ai.stream.ended', 'gen_ai.client.cost']) {
      const summary = (run) =>
        run
          .points(name)
          .map(({ attributes, sum, bucketCounts, explicitBounds }) => [
            { ...attributes, 'server.port': 0, 'gen_ai.stream.consumer_bound': 0, 'gen_ai.stream.bottleneck': 0 },
            sum,
            bucketCounts,
            explicitBounds,
          ]);
      expect(summary(ours)).toEqual(summary(own));
    }
    expect(own.requests.at(-1).traceparent).toContain(own.callsTo('claude')[0].id);
    expect(own.stderr).toBe('');
    expect(ours.spans).toHaveLength(4);
    expect(ours.stderr).toMatch(
      /^streamscope: @opentelemetry\/sdk-node was loaded after.*streamscope\/instrument.*\n$/,
    );
  });

  test('the class can be disabled in mid-stream, and failures outlive the event limit', async () => {
    const run = await runApp(ownSdkApp, { scripts, input: { usesClass: true }, preload: [] });
    expect(
      ['disabled-midway', 'while-disabled', 'enabled-again'].map((model) =>
        run.callsTo(model).map(({ attributes }) => attributes['gen_ai.stream.chunk_count']),
      ),
    ).toEqual([[8], [], [8]]);
    const [{ events, attributes }] = run.operations;
    const blocks = events.filter(({ name }) => name === 'gen_ai.stream.blocks');
    expect([events.length, attributes['gen_ai.stream.chunk_events_dropped']]).toEqual([128, 74 + blocks.length]);
    expect(events.slice(-2).map(({ name }) => name)).toEqual(['exception', 'gen_ai.fallback']);
    expect(run.stderr).toMatch(/^streamscope: [^\n]*OTEL_SPAN_EVENT_COUNT_LIMIT[^\n]*\n$/);
  });
});
