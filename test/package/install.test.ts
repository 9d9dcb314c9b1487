// The package as users get it: installed outside the checkout, beside what they already have.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { closedPort, ROOT, runNode } from '../support/run-app.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { exec, install, packedTarball } from '../support/tarball.ts';

const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const OPENAI = `openai@${manifest.devDependencies.openai}`;
const API = '@opentelemetry/api';
const STREAM = `
  const stream = await new OpenAI({ apiKey: 'k', baseURL: process.argv[2] }).chat.completions.create({ model: 'gpt-4o', messages: [], stream: true });
  for await (const _ of stream);`;
const APP = { 'package.json': { private: true }, 'app.mjs': `import OpenAI from 'openai';${STREAM}` };
const REGISTER = ['--require', 'streamscope/register'];
const scripts = { 'gpt-4o': { served: 'gpt-4o', usage: { input: 9, output: 5, cached: 2 } } };

const read = (...path) => readFileSync(join(...path), 'utf8');
/** All that npm installed for production, as `name version`. */
const installedIn = (cwd) =>
  JSON.parse(exec(cwd, 'npm', 'query', '.prod')).map(({ name, version }) => `${name} ${version}`);
const apisIn = (cwd) => installedIn(cwd).filter((title) => title.startsWith(`${API} `));
const runIn = (cwd, flags, env) => runNode((url) => [...flags, 'app.mjs', url], { cwd, scripts, env });
/** One span with a cost, and each metric that one healthy stream gives. */
const summaryOf = (run) => ({
  exit: run.exit,
  sources: run.calls.map(({ attributes }) => attributes['gen_ai.usage.cost.source']),
  metrics: new Set(
    run.metrics
      .map(({ name }) => name)
      .filter((name) => name.startsWith('gen_ai.') && !/first_chunk|ttft|silence/.test(name)),
  ).size,
});
const INSTRUMENTED = { exit: 0, sources: ['price_table'], metrics: 9 };

const tarball = packedTarball();

test('publint and attw find nothing', () => {
  expect(exec(ROOT, 'npx', '--no', '--', 'publint', '--strict', tarball())).not.toMatch(/Errors|Warnings/);
  expect(exec(ROOT, 'npx', '--no', '--', 'attw', tarball(), '--profile', 'node16')).not.toContain('❌');
});

test('the tarball brings no client, instruments an app, and has working types and a doctor', async () => {
  const cwd = scratchDirectory({
    ...APP,
    'types.mts': `import { LlmCompletionEvent, observe, withNode } from 'streamscope';
      observe((event) => {
        if (event instanceof LlmCompletionEvent) event.finish_reason?.toUpperCase();
        if (event.type === 'llm.token') event.delta.toUpperCase();
        // @ts-expect-error only some events have a delta
        event.delta;
      });
      export const answer: Promise<number> = withNode('ask', async () => 1);`,
  });
  install(cwd, tarball());
  expect(exec(cwd, 'npm', 'ls', '--all', '--parseable')).not.toMatch(
    /node_modules\/(openai|ai|@anthropic-ai|@google\/genai|@llm-ports|@langchain|@aws-sdk)\b/,
  );
  expect(apisIn(cwd)).toHaveLength(1);
  install(cwd, OPENAI, `@types/node@${manifest.devDependencies['@types/node']}`);
  expect(summaryOf(await runIn(cwd, REGISTER))).toEqual(INSTRUMENTED);
  expect(
    exec(
      cwd,
      join(ROOT, 'node_modules/.bin/tsc'),
      '--noEmit',
      '--strict',
      '--module',
      'node16',
      '--types',
      'node',
      'types.mts',
    ),
  ).toBe('');
  const doctor = await runNode(() => ['--no', 'streamscope', 'doctor'], { cwd, command: 'npx' });
  expect([doctor.exit, doctor.stdout]).toEqual([0, expect.stringContaining('(node_modules/openai) is patched')]);
});

test('an audit sees every inlined package, at the version that is inlined', () => {
  const cwd = scratchDirectory(APP);
  install(cwd, tarball());
  const inlined = read(cwd, 'node_modules/streamscope/dist/THIRD-PARTY-NOTICES.txt').match(/^\S+ \d\S+(?= \(.+\)$)/gm);
  expect(inlined).toContain(`@opentelemetry/sdk-node ${manifest.dependencies['@opentelemetry/sdk-node']}`);
  expect(installedIn(cwd)).toEqual(expect.arrayContaining(inlined));
});

test('source maps lead to the source, name no machine, and stay out of the files that Node loads', async () => {
  const cwd = scratchDirectory({
    ...APP,
    'app.mjs': `import { addSink } from 'streamscope'; addSink(null);`,
  });
  install(cwd, tarball());
  const dist = join(cwd, 'node_modules/streamscope/dist');
  const bundles = readdirSync(dist).filter((file) => file.endsWith('.js'));
  const entries = ['cli.js', 'index.js', 'instrument.js', 'next-edge.js', 'next.js', 'real-clock.js', 'register.js'];
  expect(bundles.filter((file) => !file.endsWith('.lazy.js'))).toEqual(entries);
  for (const file of bundles) {
    expect(read(dist, file).match(/sourceMappingURL=.*/g)).toEqual([`sourceMappingURL=${file}.map`]);
    const map = read(dist, `${file}.map`);
    expect(map.includes(`${ROOT}/`)).toBe(false);
    expect(JSON.parse(map).sources.filter((source) => !/^(\.\.\/\w|dataurl:|one-api:)/.test(source))).toEqual([]);
  }

  const { stderr } = await runIn(cwd, ['--enable-source-maps', ...REGISTER]);
  const [, file, line, column] = /^ +at .*streamscope\/(src\/.+\.ts):(\d+):(\d+)/m.exec(stderr);
  const thrower = read(ROOT, file).split('\n')[line - 1];
  expect(thrower.slice(column - 1)).toMatch(/^new TypeError/);
  // src/ is not shipped, so Node can quote this line only from the map.
  expect(stderr).toContain(thrower);
  expect((await runIn(cwd, REGISTER)).stderr).toMatch(/^ +at .*streamscope\/dist\/index\.js:/m);
});

test('--legacy-peer-deps works when the app lists the API', async () => {
  const cwd = scratchDirectory(APP);
  install(cwd, '--legacy-peer-deps', tarball(), OPENAI, `${API}@${manifest.devDependencies[API]}`);
  expect(apisIn(cwd)).toHaveLength(1);
  expect(summaryOf(await runIn(cwd, REGISTER))).toEqual(INSTRUMENTED);
});

test('a git URL instruments an app', async () => {
  const cwd = scratchDirectory(APP);
  install(cwd, `git+${pathToFileURL(ROOT).href}#${exec(ROOT, 'git', 'rev-parse', 'HEAD').trim()}`, OPENAI);
  expect(summaryOf(await runIn(cwd, REGISTER))).toEqual(INSTRUMENTED);
});

test("pnpm's layout works, for the preload and the doctor", async () => {
  const tools = scratchDirectory({ 'package.json': { private: true } });
  install(tools, 'pnpm@10.34.9');
  const cwd = scratchDirectory(APP);
  exec(cwd, join(tools, 'node_modules/.bin/pnpm'), 'add', '--config.update-notifier=false', tarball(), OPENAI);
  expect(summaryOf(await runIn(cwd, REGISTER))).toEqual(INSTRUMENTED);
  const doctor = await runNode(() => ['node_modules/streamscope/dist/cli.js', 'doctor'], { cwd });
  expect(doctor.stdout).toMatch(/ok +openai .*\.pnpm.* is patched/);
});

test.for([
  ['streamscope/instrument', ['--require', 'streamscope/instrument'], '[]'],
  ['the class', [], '[new LlmStreamInstrumentation()]'],
])("%s works with an app's own SDK 2, on an older API", async ([, flags, instrumentations]) => {
  const cwd = scratchDirectory({
    ...APP,
    'app.mjs': `
      import { trace } from '@opentelemetry/api';
      import { NodeSDK } from '@opentelemetry/sdk-node';
      import { LlmStreamInstrumentation } from 'streamscope';
      const sdk = new NodeSDK({ instrumentations: ${instrumentations}, autoDetectResources: false });
      sdk.start();
      const { OpenAI } = await import('openai');
      await trace.getTracer('app').startActiveSpan('request', async (span) => { ${STREAM} span.end(); });
      await sdk.shutdown();`,
  });
  install(cwd, '--save-exact', `${API}@1.9.0`, '@opentelemetry/sdk-node@0.208.0', OPENAI);
  install(cwd, tarball());
  expect(apisIn(cwd)).toEqual([`${API} 1.9.0`]);
  const run = await runIn(cwd, flags, { OTEL_METRICS_EXPORTER: 'otlp' });
  expect([summaryOf(run), run.stderr]).toEqual([INSTRUMENTED, '']);
  expect(run.calls[0].parentId).toBe(run.spans.find(({ name }) => name === 'request').id);
});

test('streamscope/register works on the oldest API that it takes', async () => {
  const cwd = scratchDirectory(APP);
  install(cwd, '--save-exact', `${API}@1.9.0`, OPENAI);
  install(cwd, tarball());
  expect(apisIn(cwd)).toEqual([`${API} 1.9.0`]);
  const run = await runIn(cwd, REGISTER);
  expect([summaryOf(run), run.stderr]).toEqual([INSTRUMENTED, '']);
  // No gRPC server listens there, so being refused shows that the exporters could be loaded.
  const grpc = {
    OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc',
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${await closedPort()}`,
  };
  expect((await runIn(cwd, REGISTER, grpc)).stderr).toMatch(/^streamscope: cannot send traces .*gRPC status 14/);
});

test('beside auto-instrumentations-node, in either order, our spans arrive and one line says whose SDK has them', async () => {
  const cwd = scratchDirectory(APP);
  install(cwd, tarball(), OPENAI, '@opentelemetry/auto-instrumentations-node@0.82.0');
  const auto = ['--require', '@opentelemetry/auto-instrumentations-node/register'];
  // Its default detectors would ask cloud metadata addresses.
  const env = { OTEL_NODE_RESOURCE_DETECTORS: 'env', OTEL_METRICS_EXPORTER: 'otlp' };
  for (const [flags, line] of [
    [[...REGISTER, ...auto], 'was loaded after streamscope'],
    [[...auto, ...REGISTER], 'another OpenTelemetry SDK is already running'],
  ]) {
    const run = await runIn(cwd, flags, env);
    expect(summaryOf(run)).toEqual(INSTRUMENTED);
    expect(run.stderr.match(/^streamscope: .*/gm)).toEqual([expect.stringContaining(line)]);
  }
});
