// Real Next.js builds, with the tarball installed beside them.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { grpcCollector } from '../support/grpc-collector.ts';
import { MIXED_APP, ONE_LINE_APP, PLATFORM, VISITOR } from '../support/next-app.ts';
import { closedPort, runNode } from '../support/run-app.ts';
import { install, packedTarball } from '../support/tarball.ts';
import { CANARY } from '../support/wires/sse.ts';

const PACKAGES = ['next@16.5.3', 'react@19.3.1', 'react-dom@19.3.1', '@vercel/otel@2.3.0'];
const CLIENTS = ['openai@6.49.0', 'external-openai@npm:openai@6.49.0'];
// With these Next.js asks no outside host. The version check of `next dev` has no switch, so the visitor aims it at loopback.
const QUIET = { NEXT_TELEMETRY_DISABLED: '1', NEXT_IGNORE_INCORRECT_LOCKFILE: '1', CI: '1' };
const CHAT = `/chat/${CANARY}?q=${CANARY}`;
/** The first comes before `instrumentation` has run, and the second after. */
const CHATS = [CHAT, CHAT];
const scripts = { 'gpt-4o': { served: 'gpt-4o-2024-08-06', gapMs: 30 } };

const tarball = packedTarball();
const [workspace, elsewhere] = ['next', 'deployed'].map((name) => mkdtempSync(join(tmpdir(), `streamscope-${name}-`)));
const next = (...args) => [join(workspace, 'node_modules/next/dist/bin/next'), ...args];
const START = next('start', '-H', '127.0.0.1');

beforeAll(() => {
  writeFileSync(join(workspace, 'package.json'), '{"private":true}');
  install(workspace, tarball(), ...PACKAGES, ...CLIENTS);
});
afterAll(() => [workspace, elsewhere].forEach((directory) => rmSync(directory, { recursive: true, force: true })));

/** Gives what the build printed. */
function build(cwd, files, bundler) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text as string);
  }
  const env = { PATH: process.env.PATH, ...QUIET };
  const { status, stdout, stderr } = spawnSync(process.execPath, next('build', bundler), {
    cwd,
    env,
    encoding: 'utf8',
  });
  if (status !== 0) throw new Error(stdout + stderr);
  return stdout + stderr;
}

async function visit(cwd, args, paths, { env = {}, headers = {}, lingerMs = 200 } = {}) {
  const run = await runNode((base) => ['-e', VISITOR, JSON.stringify({ base, args, paths, headers, lingerMs })], {
    cwd,
    scripts,
    env: { ...QUIET, PORT: await closedPort(), HOSTNAME: '127.0.0.1', ...env },
  });
  return { ...run, statuses: run.stdout.match(/(?<=^STATUS ).*/gm), warnings: run.stderr.match(/streamscope: .*/g) };
}

function invoke(cwd, ENTRY, paths, env = {}, headers = {}) {
  const platform = { NODE_ENV: 'production', ENTRY, INVOCATIONS: paths.length };
  return visit(cwd, ['-e', PLATFORM], paths, { env: { ...platform, ...env }, headers, lingerMs: 20_000 });
}

/** Each visit to the chat route gave one call with its cost, under a server span with the delivery, and the metrics of both. */
function expectMeasured(run) {
  const visits = CHATS.length;
  const call = { 'gen_ai.stream.end_reason': 'finished', 'gen_ai.usage.output_tokens': 5 };
  expect(run.calls).toMatchObject(Array.from({ length: visits }, () => ({ attributes: call })));
  const served = run.spans.filter(({ attributes }) => attributes['gen_ai.delivery.outcome']);
  const attributes = { 'gen_ai.delivery.outcome': 'streamed', 'http.route': '/chat/[id]' };
  expect(served).toMatchObject(run.calls.map(({ traceId }) => ({ traceId, name: 'GET /chat/[id]', attributes })));
  // The route has its own copy of the package, and its task type shows that the two share one state.
  expect(run.count('gen_ai.client.operation.duration', { 'gen_ai.task_type': 'chat' })).toBe(visits);
  expect(run.sum('gen_ai.client.cost')).toBeGreaterThan(0);
  expect(run.sum('gen_ai.delivery.ended', { 'http.route': '/chat/[id]' })).toBe(visits);
}

describe.for(['turbopack', 'webpack'])('one line in instrumentation.js, under %s', (bundler) => {
  const app = join(workspace, bundler);
  const deployed = join(elsewhere, bundler, bundler);
  let printed;
  beforeAll(() => {
    printed = build(app, ONE_LINE_APP, `--${bundler}`);
    cpSync(join(app, '.next/standalone'), dirname(deployed), { recursive: true, verbatimSymlinks: true });
  });

  test('the build has no warning of ours', () => {
    expect(printed).toContain('Compiled successfully');
    expect(printed).not.toMatch(/streamscope|opentelemetry|warning/i);
  });

  test('a standalone build is measured elsewhere, from its first request, and its Edge route works', async () => {
    const run = await visit(deployed, ['server.js'], [...CHATS, '/edge']);
    expect([run.statuses, run.warnings]).toEqual([['200', '200', '200'], null]);
    expectMeasured(run);
    expect(run.exports.map(({ body }) => body).join()).not.toContain(CANARY);
  });

  test('with the preload too, all is counted once', async () => {
    const run = await visit(app, ['--require', 'streamscope/register', ...START], CHATS);
    expectMeasured(run);
    expect(run.warnings).toBeNull();
  });

  test('gRPC is found where node_modules is at hand', async () => {
    const collector = await grpcCollector();
    await visit(app, START, CHATS, { env: { ...collector.env, OTEL_METRICS_EXPORTER: 'none' } });
    expect(collector.taken.map(({ body }) => body).join()).toContain('chat gpt-4o');
  });

  test('on a platform that freezes the process, a cold start and a warm one are delivered first', async () => {
    const run = await invoke(
      deployed,
      'chat/[id]/route',
      CHATS,
      {},
      { traceparent: `00-${'1'.repeat(32)}-${'2'.repeat(16)}-01` },
    );
    expectMeasured(run);
    expect([run.stdout, run.warnings]).toEqual([expect.stringContaining('EXIT SIGKILL'), null]);
  });

  test.for([
    ['a request with no call', 'plain', {}, 'GET /plain'],
    [
      'a call whose response we do not see',
      'chat/[id]',
      { OTEL_NODE_DISABLED_INSTRUMENTATIONS: 'http' },
      'chat gpt-4o',
    ],
    ['a request whose call never ends', 'forgotten', {}, 'GET /forgotten'],
  ] as const)('there, %s is delivered, and the platform is let go', async ([, route, env, span]) => {
    const run = await invoke(deployed, `${route}/route`, [`/${route.replace('[id]', '7')}`], env);
    expect(run.spans.map(({ name }) => name)).toContain(span);
    expect(run.stdout).toContain('EXIT SIGKILL');
  });

  test('next dev is measured', async () => {
    const options = { env: { OTEL_METRIC_EXPORT_INTERVAL: '500' }, lingerMs: 3000 };
    const run = await visit(app, next('dev', `--${bundler}`, '-H', '127.0.0.1'), CHATS, options);
    expectMeasured(run);
    expect(run.stdout + run.stderr).not.toMatch(/streamscope[:/]|warning/i);
  });
});

describe('an app with a middleware', () => {
  const app = join(workspace, 'mixed');
  const PRELOADED = ['--require', 'streamscope/register', ...START];
  beforeAll(() => void build(app, MIXED_APP, '--turbopack'));

  test('the preload alone measures next start', async () => {
    const run = await visit(app, PRELOADED, CHATS);
    expectMeasured(run);
    expect(run.warnings).toBeNull();
  });

  test('only a client in serverExternalPackages is patched, as the doctor says', async () => {
    const run = await visit(app, START, [CHAT, '/external'], { env: { START: 'streamscope' } });
    expect(run.calls.map(({ attributes }) => 'gen_ai.stream.consumer_hold_ms' in attributes)).toEqual([false, true]);
  });

  test('after @vercel/otel, it sends the spans, and we send the metrics under its service name', async () => {
    // Its own batches leave every 5 s, and not at exit.
    const env = { START: 'vercel,streamscope', OTEL_BSP_SCHEDULE_DELAY: '100' };
    const run = await visit(app, START, CHATS, { env, lingerMs: 2000 });
    expectMeasured(run);
    expect([run.calls[0].resource['service.name'], run.warnings]).toEqual(['shop', null]);
    expect(run.exports.find(({ url }) => url.endsWith('/metrics')).body).toContain('"shop"');
  });

  test('after @vercel/otel on a platform that freezes the process, both are delivered first', async () => {
    const run = await invoke(app, 'chat/[id]/route', CHATS, { START: 'vercel,streamscope' });
    expectMeasured(run);
    expect(run.stdout).toContain('EXIT SIGKILL');
  });

  test('after @vercel/otel with a metric reader, the metrics go there alone, and are flushed too', async () => {
    const run = await invoke(app, 'chat/[id]/route', CHATS, { START: 'metered,streamscope' });
    expect([run.calls.length, run.metrics, run.stdout]).toEqual([
      2,
      [],
      expect.stringContaining('gen_ai.client.operation.duration'),
    ]);
  });

  test('on such a platform a page is delivered too, and an unsampled request has its route', async () => {
    const env = { START: 'streamscope', OTEL_TRACES_SAMPLER: 'always_off' };
    const run = await invoke(app, 'answer/[id]/page', ['/answer/1', '/answer/2'], env);
    expect(run.count('gen_ai.client.operation.duration')).toBe(2);
    expect(run.points('http.server.request.duration')).toMatchObject([
      { count: 2, attributes: { 'http.route': '/answer/[id]' } },
    ]);
  });

  test('before @vercel/otel, we send both, and say so', async () => {
    const run = await visit(app, START, CHATS, { env: { START: 'streamscope,vercel' } });
    expectMeasured(run);
    expect(run.warnings).toEqual([expect.stringContaining('call registerOTel() first')]);
  });

  test("Next.js's own spans lose their URLs and error text unless content is on, and keep what the app recorded", async () => {
    const paths = [`page/${CANARY}`, `refused/${CANARY}`, 'late', 'own', CANARY].map((path) => `/${path}?q=${CANARY}`);
    const run = await visit(app, PRELOADED, paths);
    const exported = run.exports.map(({ body }) => body).join();
    expect(run.spans.filter((span) => JSON.stringify(span).includes(CANARY))).toEqual([]);
    expect(exported).not.toContain(CANARY);
    expect(exported).toContain('out of stock');
    expect(run.callsTo('refuse')).toHaveLength(3);
    expect(run.spans.find(({ name }) => name === 'executing api route (app) /refused/[id]')).toMatchObject({
      failed: true,
      events: [{ attributes: { 'http.response.status_code': 400 } }],
    });
    expect(run.spans.map(({ name }) => name)).toContain('fetch GET 127.0.0.1');

    const withContent = await visit(app, PRELOADED, paths, { env: { STREAMSCOPE_CONTENT: 'full' } });
    expect(withContent.spans.map(({ attributes }) => attributes['http.target'])).toContain('/late');
    expect(
      withContent.spans.some((span) => span.attributes['next.span_type'] && span.statusMessage?.includes(CANARY)),
    ).toBe(true);
  });
});
