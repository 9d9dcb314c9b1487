// Telemetry outlives the process, and the process ends as it would without us. All under the default exit timeout.
import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { decodeOtlp } from './support/otlp.ts';
import * as runner from './support/run-app.ts';

const withDefaults = (options) => ({ ...options, env: { STREAMSCOPE_EXIT_TIMEOUT_MS: '', ...options?.env } });
const runApp = (app, options) => runner.runApp(app, withDefaults(options));
const runNode = (args, options) => runner.runNode(args, withDefaults(options));
const reasonsOf = (run) =>
  Object.fromEntries(
    run.calls.map(({ attributes }) => [attributes['gen_ai.request.model'], attributes['gen_ai.stream.end_reason']]),
  );

/** Finishes one stream, and ends the process in the middle of another. Signals come from another process. */
async function endingApp({ connect, read, require, input: { way, serves } }) {
  const { execFile, execSync } = require('node:child_process');
  const { stream, textOf } = await connect('openai');
  const send = (signal) => execFile('kill', [`-${signal}`, String(process.pid)]);
  const visit = async () => {
    const server = require('node:http').createServer((_, response) => response.end());
    await require('node:events').once(server.listen(0, '127.0.0.1').unref(), 'listening');
    await fetch(`http://127.0.0.1:${server.address().port}`);
  };
  if (serves) await visit();
  await read(stream('done'));
  const ways = {
    exit: () => process.exit(3),
    crash: () => setImmediate(() => JSON.parse('crash')),
    rejection: () => void Promise.reject(new RangeError('unhandled')),
    'exit in an exit listener': () => process.prependListener('exit', () => process.exit(4)).exit(3),
    'throw in an exit listener at a crash': () => (process.prependListener('exit', () => JSON.parse('')), ways.crash()),
    'all exit listeners removed': () => process.removeAllListeners('exit').exit(3),
    SIGTERM: () => send('TERM'),
    'own handler'() {
      process.on('SIGTERM', () => {
        console.log(`handled with ${process.listenerCount('SIGTERM')} listener`);
        setImmediate(() => process.exit(7));
      });
      send('TERM');
    },
    async 'handler removed'() {
      process.on('SIGTERM', console.log);
      await visit();
      process.off('SIGTERM', console.log);
      await visit();
      process.emit('SIGTERM', 'SIGTERM');
      send('TERM');
    },
    'handler that raises again'() {
      process.once('SIGTERM', () => (process.kill(process.pid), console.log('ran on')));
      send('TERM');
    },
  };
  // The command goes on, since Node's own handler may run on another thread, a moment after the signal.
  const whileBlocked = (signal) => (
    execSync(`kill -${signal} ${process.pid}; sleep 10`),
    console.log('ran on'),
    process.exit(0)
  );
  let texts = 0;
  await read(stream('hang'), (chunk) => void (textOf(chunk) && ++texts === 3 && (ways[way] ?? whileBlocked)(way)));
}

async function endsLikeItsControl(input, exit) {
  const options = { input, mayFail: true, format: 'cjs' };
  const run = await runApp(endingApp, options);
  const control = await runApp(endingApp, { ...options, preload: [] });
  // Before Node 24, any use of async context adds this frame of Node's own.
  const stderr = run.stderr.replace(/.*callbackTrampoline.*\n/, '');
  expect([run.exit, run.stdout, stderr]).toEqual([exit, control.stdout, control.stderr]);
  expect(control.exit).toBe(exit);
  return run;
}

test.for([
  ['exit', 3, false],
  ['crash', 1, false],
  ['rejection', 1, false],
  ['exit in an exit listener', 4, false],
  ['throw in an exit listener at a crash', 1, false],
  ['all exit listeners removed', 3, false],
  ['own handler', 7, false],
  ['own handler', 7, true],
  ['SIGTERM', 'SIGTERM', true],
  ['handler removed', 'SIGTERM', true],
])('%s ends with %s (a server: %s), and spans and metrics arrive', async ([way, exit, serves]) => {
  const run = await endsLikeItsControl({ way, serves }, exit);
  expect(reasonsOf(run)).toEqual({ done: 'finished', hang: 'shutdown' });
  expect(run.callsTo('hang')[0].attributes).toMatchObject({
    'gen_ai.stream.chunk_count': 4,
    'gen_ai.stream.ttft_ms': expect.any(Number),
  });
  expect([run.sum('gen_ai.stream.ended'), run.sum('gen_ai.stream.active')]).toEqual([2, 0]);
});

test.for([
  ['INT', 'SIGINT', false],
  ['TERM', 'SIGTERM', false],
  ['HUP', 'SIGHUP', false],
  ['INT', 'SIGINT', true],
  ['USR2', 'SIGUSR2', true],
  ['handler that raises again', 'SIGTERM', true],
])('%s kills with %s before the next statement (a server: %s)', async ([way, exit, serves]) => {
  expect((await endsLikeItsControl({ way, serves }, exit)).stdout).toBe('');
});

test("a script's finished call leaves with its metrics while the script is blocked, so a kill loses none of it", async () => {
  const bodies = [];
  function collect(_request, _response, body) {
    const { calls, count } = decodeOtlp((bodies.push(body), bodies));
    if (calls.length > 0 && count('gen_ai.client.operation.duration') > 0)
      setImmediate(() => process.kill(calls[0].resource['process.pid'], 'SIGKILL'));
  }
  const run = await runApp(
    async ({ connect, read }) => {
      await read((await connect('openai')).stream('done'));
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    },
    { collect, mayFail: true },
  );
  expect([run.exit, reasonsOf(run), run.sum('gen_ai.stream.ended')]).toEqual(['SIGKILL', { done: 'finished' }, 1]);
});

test('a SIGTERM that was put off reaches a handler that the app adds in the same turn', async () => {
  const app = `const server = require('http').createServer(() => {
    require('child_process').execSync('kill ' + process.pid);
    process.on('SIGTERM', () => process.exit(7));
  }).listen(0, '127.0.0.1', () => fetch('http://127.0.0.1:' + server.address().port))`;
  expect((await runNode(() => ['--require', 'streamscope/register', '-e', app], { timeout: 20_000 })).exit).toBe(7);
});

const AS_PID_1 = ['--pid', '--fork', '--kill-child'];
test.runIf(spawnSync('unshare', [...AS_PID_1, 'true']).status === 0)('as PID 1, SIGTERM ends no stream', async () => {
  const app = `const server = require('http').createServer(async (_, response) => {
    async function* source() {
      yield 'a';
      await require('util').promisify(require('child_process').exec)('kill -TERM 1');
      yield 'b';
    }
    for await (const _ of require('streamscope').observeStream(source(), { model: 'a' }));
    response.end();
    server.close().closeAllConnections();
  }).listen(0, '127.0.0.1', () => fetch('http://127.0.0.1:' + server.address().port).catch(() => {}))`;
  const args = [...AS_PID_1, process.execPath, '--require', 'streamscope/register', '-e', app];
  const run = await runNode(() => args, { command: 'unshare' });
  expect([run.exit, reasonsOf(run)]).toEqual([0, { a: 'finished' }]);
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

test.for(['natural', 'exit'])('a library that undoes our patches of process loses nothing (%s)', async (input) => {
  const run = await runApp(
    async ({ require, connect, read, input: way }) => {
      const { emit, reallyExit } = process;
      require('streamscope').start();
      // As signal-exit does when its last handler is removed.
      Object.assign(process, { emit, reallyExit });
      await read((await connect('openai')).stream('done'));
      if (way === 'exit') process.exit(0);
    },
    { input, preload: [], format: 'cjs', env: { OTEL_BSP_SCHEDULE_DELAY: '60000' } },
  );
  expect([reasonsOf(run), run.sum('gen_ai.stream.ended')]).toEqual([{ done: 'finished' }, 1]);
});

describe("the app's own", () => {
  test.each(['on', 'once'])(
    'span arrives that an exit listener ends, added by %s at the last moment',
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

  test('metrics and logs arrive through process.exit()', async () => {
    const run = await runApp(async ({ load }) => {
      const { metrics, logs } = await load('@opentelemetry/api');
      metrics.getMeter('app').createCounter('app.jobs').add(2);
      logs.getLogger('app').emit({ body: 'a log record' });
      process.exit(0);
    });
    expect(run.sum('app.jobs')).toBe(2);
    expect(run.exports.find(({ url }) => url.endsWith('/logs')).body).toContain('a log record');
  });
});

test.runIf(process.platform === 'linux')('SIGTERM in a server takes the terminal out of raw mode', async () => {
  const app = `const server = require('http').createServer(() => {
    process.stdin.setRawMode(true);
    require('child_process').execFile('kill', [process.pid]);
  }).listen(0, '127.0.0.1', () => fetch('http://127.0.0.1:' + server.address().port))`;
  // The script command gives the app a terminal.
  const line = '"$NODE" --require streamscope/register -e "$APP"; stty -a';
  const env = { NODE: process.execPath, APP: app };
  const run = await runNode(() => ['-qc', line, '/dev/null'], { command: 'script', env });
  expect(run.spans.map(({ name }) => name)).toEqual(['GET']);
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
