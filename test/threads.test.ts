// Worker threads, child processes and fake clocks.
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, runApp, runNode } from './support/run-app.ts';
import { scratchDirectory } from './support/scratch.ts';

const CLIENT = `new (require('openai').OpenAI)({ apiKey: 'k', baseURL: process.env.BASE }).chat.completions`;
const CALL = `${CLIENT}.create({ model: 'a', messages: [] })`;
/** Tells its parent once its stream has begun. */
const HANG = `${CLIENT}.create({ model: 'hang', messages: [], stream: true }).then(async (stream) => {
  for await (const _ of stream) require('node:worker_threads').parentPort.postMessage(0);
})`;
const DURATION = 'gen_ai.client.operation.duration';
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
  expect([run.calls.length, instancesOf(run), run.count(DURATION), run.stderr]).toEqual([3, 3, 3, '']);
});

test('in a Piscina pool, whose threads sleep between tasks, the metrics count every call', async () => {
  const directory = scratchDirectory(
    { 'task.cjs': `module.exports = async () => void (await ${CALL});` },
    join(ROOT, 'node_modules/.cache'),
  );
  const run = await runApp(
    async ({ require, input: filename, url }) => {
      process.env.BASE = `${url}/v1`;
      const pool = new (require('piscina').Piscina)({ filename, minThreads: 2, maxThreads: 2 });
      await Promise.all(Array.from({ length: 40 }, () => pool.run()));
    },
    { input: join(directory, 'task.cjs'), format: 'cjs' },
  );
  expect([run.calls.length, run.count(DURATION), run.stderr]).toEqual([40, 40, '']);
});

test.for([
  ['is open at exit', HANG, false, ['shutdown']],
  ['is terminated', HANG, true, []],
  [
    'is terminated with its parent worker',
    `const threads = require('node:worker_threads');
    new threads.Worker(${JSON.stringify(HANG)}, { eval: true }).once('message', () => threads.parentPort.postMessage(0));`,
    true,
    [],
  ],
])("a worker's stream that %s is not left counted as open", async ([, source, terminates, reasons]) => {
  const run = await runApp(
    async ({ require, input, url }) => {
      process.env.BASE = `${url}/v1`;
      const worker = new (require('node:worker_threads').Worker)(input.source, { eval: true });
      await require('node:events').once(worker, 'message');
      if (!input.terminates) process.exit(0);
      await worker.terminate();
      await require('streamscope').flush();
      process.kill(process.pid, 'SIGKILL');
    },
    { input: { source, terminates }, format: 'cjs', mayFail: terminates },
  );
  expect(run.calls.map(({ attributes }) => attributes['gen_ai.stream.end_reason'])).toEqual(reasons);
  expect(run.points('gen_ai.stream.active').map(({ sum }) => sum)).toEqual([0]);
});

test('a worker that is terminated without its listeners is written off when the next one starts', async () => {
  const run = await runApp(
    async ({ require, input, url }) => {
      const { Worker } = require('node:worker_threads');
      process.env.BASE = `${url}/v1`;
      const worker = new Worker(input, { eval: true });
      await require('node:events').once(worker, 'message');
      await worker.removeAllListeners().terminate();
      void new Worker('', { eval: true });
      await require('streamscope').flush();
      process.kill(process.pid, 'SIGKILL');
    },
    { input: HANG, format: 'cjs', mayFail: true },
  );
  expect(run.points('gen_ai.stream.active').map(({ sum }) => sum)).toEqual([0]);
});

test('a worker that is a service of its own keeps its own metrics', async () => {
  const run = await runApp(
    async ({ require, input, url }) => {
      const env = { ...process.env, BASE: `${url}/v1`, OTEL_SERVICE_NAME: 'helper' };
      await require('node:events').once(
        new (require('node:worker_threads').Worker)(input, { eval: true, env }),
        'exit',
      );
    },
    { input: CALL, format: 'cjs' },
  );
  expect(run.count(DURATION)).toBe(1);
  expect(run.exports.filter(({ body }) => !body.includes('"helper"'))).toEqual([]);
});

test('a sleeping worker is not sent what the others hand over', async () => {
  const listener = `const threads = require('node:worker_threads');
    const channel = new BroadcastChannel(threads.getEnvironmentData('streamscope.relay').channelName);
    threads.parentPort.postMessage(0);
    Atomics.wait(threads.workerData, 0, 0);
    threads.parentPort.postMessage(threads.receiveMessageOnPort(channel) !== undefined);
    channel.close();`;
  const run = await runApp(
    async ({ require, input, url }) => {
      const { Worker } = require('node:worker_threads');
      const { once } = require('node:events');
      process.env.BASE = `${url}/v1`;
      const alarm = new Int32Array(new SharedArrayBuffer(4));
      const sleeper = new Worker(input.listener, { eval: true, workerData: alarm });
      await Promise.all([once(sleeper, 'message'), once(new Worker(input.call, { eval: true }), 'exit')]);
      Atomics.store(alarm, 0, 1);
      Atomics.notify(alarm, 0);
      return (await once(sleeper, 'message'))[0];
    },
    { input: { listener, call: CALL }, format: 'cjs' },
  );
  expect([run.result, run.count(DURATION)]).toEqual([false, 1]);
});

test.for([[['-r', 'streamscope/register']], [[], '--require streamscope/register']])(
  'a worker that starts after process.chdir() finds the preload (%j, NODE_OPTIONS %s)',
  async ([flags, NODE_OPTIONS]) => {
    const cwd = scratchDirectory({
      'worker.cjs': `fetch(process.argv[2] + '/v1/chat/completions', { method: 'POST', body: '{"model":"a","messages":[]}' }).then((response) => response.text());`,
      'app.cjs': `process.chdir('..');
        new (require('node:worker_threads').Worker)(__dirname + '/worker.cjs', { argv: [process.argv[2]] });`,
    });
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync(ROOT, join(cwd, 'node_modules/streamscope'));
    const run = await runNode((url) => [...flags, 'app.cjs', url], { cwd, env: { NODE_OPTIONS } });
    expect([run.stderr, run.calls.length]).toEqual(['', 1]);
  },
);

test('each cluster worker delivers as an instance of its own', async () => {
  const run = await runApp(
    async ({ require, connect }) => {
      const cluster = require('node:cluster');
      if (cluster.isPrimary)
        return void [0, 1].forEach(() =>
          cluster.fork().on('message', function () {
            this.disconnect();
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
  expect([run.exit, run.stdout, run.calls.length, run.stderr.match(/^streamscope: .*/gm) ?? []]).toEqual([
    0,
    'done\n',
    1,
    [],
  ]);
});

test.for([
  [['--require', 'streamscope/register']],
  [['--import=streamscope/register']],
  [[], '--no-deprecation -r "streamscope/register"'],
  [[], '--import streamscope/register'],
])('a child forked into another directory finds the preload (%j, NODE_OPTIONS %s)', async ([flags, NODE_OPTIONS]) => {
  const directory = scratchDirectory({
    'child.cjs': `fetch(process.argv[2] + '/v1/chat/completions', { method: 'POST', body: '{"model":"a","messages":[]}' }).then((response) => response.text());`,
    'parent.cjs': `require('node:child_process').fork(__dirname + '/child.cjs', [process.argv[2]], { cwd: __dirname });`,
  });
  const run = await runNode((url) => [...flags, join(directory, 'parent.cjs'), url], { env: { NODE_OPTIONS } });
  expect([run.stderr, run.calls.length]).toEqual(['', 1]);
});

test.for(['sinon', 'node:test'])(
  "an app's fake clock (%s) gets no timer of ours, and bends no figure",
  async (input) => {
    const startedAt = Date.now();
    const run = await runApp(
      async ({ require, read, input: kind }) => {
        const { observeStream, observe, drain, flush } = require('streamscope');
        const clock =
          kind === 'sinon'
            ? require('@sinonjs/fake-timers').install({ toNotFake: ['nextTick', 'queueMicrotask'] })
            : undefined;
        if (!clock) require('node:test').mock.timers.enable();
        let events = 0;
        observe(() => void events++);
        await read(observeStream(ReadableStream.from(['a']), { model: 'a' }));
        const timers = clock?.countTimers() ?? 0;
        await Promise.all([drain(), flush()]);
        return { timers, hasEvents: events > 0 };
      },
      { input, format: 'cjs' },
    );
    expect([run.result, run.count(DURATION)]).toEqual([{ timers: 0, hasEvents: true }, 1]);
    expect(run.calls[0].start).toBeGreaterThan(startedAt);
  },
);

test("a request that is open in a worker's own server arrives at exit", async () => {
  const source = `const server = require('http').createServer(() => setImmediate(() => require('worker_threads').parentPort.postMessage(0)))
    .listen(0, '127.0.0.1', () => fetch('http://127.0.0.1:' + server.address().port))`;
  const run = await runApp(
    async ({ require, input }) => {
      await require('node:events').once(new (require('node:worker_threads').Worker)(input, { eval: true }), 'message');
      process.exit(0);
    },
    { input: source, format: 'cjs' },
  );
  expect(run.spans.map(({ name }) => name)).toEqual(['GET']);
});
