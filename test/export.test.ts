// What is recorded reaches the collector, whatever passes on the way.
import { ServerCredentials, status } from '@grpc/grpc-js';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { grpcCollector, retryInfo } from './support/grpc-collector.ts';
import { closedPort, runApp, runNode } from './support/run-app.ts';
import { scratchDirectory } from './support/scratch.ts';

const DEFAULT_EXIT_TIMEOUT = { STREAMSCOPE_EXIT_TIMEOUT_MS: '' };
/** A process that waited for this would be killed, and fail its test. */
const ENDLESS_EXIT_TIMEOUT = { STREAMSCOPE_EXIT_TIMEOUT_MS: '600000' };
const SPAN_BY_SPAN = { OTEL_BSP_MAX_EXPORT_BATCH_SIZE: '1' };
const isLinux = process.platform === 'linux';

const warningsOf = (run) => run.stderr.match(/^streamscope: .*/gm) ?? [];
const namesOf = (run) => run.spans.map(({ name }) => name).toSorted();
/** The full stop parts a name from the next protobuf tag, which reads as a digit. */
const namesIn = (requests) => requests.flatMap(({ body }) => body.match(/span-\d+\./g) ?? []).toSorted();

const TOOLS = `
  const fs = require('node:fs');
  const { once } = require('node:events');
  const { execFileSync } = require('node:child_process');
  const { logs, metrics, trace } = require('@opentelemetry/api');
  const { flush } = require('streamscope');
  const span = (name, size = 0) => trace.getTracer('app').startSpan(name, { attributes: { text: 'x'.repeat(size) } }).end();
  const takeDescriptors = () => {
    const held = [];
    try { for (;;) held.push(fs.openSync('/dev/null')); } catch {}
    return () => held.forEach((fd) => fs.closeSync(fd));
  };`;

/** Runs `code` with the tools above, under the preload, and with few descriptors if asked. It must exit with 0. */
async function runScript(code, { fewDescriptors, ...options } = {}) {
  const args = ['--require', 'streamscope/register', '-e', `(async () => { ${TOOLS}\n${code} })()`];
  const limited = ['-c', 'ulimit -n 128; exec "$@"', '-', process.execPath, ...args];
  const run = await runNode(() => (fewDescriptors ? limited : args), {
    ...options,
    ...(fewDescriptors && { command: 'sh' }),
  });
  expect(run.exit, `stderr: ${run.stderr}`).toBe(0);
  return run;
}

async function httpCollector(host, create = createServer) {
  const taken = [];
  const server = create(async (request, response) => {
    const raw = await buffer(request);
    taken.push({ headers: request.headers, body: String(request.headers['content-encoding'] ? gunzipSync(raw) : raw) });
    response.end();
  });
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { taken, port, env: { OTEL_EXPORTER_OTLP_ENDPOINT: `http://localhost:${port}` } };
}

describe('a collector that is', () => {
  const ONE_SPAN = "span('a'); process.exit();";

  test('down is given up, with one warning that names it, without its secrets', async () => {
    const address = `127.0.0.1:${await closedPort()}`;
    const env = {
      ...ENDLESS_EXIT_TIMEOUT,
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://user:hunter2@${address}?token=hunter2`,
    };
    const run = await runScript(ONE_SPAN, { env });
    expect(warningsOf(run)).toEqual([
      expect.stringContaining(`http://${address}/v1/traces (ECONNREFUSED). 1 span was not delivered.`),
    ]);
    expect(run.stderr).not.toContain('hunter2');
  });

  test('hanging does not hold the process, even with an export under way', async () => {
    const timeouts = { OTEL_EXPORTER_OTLP_TIMEOUT: '600000', OTEL_BSP_EXPORT_TIMEOUT: '600000' };
    const env = { ...DEFAULT_EXIT_TIMEOUT, ...SPAN_BY_SPAN, ...timeouts };
    const run = await runScript("span('a');", { env, collect: () => true });
    expect(warningsOf(run)).toEqual([expect.stringContaining('(no answer in time). 1 span was not delivered.')]);
  });

  test.for(['OTEL_EXPORTER_OTLP_TIMEOUT', 'OTEL_BSP_EXPORT_TIMEOUT'])('silent for %s is tried again', async (name) => {
    let tries = 0;
    const env = { [name]: '200', STREAMSCOPE_EXIT_TIMEOUT_MS: '20000' };
    const run = await runScript("span('a'); await flush();", { env, collect: () => ++tries === 1 });
    expect([namesOf(run)[0], warningsOf(run)]).toEqual(['a', [expect.stringContaining('(no answer)')]]);
  });

  const EACH_SIGNAL = `span('a'); logs.getLogger('app').emit({ body: 'a' });
    metrics.getMeter('app').createCounter('a').add(1); await flush();`;

  test.for([
    ['OTEL_METRIC_EXPORT_TIMEOUT', 'metrics'],
    ['OTEL_BLRP_EXPORT_TIMEOUT', 'logs'],
    ['OTEL_EXPORTER_OTLP_LOGS_TIMEOUT', 'logs'],
  ])('silent for %s gets the %s again', async ([name, signal]) => {
    let tries = 0;
    const env = { [name]: '200', STREAMSCOPE_EXIT_TIMEOUT_MS: '10000' };
    const run = await runScript(EACH_SIGNAL, { env, collect: ({ url }) => url.endsWith(signal) && ++tries === 1 });
    expect(run.exports.map(({ url }) => url)).toContain(`/otlp/v1/${signal}`);
  });

  test("slower than the spans' timeout is still awaited for metrics and logs", async () => {
    const env = { OTEL_BSP_EXPORT_TIMEOUT: '1', OTEL_TRACES_EXPORTER: 'none' };
    const run = await runScript(EACH_SIGNAL, { env, collect: () => new Promise((go) => setTimeout(go, 200)) });
    expect(run.stderr).toBe('');
  });

  test('refusing is named with its status', async () => {
    const collect = (_, response) => response.writeHead(401).end();
    const run = await runScript(ONE_SPAN, { collect });
    expect(warningsOf(run)).toEqual([expect.stringContaining('(HTTP status 401). 1 span was not delivered.')]);
  });

  test('overloaded at exit is tried until it takes the span', async () => {
    const statuses = [429, 502, 503, 504];
    const collect = (_, response) => statuses.length > 0 && response.writeHead(statuses.shift()).end();
    const run = await runScript(ONE_SPAN, { collect, env: DEFAULT_EXIT_TIMEOUT });
    expect([namesOf(run), run.stderr]).toEqual([['a'], '']);
  });

  test('asking for a delay past the deadline is left alone by flush() and at exit', async () => {
    let tries = 0;
    const collect = (_, response) => (tries++, response.writeHead(429, { 'retry-after': '250' }).end());
    const env = { STREAMSCOPE_EXIT_TIMEOUT_MS: '200000' };
    const run = await runScript("span('a'); await flush(); await flush();", { collect, env });
    expect([tries, warningsOf(run)]).toEqual([
      1,
      [expect.stringContaining('(HTTP status 429)'), 'streamscope: 1 span was not delivered.'],
    ]);
  });

  test('back after an outage gets what was kept, and the rest is counted', async () => {
    let isDown = true;
    function collect(request) {
      if (request.url.endsWith('/recover')) isDown = false;
      return isDown && request.socket.destroy();
    }
    const run = await runApp(
      async ({ load, connect, url }) => {
        const { flush } = await load('streamscope');
        const { whole } = await connect('openai');
        for (let call = 0; call < 10; call++) await whole(`call-${call}`).then(() => flush());
        await fetch(`${url}/otlp/recover`);
        await flush();
      },
      { collect, env: { OTEL_BSP_MAX_QUEUE_SIZE: '4' } },
    );
    expect(run.calls).toHaveLength(4);
    expect(run.callsTo('call-9')).toHaveLength(1);
    expect(run.sum('streamscope.spans.dropped')).toBe(6);
    expect(warningsOf(run)).toEqual([
      expect.stringContaining(`${run.url}/otlp/v1/`),
      expect.stringContaining('6 spans were dropped'),
    ]);
  });

  test('rejecting metric points and log records is reported', async () => {
    const partialSuccess = { rejectedDataPoints: '2', rejectedLogRecords: 1 };
    const run = await runScript(
      "metrics.getMeter('app').createCounter('jobs').add(1); logs.getLogger('app').emit({ body: 'a' });",
      { collect: (_, response) => response.end(JSON.stringify({ partialSuccess })) },
    );
    expect(warningsOf(run).toSorted()).toEqual([
      expect.stringContaining('/v1/logs rejected 1 log record of'),
      expect.stringContaining('/v1/metrics rejected 2 metric points of'),
    ]);
  });

  test.for(['http/json', 'http/protobuf'])('limited in size gets all that fits, in %s', async (protocol) => {
    const run = await runScript(
      `const counter = metrics.getMeter('app').createCounter('jobs');
      for (let index = 0; index < 100; index++) {
        span('span-' + index + '.', index === 50 ? 10_000 : 100);
        counter.add(1, { job: 'point-' + index + '-'.repeat(100) });
        logs.getLogger('app').emit({ body: 'log-' + index + '-'.repeat(100) });
      }`,
      {
        env: { OTEL_EXPORTER_OTLP_PROTOCOL: protocol },
        collect: (_, response, body) => body.length > 8000 && response.writeHead(413).end(),
      },
    );
    const found = (kind) =>
      new Set(run.exports.flatMap(({ body }) => body.match(new RegExp(`${kind}-\\d+`, 'g')) ?? []));
    expect([namesIn(run.exports).length, found('point').size, found('log').size]).toEqual([99, 100, 100]);
    expect(run.stderr).toMatch(/HTTP status 413[^]*1 span was/);
  });
});

test('large metrics are split before they are sent', async () => {
  const run = await runScript(`const counter = metrics.getMeter('app').createCounter('jobs');
    for (let index = 0; index < 1000; index++) counter.add(1, { index, text: 'x'.repeat(10_000) });`);
  expect(run.metrics.flatMap(({ name, sum }) => (name === 'jobs' ? sum.dataPoints : []))).toHaveLength(1000);
  expect(Math.max(...run.exports.map(({ bytes }) => bytes))).toBeLessThanOrEqual(3.5 * 2 ** 20);
});

describe('the sender thread', () => {
  test("sends while the app's thread is blocked", async () => {
    const fifo = join(scratchDirectory(), 'arrived');
    execFileSync('mkfifo', [fifo]);
    const run = await runScript("span('a'); execFileSync('cat', [process.env.FIFO]);", {
      env: { ...SPAN_BY_SPAN, FIFO: fifo },
      collect: ({ url }) => void (url.endsWith('/traces') && writeFile(fifo, '')),
    });
    expect(namesOf(run)).toEqual(['a']);
  });

  test.for(['', "span('early');"])('does not repeat beforeExit, after "%s"', async (first) => {
    const run = await runScript(
      `${first} process.on('beforeExit', () => { console.log('beforeExit'); for (let i = 0; i < 9; i++) span('late'); });`,
      { env: SPAN_BY_SPAN },
    );
    expect([run.stdout, run.spans.length]).toEqual(['beforeExit\n', first ? 10 : 9]);
  });

  test.runIf(isLinux).for([
    ['flush()', "await failure(); release(); span('b'); await flush();"],
    ['the exit', "await failure(); release(); span('b');"],
    // Node tells of the failure through an event loop that never turns again.
    ['an exit that comes first', "while (threads() > before); release(); span('b'); process.exit();"],
  ])('that could not start for lack of descriptors is started by %s', async ([, rest]) => {
    const run = await runScript(
      `const statusFile = fs.openSync('/proc/self/status');
      const threads = () => { const text = Buffer.alloc(8192); fs.readSync(statusFile, text, 0, 8192, 0); return Number(/Threads:\\s+(\\d+)/.exec(text)[1]); };
      await new Promise(setImmediate);
      const [started, before, release] = [once(process, 'worker'), threads(), takeDescriptors()];
      // The thread holds no process, so without a timer the script could end before it fails.
      const failure = async () => { const timer = setInterval(() => {}, 1000); await once((await started)[0], 'error'); clearInterval(timer); };
      span('a'); ${rest}`,
      { fewDescriptors: true, env: SPAN_BY_SPAN },
    );
    expect([namesOf(run), run.stderr]).toEqual([['a', 'b'], '']);
  });

  test.runIf(isLinux)('keeps a batch for which it cannot open a socket', async () => {
    const run = await runScript(
      `logs.getLogger('app').emit({ body: 'starts the thread' }); await flush();
      const release = takeDescriptors();
      const { error } = console;
      console.error = (...line) => (release(), (console.error = error)(...line));
      span('a'); await flush();`,
      { fewDescriptors: true },
    );
    expect([namesOf(run), warningsOf(run)]).toEqual([['a'], [expect.stringContaining('(EMFILE)')]]);
  });

  test('that dies is replaced, and what it held is counted', async () => {
    const run = await runScript(
      `await new Promise(setImmediate);
      const started = once(process, 'worker');
      span('held'); await flush();
      const stopped = (await started)[0].terminate();
      span('untaken'); await stopped; span('later'); await flush();`,
      {
        env: SPAN_BY_SPAN,
        collect: (_, response, body) =>
          body.includes('"held"') && response.writeHead(503, { 'retry-after': '99' }).end(),
      },
    );
    expect([namesOf(run), run.sum('streamscope.spans.dropped')]).toEqual([['later', 'untaken'], 1]);
  });
});

describe('with the thread pool taken, a compressed span reaches localhost', () => {
  const hasIpv6 = Object.values(networkInterfaces()).some((all) => all.some(({ address }) => address === '::1'));

  test.for([
    ['on 127.0.0.1', () => httpCollector('127.0.0.1')],
    ...(hasIpv6 ? [['on ::1', () => httpCollector('::1')]] : []),
    ['by gRPC', () => grpcCollector({ options: { 'grpc.default_compression_algorithm': 2 } })],
  ])('%s', async ([, start]) => {
    const collector = await start();
    const fifo = join(scratchDirectory(), 'pool');
    execFileSync('mkfifo', [fifo]);
    // Opening a pipe holds the pool's one thread until the other end is opened.
    const run = await runScript(
      `fs.open(process.env.FIFO, 'r', () => {});
      span('span-1.'); await flush(); fs.openSync(process.env.FIFO, 'w');`,
      {
        env: {
          ...collector.env,
          ...ENDLESS_EXIT_TIMEOUT,
          FIFO: fifo,
          UV_THREADPOOL_SIZE: '1',
          OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
        },
      },
    );
    expect([namesIn(collector.taken), run.stderr]).toEqual([['span-1.'], '']);
  });
});

test.for(['http/protobuf', 'grpc'])('the certificate and header variables work with %s', async (protocol) => {
  const directory = scratchDirectory();
  const [keyFile, certFile] = ['key.pem', 'cert.pem'].map((name) => join(directory, name));
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost';
  execFileSync('openssl', [...request.split(' '), '-keyout', keyFile, '-out', certFile], { stdio: 'ignore' });
  const [key, cert] = [readFileSync(keyFile), readFileSync(certFile)];
  const collector = await (protocol === 'grpc'
    ? grpcCollector({ credentials: ServerCredentials.createSsl(cert, [{ private_key: key, cert_chain: cert }], true) })
    : httpCollector('127.0.0.1', (serve) => createTlsServer({ key, cert, ca: cert, requestCert: true }, serve)));
  await runScript("span('span-1.');", {
    env: {
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
      OTEL_EXPORTER_OTLP_ENDPOINT: `https://localhost:${collector.port}`,
      OTEL_EXPORTER_OTLP_CERTIFICATE: certFile,
      OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: certFile,
      OTEL_EXPORTER_OTLP_CLIENT_KEY: keyFile,
      OTEL_EXPORTER_OTLP_TRACES_HEADERS: 'x-team=a%20b',
    },
  });
  expect(collector.taken).toMatchObject([{ headers: { 'x-team': 'a b' } }]);
});

describe('a gRPC collector', () => {
  const { RESOURCE_EXHAUSTED, UNAVAILABLE } = status;

  test.for([
    ['exhausted, with RetryInfo, is tried again', { code: RESOURCE_EXHAUSTED, metadata: retryInfo(20) }, 1, 2],
    ['exhausted, without RetryInfo, is not', { code: RESOURCE_EXHAUSTED }, 1, 1],
    ['overloaded is tried until it takes the span', { code: UNAVAILABLE }, 5, 6],
    ['with a delay past the deadline is left alone', { code: UNAVAILABLE, metadata: retryInfo(250_000) }, 1, 1],
  ])('%s', async ([, error, refusals, tries]) => {
    const collector = await grpcCollector({ refuse: (count) => count <= refusals && error });
    const env = { ...collector.env, STREAMSCOPE_EXIT_TIMEOUT_MS: '200000' };
    const run = await runScript("span('span-1.'); process.exit();", { env });
    const lost = expect.stringContaining(`(gRPC status ${error.code}). 1 span was not delivered.`);
    expect([collector.tries, warningsOf(run)]).toEqual([tries, tries > refusals ? [] : [lost]]);
  });

  test('that is down is given up', async () => {
    const endpoint = `http://127.0.0.1:${await closedPort()}`;
    const env = { ...ENDLESS_EXIT_TIMEOUT, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc', OTEL_EXPORTER_OTLP_ENDPOINT: endpoint };
    const run = await runScript("span('a'); process.exit();", { env });
    expect(warningsOf(run)).toEqual([expect.stringContaining('(gRPC status 14). 1 span was not delivered.')]);
  });

  test('with a size limit gets every span once', async () => {
    const { env, taken } = await grpcCollector({ options: { 'grpc.max_receive_message_length': 4000 } });
    const run = await runScript("for (let index = 0; index < 100; index++) span('span-' + index + '.', 200);", { env });
    expect([namesIn(taken).length, new Set(namesIn(taken)).size, run.stderr]).toEqual([100, 100, '']);
  });
});
