// The files of the Next.js apps that the package tests build, and the programs that serve and visit them.
import { CANARY } from './wires/sse.ts';

const client = `new OpenAI({ apiKey: 'k', baseURL: process.env.BASE, maxRetries: 0 })`;
const FAIL = `await ${client}.chat.completions.create({ model: 'refuse', messages: [] })`;
const route = (body, from = 'openai') => `import OpenAI from '${from}'; import { trace } from '@opentelemetry/api';
  import { withInvocation } from 'streamscope';
  export const dynamic = 'force-dynamic';
  export async function GET() { ${body} }`;
const RELAY = `const stream = await withInvocation({ taskType: 'chat' }, () => ${client}.chat.completions.create({ model: 'gpt-4o', messages: [], stream: true }));
  return new Response(stream.toReadableStream(), { headers: { 'content-type': 'text/event-stream' } });`;

/** By default Next.js asks a registry for advisories. */
const config = (more) => `module.exports = ${JSON.stringify({ experimental: { agentUpgrade: false }, ...more })};`;

const COMMON = {
  'app/layout.js': 'export default ({ children }) => <html><body>{children}</body></html>;',
  'app/chat/[id]/route.js': route(RELAY),
};

/** An app with the one line, and nothing for us in its configuration. */
export const ONE_LINE_APP = {
  ...COMMON,
  'next.config.js': config({ output: 'standalone' }),
  'instrumentation.js': `export { register } from 'streamscope/next';`,
  'app/edge/route.js': `export const runtime = 'edge'; export const GET = () => new Response('edge');`,
  'app/plain/route.js': route(`return new Response('plain');`),
  'app/forgotten/route.js':
    route(`await ${client}.chat.completions.create({ model: 'hang', messages: [], stream: true })
    .then((stream) => (globalThis.kept = stream));
    return new Response('done');`),
};

/** An app whose `register` runs what `$START` lists, in that order. */
export const MIXED_APP = {
  ...COMMON,
  'next.config.js': config({ serverExternalPackages: ['external-openai'] }),
  'instrumentation.js': `import { registerOTel } from '@vercel/otel';
    import { register as streamscope } from 'streamscope/next';
    import { PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
    const print = ({ scopeMetrics }, done) => (console.log(JSON.stringify(scopeMetrics)), done({ code: 0 }));
    const exporter = { export: print, forceFlush: async () => {}, shutdown: async () => {} };
    const metered = () => registerOTel({ metricReaders: [new PeriodicExportingMetricReader({ exporter })] });
    const starts = { streamscope, vercel: () => registerOTel({ serviceName: 'shop' }), metered };
    export function register() { for (const name of process.env.START?.split(',') ?? []) starts[name](); }`,
  'app/answer/[id]/page.js': `import OpenAI from 'openai';
    export default async function Page({ searchParams }) { await searchParams; await ${client}.chat.completions.create({ model: 'a', messages: [] }); return null; }`,
  'app/external/route.js': route(RELAY, 'external-openai'),
  'app/page/[id]/page.js': `import OpenAI from 'openai';
    export default async function Page({ searchParams }) { await searchParams; ${FAIL}; }`,
  'app/refused/[id]/route.js': route(FAIL),
  'app/late/route.js': route(`let pulls = 0;
    return new Response(new ReadableStream({ async pull(out) { if (pulls++) ${FAIL}; out.enqueue(new Uint8Array(1)); } }));`),
  'app/own/route.js': route(`await fetch(process.env.BASE + '/otlp/other?key=${CANARY}');
    trace.getActiveSpan().recordException(new Error('out of stock'));
    return new Response();`),
  'proxy.js': 'export function proxy() {}',
};

/**
 * A serverless platform, with the request context that Next.js documents for `after`. It calls the route's own handler,
 * so the first request starts `instrumentation`. Once the last has nothing to wait for, the process gets no other turn.
 */
export const PLATFORM = `
  let invocations = Number(process.env.INVOCATIONS);
  const storage = new (require('node:async_hooks').AsyncLocalStorage)();
  globalThis[Symbol.for('@next/request-context')] = { get: () => storage.getStore() };
  require('next/dist/server/node-environment');
  // Next.js only logs these, and the visitor would wait for ever.
  process.on('unhandledRejection', () => process.exit(1));
  require('node:http').createServer(async (request, response) => {
    const pending = [require('node:events').once(response, 'close')];
    const context = { waitUntil: (promise) => void pending.push(promise) };
    const { handler } = await require('./.next/server/app/' + process.env.ENTRY);
    await storage.run(context, () => handler(request, response, context));
    while (pending.length > 0) await pending.shift();
    if (--invocations === 0) process.kill(process.pid, 'SIGKILL');
  }).listen(process.env.PORT, '127.0.0.1');`;

/** Starts a server, and visits it as soon as it listens, which is before Next.js has run `instrumentation`. */
export const VISITOR = `(async () => {
  const { setTimeout: sleep } = require('node:timers/promises');
  const { base, args, paths, headers, lingerMs } = JSON.parse(process.argv[1]);
  const env = { ...process.env, BASE: base, npm_config_registry: base };
  const server = require('node:child_process').spawn(process.execPath, args, { env, stdio: 'inherit' });
  const exit = require('node:events').once(server, 'exit');
  const visit = (path) => new Promise((resolve) => require('node:http')
    .get('http://127.0.0.1:' + process.env.PORT + path, { agent: false, headers }, (response) => response.on('error', () => {}).resume().on('close', () => resolve(response.statusCode)))
    .on('error', ({ code }) => resolve(code)));
  for (const path of paths) {
    let status;
    while ((status = await visit(path)) === 'ECONNREFUSED' && server.exitCode === null) await sleep(5);
    console.log('STATUS', status);
  }
  const timer = setTimeout(() => server.kill(), lingerMs);
  console.log('EXIT', (await exit)[1]);
  clearTimeout(timer);
})()`;
