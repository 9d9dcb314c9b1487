// Frameworks that are too large for `npm test`, with the tarball installed beside them.
import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { closedPort, runNode } from '../support/run-app.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { install, packedTarball } from '../support/tarball.ts';
import { CANARY } from '../support/wires/sse.ts';

const tarball = packedTarball();

test('start() works under Jest, with its fake timers', async () => {
  const cwd = scratchDirectory({
    'package.json': { private: true },
    'app.test.js': `
      jest.useFakeTimers();
      const { start, observeStream, flush } = require('streamscope');
      test('a stream', async () => {
        start();
        for await (const _ of observeStream((async function* () { yield 'a'; })(), { model: 'a' }));
        expect(jest.getTimerCount()).toBe(0);
        jest.useRealTimers();
        const { OpenAI } = require('openai');
        const client = new OpenAI({ apiKey: 'k', baseURL: process.env.OTEL_EXPORTER_OTLP_ENDPOINT.replace('otlp', 'v1') });
        for await (const _ of await client.chat.completions.create({ model: 'b', messages: [], stream: true }));
        await flush();
      });`,
  });
  install(cwd, tarball(), 'jest@30.5.2', 'openai@6.49.0');
  const run = await runNode(() => ['node_modules/jest/bin/jest.js', '--no-watchman'], { cwd });
  expect(run.stdout + run.stderr).not.toContain('streamscope:');
  expect([run.exit, run.calls.map(({ name }) => name)]).toEqual([0, ['chat a', 'chat b']]);
  expect(run.callsTo('b')[0].attributes['gen_ai.stream.end_reason']).toBe('finished');
});

const FAIL = `await new OpenAI({ apiKey: 'k', baseURL: process.env.BASE, maxRetries: 0 }).chat.completions.create({ model: 'refuse', messages: [] })`;
const route = (body) => `import OpenAI from 'openai'; import { trace } from '@opentelemetry/api';
  export const dynamic = 'force-dynamic';
  export async function GET() { ${body} }`;
const NEXT_APP = {
  'package.json': { private: true },
  'app/layout.js': 'export default ({ children }) => <html><body>{children}</body></html>;',
  'app/page/[id]/page.js': `import OpenAI from 'openai';
    export default async function Page({ searchParams }) { await searchParams; ${FAIL}; }`,
  'app/refused/[id]/route.js': route(FAIL),
  'app/late/route.js': route(`let pulls = 0;
    return new Response(new ReadableStream({ async pull(out) { if (pulls++) ${FAIL}; out.enqueue(new Uint8Array(1)); } }));`),
  'app/own/route.js': route(`await fetch(process.env.BASE + '/otlp/other?key=${CANARY}');
    trace.getActiveSpan().recordException(new Error('out of stock'));
    return new Response();`),
  'proxy.js': 'export function proxy() {}',
  'serve.cjs': `(async () => {
    const app = require('next')({ port: process.env.PORT, hostname: '127.0.0.1' });
    await app.prepare();
    require('node:http').createServer(app.getRequestHandler()).listen(process.env.PORT, '127.0.0.1');
    for (const path of ['page/${CANARY}', 'refused/${CANARY}', 'late', 'own', '${CANARY}'])
      await new Promise((resolve) => require('node:http').get('http://127.0.0.1:' + process.env.PORT + '/' + path + '?q=${CANARY}', (response) => response.resume().on('close', resolve)).on('error', resolve));
    process.exit(0);
  })();`,
};

test("Next.js's own spans lose their URLs and error text unless content is on, and keep what the app recorded", async () => {
  const cwd = scratchDirectory(NEXT_APP);
  install(cwd, tarball(), 'next@16.5.3', 'react@19.3.1', 'react-dom@19.3.1', 'openai@6.49.0');
  const quiet = { NEXT_TELEMETRY_DISABLED: '1', NODE_ENV: 'production' };
  execFileSync(process.execPath, ['node_modules/next/dist/bin/next', 'build'], {
    cwd,
    env: { ...process.env, ...quiet },
  });
  async function visit(STREAMSCOPE_CONTENT) {
    const env = { ...quiet, STREAMSCOPE_CONTENT, PORT: await closedPort() };
    const withBase = (url) => [
      '--require',
      'streamscope/register',
      '-e',
      `process.env.BASE = '${url}'; require('./serve.cjs')`,
    ];
    return runNode(withBase, { cwd, env });
  }

  const run = await visit('none');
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

  const withContent = await visit('full');
  expect(withContent.spans.map(({ attributes }) => attributes['http.target'])).toContain(`/late?q=${CANARY}`);
  expect(
    withContent.spans.some((span) => span.attributes['next.span_type'] && span.statusMessage?.includes(CANARY)),
  ).toBe(true);
});
