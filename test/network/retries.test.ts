// A client's own retries are one call, also where only the socket sees them.
import { beforeAll, describe, expect, test } from 'vitest';
import { closedPort, runApp } from '../support/run-app.ts';
import { bundleOf, outcomes, STREAMED, WHOLE } from './support.ts';

const bundle = bundleOf('openai', '@anthropic-ai/sdk');
// The clients obey `retry-after-ms`. We go by it too, and wait for the next try for two seconds more.
const twice = [{ status: 429 }, { status: 503 }, {}];
const scripts = { stream: twice, whole: twice, together: [{ status: 429 }, { status: 429 }, { status: 429 }, {}] };
const retriesOf = ({ events }) =>
  events.filter(({ name }) => name === 'gen_ai.retry').map(({ attributes }) => attributes);

async function app({ connect, load, loadFrom, read, url, input }) {
  const { addSink, flush } = await load('streamscope');
  const from = input.isBundled && { load: loadFrom(input.bundle) };
  const { stream, whole } = await connect(input.file, { ...from, settings: { maxRetries: 3 } });
  const failed = [];
  addSink({ emit: ({ event_type }) => event_type === 'llm.operation.failed' && failed.push(event_type) });
  await read(stream('stream'));
  await whole('whole');
  await Promise.all([1, 2, 3].map(() => read(stream('together'))));

  let tries = 0;
  const moving = (target, init) => fetch(tries++ === 0 ? String(target).replace(url, input.deadUrl) : target, init);
  await read((await connect(input.file, { ...from, settings: { maxRetries: 1, fetch: moving } })).stream('came-up'));

  await read(stream('down'));
  await flush();
  const failedAtFlush = failed.length;
  await read(stream('down'));
  return failedAtFlush;
}

describe.each([
  { title: 'bundled openai', file: 'openai', isBundled: true },
  { title: 'bundled Anthropic', file: 'anthropic', isBundled: true },
  { title: 'patched openai', file: 'openai', isBundled: false },
])('$title', ({ file, isBundled }) => {
  let run;

  beforeAll(async () => {
    const deadUrl = `http://127.0.0.1:${await closedPort()}`;
    run = await runApp(app, { scripts, input: { file, isBundled, bundle, deadUrl } });
  });

  test.each([
    ['stream', STREAMED],
    ['whole', WHOLE],
  ])('a %s call has an event and a count for each refused try', (model, outcome) => {
    const [call] = run.callsTo(model);
    expect([outcomes(run, model), call.attributes['http.request.resend_count']]).toEqual([outcome, 2]);
    expect(retriesOf(call)).toEqual([{ 'http.response.status_code': 429 }, { 'http.response.status_code': 503 }]);
    expect('gen_ai.stream.retry_ms' in call.attributes).toBe(model === 'stream');
    expect(run.sum('gen_ai.client.retries', { 'gen_ai.request.model': model })).toBe(2);
    expect(run.count('gen_ai.client.operation.duration', { 'gen_ai.request.model': model })).toBe(1);
  });

  test('identical calls at once stay apart', () => {
    expect(outcomes(run, 'together')).toEqual([...STREAMED, ...STREAMED, ...STREAMED]);
    expect(run.callsTo('together').flatMap(retriesOf)).toHaveLength(3);
  });

  test('a refused connection is a try of the call that then succeeds', () => {
    expect(outcomes(run, 'came-up')).toEqual(STREAMED);
    expect(run.callsTo('came-up')[0].name).toBe('chat came-up');
    expect(retriesOf(run.callsTo('came-up')[0])).toEqual([{ 'error.type': 'ECONNREFUSED' }]);
    // The client's back-off is most of this call's time, and is no wait for a connection.
    expect(run.callsTo('came-up')[0].attributes['gen_ai.stream.bottleneck']).not.toBe('connect');
  });

  test('a call that runs out of tries is one failed span, by flush() or by exit', () => {
    const attributes = {
      'gen_ai.stream.end_reason': 'provider_error',
      'http.response.status_code': 503,
      'http.request.resend_count': 3,
    };
    expect(run.callsTo('down')).toMatchObject([{ attributes }, { attributes }]);
    expect(run.result).toBe(1);
  });

  test('there are no other spans, and no stream is left open', () => {
    expect(run.spans).toHaveLength(8);
    expect(run.points('gen_ai.stream.active').filter(({ sum }) => sum !== 0)).toEqual([]);
  });
});

test('a request that the app sends again itself is a call of its own', async () => {
  const run = await runApp(async ({ connect, read }) => {
    const { stream } = await connect('http');
    for (const _ of [1, 2]) await read(stream('limit-once'));
  });
  expect(outcomes(run, 'limit-once')).toEqual(['provider_error refused', ...STREAMED]);
});

test.concurrent.for(['is slow to send', 'is kept back by a blocked process'])(
  'a next try that %s is still of the same call',
  async (cause) => {
    const run = await runApp(
      async ({ read, sleep, url, input }) => {
        // Longer than we wait for a next try.
        const DELAY_MS = 2300;
        const text = JSON.stringify({ model: 'limit-once', messages: [], stream: true });
        const send = (count, body) => {
          const headers = { 'x-stainless-retry-count': count };
          return read(
            fetch(`${url}/v1/chat/completions`, { method: 'POST', headers, body, duplex: 'half' }).then(
              (response) => response.body,
            ),
          );
        };
        async function* slowly() {
          yield await sleep(DELAY_MS, Buffer.from(text));
        }
        await send(0, text);
        if (input) return void (await send(1, slowly()));
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, DELAY_MS);
        await sleep(1);
        await send(1, text);
      },
      { input: cause === 'is slow to send' },
    );
    expect([outcomes(run, 'limit-once'), run.calls[0].attributes['http.request.resend_count']]).toEqual([STREAMED, 1]);
  },
);

test("flush() ends the failed try of its own request, and leaves another request's to be retried", async () => {
  const run = await runApp(
    async ({ connect, load, read, require, until }) => {
      const { addSink, flush } = await load('streamscope');
      const events = [];
      addSink({ emit: ({ event_type }) => events.push(event_type) });
      let tries = 0;
      let failedAtFlush;
      const retryingLate = async (...args) => {
        if (++tries === 2) await until(() => failedAtFlush !== undefined);
        return fetch(...args);
      };
      const retrying = await connect('groq', { settings: { maxRetries: 1, fetch: retryingLate } });
      const once = await connect('groq');
      const server = require('node:http').createServer(async ({ url }, response) => {
        if (url === '/retrying') return read(retrying.stream('limited')).then(() => response.end());
        await read(once.stream('down'));
        await flush();
        failedAtFlush = events.filter((type) => type === 'llm.operation.failed').length;
        response.end();
      });
      const { visit, close } = await require('./servers.cjs').listening(server);
      await Promise.all([visit('/retrying'), until(() => tries === 2).then(() => visit('/flushing'))]);
      close();
      return failedAtFlush;
    },
    { scripts: { limited: [{ status: 429 }, {}] } },
  );
  expect([outcomes(run, 'limited'), run.result]).toEqual([STREAMED, 1]);
});
