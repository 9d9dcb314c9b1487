// Telemetry outlives the process, and the process ends as it would without us.
import { describe, expect, test } from 'vitest';
import { closedPort, ROOT, runApp, runNode } from './support/run-app.ts';

const reasonsOf = (run) =>
  Object.fromEntries(
    run.calls.map(({ attributes }) => [attributes['gen_ai.request.model'], attributes['gen_ai.stream.end_reason']]),
  );
const warningsOf = (run) => run.stderr.match(/^streamscope: .*/gm) ?? [];

async function endingApp({ connect, read, require, input }) {
  const { stream, textOf } = await connect('openai');
  const fromOutside = (signal) => require('node:child_process').execFile('kill', [`-${signal}`, String(process.pid)]);
  await read(stream('done'));
  const ways = {
    exit: () => process.exit(3),
    crash: () => setImmediate(() => JSON.parse('crash')),
    rejection: () => void Promise.reject(new RangeError('unhandled')),
    SIGTERM: () => fromOutside('TERM'),
    SIGINT: () => fromOutside('INT'),
    'self-signal'() {
      process.kill(process.pid, 'SIGTERM');
      console.log('ran on after its own kill');
    },
    graceful() {
      process.on('SIGTERM', () => {
        console.log(`handled with ${process.listenerCount('SIGTERM')} listener`);
        setImmediate(() => process.exit(7));
      });
      fromOutside('TERM');
    },
    'raise-again'() {
      process.once('SIGINT', () => (console.log('cleaned up'), process.kill(process.pid, 'SIGINT')));
      fromOutside('INT');
    },
    SIGUSR2: () => fromOutside('USR2'),
    'handler-if-none'() {
      process.emit('SIGTERM', 'SIGTERM');
      if (process.listenerCount('SIGTERM') + process.listeners('SIGTERM').length === 0)
        process.on('SIGTERM', () => process.exit(5));
      fromOutside('TERM');
    },
    'handler-removed'() {
      process.on('SIGTERM', console.log).off('SIGTERM', console.log);
      fromOutside('TERM');
    },
  };
  let texts = 0;
  await read(stream('hang'), (chunk) => void (textOf(chunk) && ++texts === 3 && ways[input]()));
}

test.concurrent.for([
  ['exit', 3],
  ['crash', 1],
  ['rejection', 1],
  ['SIGTERM', 'SIGTERM'],
  ['SIGINT', 'SIGINT'],
  ['self-signal', 'SIGTERM'],
  ['graceful', 7],
  ['raise-again', 'SIGINT'],
  ['SIGUSR2', 'SIGUSR2'],
  ['handler-if-none', 5],
  ['handler-removed', 'SIGTERM'],
])('%s ends with %s, and spans and metrics arrive', async ([input, exit]) => {
  const options = { input, mayFail: true, format: 'cjs' };
  const run = await runApp(endingApp, options);
  const control = await runApp(endingApp, { ...options, preload: [] });
  // Before Node 24, any use of async context adds this frame of Node's own.
  const stderr = run.stderr.replace(/.*callbackTrampoline.*\n/, '');
  expect([run.exit, run.stdout, stderr]).toEqual([exit, control.stdout, control.stderr]);
  expect(control.exit).toBe(exit);
  expect(reasonsOf(run)).toEqual({ done: 'finished', hang: 'shutdown' });
  expect(run.callsTo('hang')[0].attributes).toMatchObject({
    'gen_ai.stream.chunk_count': 4,
    'gen_ai.stream.ttft_ms': expect.any(Number),
  });
  expect([run.sum('gen_ai.stream.ended'), run.sum('gen_ai.stream.active')]).toEqual([2, 0]);
});

test("a graceful shutdown that lets its stream finish is not cut short, and the app's own telemetry arrives", async () => {
  const run = await runApp(
    async ({ load, connect, read, release }) => {
      const { metrics, logs, trace } = await load('@opentelemetry/api');
      metrics.getMeter('app').createCounter('app.jobs').add(2);
      logs.getLogger('app').emit({ body: 'a log record' });
      const lifetime = trace.getTracer('app').startSpan('lifetime');
      process.on('exit', () => lifetime.end());
      process.on('SIGTERM', () => (console.log('draining'), release('paced')));
      process.on('beforeExit', () => console.log('beforeExit'));
      await read(
        (await connect('openai')).stream('paced'),
        (_, count) => void (count === 2 && process.kill(process.pid, 'SIGTERM')),
      );
    },
    { scripts: { paced: { gated: true } } },
  );
  expect(run.stdout.replace(/RESULT.*\n/, '')).toBe('draining\nbeforeExit\n');
  expect(reasonsOf(run)).toEqual({ paced: 'finished' });
  expect([run.sum('app.jobs'), run.spans.map(({ name }) => name).toSorted()]).toEqual([2, ['chat paced', 'lifetime']]);
  expect(run.exports.find(({ url }) => url.endsWith('/logs')).body).toContain('a log record');
});

test.each(['on', 'once', 'addListener'])(
  'a span arrives that an exit listener ends, added by %s at the last moment',
  async (input) => {
    const run = await runApp(
      async ({ load, input: method }) => {
        const span = (await load('@opentelemetry/api')).trace.getTracer('app').startSpan('last');
        process[method]('exit', () => span.end());
        process.exit(0);
      },
      { input },
    );
    expect(run.spans.map(({ name }) => name)).toEqual(['last']);
  },
);

test.runIf(process.platform === 'linux')('a signal takes the terminal out of raw mode', async () => {
  const app = `(async () => {
    for await (const _ of require('streamscope').observeStream(ReadableStream.from(['a'])));
    process.stdin.setRawMode(true);
    process.kill(process.pid);
  })()`;
  // The script command gives the app a terminal.
  const line = '"$NODE" --require streamscope/register -e "$APP"; stty -a';
  const env = { NODE: process.execPath, APP: app };
  const run = await runNode(() => ['-qc', line, '/dev/null'], { command: 'script', env });
  expect(run.calls).toHaveLength(1);
  expect(run.stdout).toMatch(/\sicanon\s/);
});

test('a process that made no call sends nothing, starts no thread and takes no signal', async () => {
  const script =
    "setImmediate(() => process.on('worker', () => console.log('thread'))); process.on('exit', () => console.log(process.listenerCount('SIGTERM')))";
  const run = await runNode(() => ['--require', 'streamscope/register', '-e', script]);
  expect([run.stdout, run.stderr, run.exports]).toEqual(['0\n', '', []]);
});

test('flush() can be awaited again and again', async () => {
  const run = await runApp(
    async ({ load, connect }) => {
      const { flush } = await load('streamscope');
      const { whole } = await connect('openai');
      await flush();
      for (let call = 0; call < 3; call++) await whole('a').then(() => Promise.all([flush(), flush()]));
      process.kill(process.pid, 'SIGKILL');
    },
    { mayFail: true },
  );
  expect([run.exit, run.calls.length, run.count('gen_ai.client.operation.duration')]).toEqual(['SIGKILL', 3, 3]);
});

describe('a collector that is', () => {
  const oneCall = async ({ connect }) => void (await (await connect('openai')).whole('a'));

  test('down gives one warning that names it, without its secrets', async () => {
    const address = `127.0.0.1:${await closedPort()}`;
    const run = await runApp(oneCall, {
      env: {
        OTEL_EXPORTER_OTLP_ENDPOINT: `http://user:hunter2@${address}?token=hunter2`,
      },
    });
    expect(warningsOf(run)).toEqual([
      expect.stringContaining(`http://${address}/v1/traces (ECONNREFUSED). 1 span was not delivered.`),
    ]);
    expect(run.stderr).not.toContain('hunter2');
  });

  test('hanging does not hold the process, even with an export under way', async () => {
    const env = {
      STREAMSCOPE_EXIT_TIMEOUT_MS: '300',
      OTEL_BSP_MAX_EXPORT_BATCH_SIZE: '1',
      OTEL_EXPORTER_OTLP_TIMEOUT: '600000',
      OTEL_BSP_EXPORT_TIMEOUT: '600000',
    };
    const run = await runApp(oneCall, { env, collect: () => true });
    expect(warningsOf(run)).toEqual([expect.stringContaining('(no answer in time). 1 span was not delivered.')]);
  });

  test('refusing is named with its status', async () => {
    const run = await runApp(oneCall, { collect: (_, response) => response.writeHead(401).end() });
    expect(warningsOf(run)).toEqual([expect.stringContaining('(HTTP status 401). 1 span was not delivered.')]);
  });

  test('back after an outage gets what was kept, and the rest is counted', async () => {
    let isDown = true;
    function collect(request, response) {
      if (request.url.endsWith('/recover')) isDown = false;
      return isDown && response.writeHead(503).end();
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
});

describe('other threads and processes', () => {
  const CALL = `new (require('openai').OpenAI)({ apiKey: 'k', baseURL: process.env.BASE }).chat.completions.create({ model: 'a', messages: [] })`;
  const instancesOf = (run) => new Set(run.calls.map(({ resource }) => resource['service.instance.id'])).size;

  test('a worker thread delivers whether it ends, is terminated, or outlives the main thread', async () => {
    const run = await runApp(
      async ({ require, input, url }) => {
        const { Worker } = require('node:worker_threads');
        const { once } = require('node:events');
        const env = { ...process.env, BASE: `${url}/v1` };
        const lingering = `${input}.then(() => { require('node:worker_threads').parentPort.postMessage(0); setInterval(() => {}, 1000); })`;
        await once(new Worker(input, { eval: true, env }), 'exit');
        const terminated = new Worker(lingering, { eval: true, env });
        await once(terminated, 'message').then(() => terminated.terminate());
        await once(new Worker(lingering, { eval: true, env }), 'message');
        process.exit(0);
      },
      { input: CALL, format: 'cjs' },
    );
    expect([run.calls.length, instancesOf(run), run.stderr]).toEqual([3, 3, '']);
    expect(run.metrics.filter(({ name }) => name === 'gen_ai.client.operation.duration').length).toBeGreaterThanOrEqual(
      3,
    );
  });

  test('each cluster worker delivers as an instance of its own', async () => {
    const run = await runApp(
      async ({ require, connect }) => {
        const cluster = require('node:cluster');
        if (cluster.isPrimary)
          return void [0, 1].forEach(() =>
            cluster.fork().on('message', function () {
              this.kill();
            }),
          );
        await (await connect('openai')).whole('a');
        process.send('done');
      },
      { format: 'cjs' },
    );
    expect([run.calls.length, instancesOf(run)]).toEqual([2, 2]);
  });

  test('NODE_OPTIONS under npm instruments the app and leaves npm alone', async () => {
    const env = {
      NODE_OPTIONS: `--require ${ROOT}/dist/register.js`,
      npm_config_update_notifier: 'false',
      npm_config_offline: 'true',
    };
    const run = await runNode(
      (url) => ['exec', '--call', `BASE=${url}/v1 node -e "${CALL}.then(() => console.log('done'))"`],
      { command: 'npm', env },
    );
    expect([run.exit, run.stdout, run.calls.length, warningsOf(run)]).toEqual([0, 'done\n', 1, []]);
  });
});
