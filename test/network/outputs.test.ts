// A call that only the socket saw gives what a patched one gives, under the same rules.
import { describe, expect, test } from 'vitest';
import { parseByContract } from '../support/contract.ts';
import { runApp } from '../support/run-app.ts';
import { CANARY } from '../support/wires/sse.ts';
import { outcomes, STREAMED } from './support.ts';

describe('content', () => {
  const scripts = {
    tooled: { tool: true, think: CANARY },
    leaky: { headers: { 'x-secret': CANARY, 'set-cookie': CANARY } },
  };
  /** Error bodies in the shapes that gateways send, each quoting the prompt. */
  const REFUSALS = {
    plain: `cannot serve ${CANARY}`,
    string: JSON.stringify({ error: CANARY }),
    detail: JSON.stringify({ detail: [{ type: 'bad value', input: CANARY }], message: CANARY }),
    prose: JSON.stringify([
      { error: { code: `no ${CANARY}`, type: `no ${CANARY}`, status: `no ${CANARY}`, message: CANARY } },
    ]),
  };
  const answer = (_, response, body) =>
    REFUSALS[JSON.parse(body).model] && response.writeHead(400).end(REFUSALS[JSON.parse(body).model]);

  async function app({ connect, load, read, url, CANARY: secret, input }) {
    const { addSink, createCollectingSink } = await load('streamscope');
    const sink = createCollectingSink();
    addSink(sink);
    const { stream, whole } = await connect('http', { url: `${url}/${secret}` });
    for (const model of ['tooled', 'leaky', 'refuse', 'error-frame', ...input]) await read(stream(model));
    await whole('whole');
    return sink.events;
  }
  const runWith = (env) => runApp(app, { scripts, answer, env, input: Object.keys(REFUSALS) });

  test('none leaves by default', async () => {
    const run = await runWith({ STREAMSCOPE_STREAM_CHUNK_CAPTURE: 'full', STREAMSCOPE_REPORT: 'terminal' });
    expect(run.calls).toHaveLength(9);
    expect(JSON.stringify([run.exports, run.result, run.stderr])).not.toContain(CANARY);
    expect(run.callsTo('leaky')[0].events.map(({ name }) => name)).toContain('gen_ai.stream.chunk');
  });

  test('`full` gives the messages and the error text', async () => {
    const run = await runWith({ STREAMSCOPE_CONTENT: 'full' });
    for (const model of ['tooled', 'whole']) {
      const { attributes } = run.callsTo(model)[0];
      expect(JSON.parse(attributes['gen_ai.input.messages'])).toEqual([
        { role: 'user', parts: [{ type: 'text', content: `say ${CANARY}` }] },
      ]);
      expect(JSON.parse(attributes['gen_ai.output.messages'])[0].parts).toContainEqual({
        type: 'text',
        content: `${CANARY} `.repeat(5),
      });
    }
    expect(run.callsTo('refuse')[0].events[0].attributes['exception.message']).toBe(`refused ${CANARY}`);
  });
});

test('observers, sinks and cost are as for a patched client', async () => {
  const run = await runApp(
    async (tools) => {
      const { record, withNode, addSink, createCollectingSink } =
        await tools.require('../observers/recorder.cjs')(tools);
      const seen = [];
      for (const file of ['http', 'openai']) {
        const { stream, whole } = await tools.connect(file);
        const sink = createCollectingSink();
        const stop = addSink(sink);
        const ask = async () =>
          void [await tools.read(stream('gpt-4o')), await whole('gpt-4o'), await tools.read(stream('down'))];
        seen.push({ observed: (await record(() => withNode('ask', ask), { tokens: true })).events, sunk: sink.events });
        stop();
      }
      return seen;
    },
    { scripts: { 'gpt-4o': { served: 'gpt-4o' } } },
  );
  const FIELDS = ['type', 'node_name', 'provider', 'model', 'usage', 'cost', 'finish_reason', 'error_category'];
  const [socket, patched] = run.result.map(({ observed, sunk }) => ({
    observed: observed.map((event) => FIELDS.map((name) => event[name])),
    sunk: sunk.map(({ event_type, data }) => [event_type, data.model_id, data.method, data.usage, data.cost]),
  }));
  expect(socket).toEqual(patched);
  expect(socket.observed.flat()).toEqual(expect.arrayContaining(['gpt-4o', 'stop', 'provider_unavailable']));
  for (const event of run.result[0].sunk) expect(parseByContract(event, { isDirect: true })).toEqual(event);
  const costs = run.callsTo('gpt-4o').map(({ attributes }) => attributes['gen_ai.usage.cost.amount']);
  expect(costs[0]).toBeGreaterThan(0);
  expect(costs).toEqual(Array(4).fill(costs[0]));
  expect(run.sum('gen_ai.client.cost')).toBeCloseTo(4 * costs[0], 10);
});

test.for(['streamscope/register', 'streamscope/instrument'])(
  'under %s, a call has its request id and the rate limit left',
  async (preload) => {
    const headers = {
      'x-request-id': 'req-1',
      'x-ratelimit-limit-requests': '100',
      'x-ratelimit-remaining-requests': '25',
      'x-ratelimit-limit-tokens': '1000',
      'x-ratelimit-remaining-tokens': '0',
    };
    const scripts = {
      socket: { headers },
      patched: { headers },
      whole: { headers },
      refused: { headers, status: 429 },
    };
    const run = await runApp(
      async ({ connect, load, read, input }) => {
        const sdk = input && new (await load('@opentelemetry/sdk-node')).NodeSDK({ autoDetectResources: false });
        if (sdk) sdk.start();
        const [socket, patched] = [await connect('http'), await connect('openai')];
        await Promise.all([
          read(socket.stream('socket')),
          read(socket.stream('refused')),
          read(patched.stream('patched')),
          patched.whole('whole'),
        ]);
        if (sdk) await sdk.shutdown();
      },
      { scripts, preload: [preload], input: preload.endsWith('instrument') },
    );
    for (const model of Object.keys(scripts)) {
      expect(run.callsTo(model)[0].attributes).toMatchObject({
        'gen_ai.provider.request_id': 'req-1',
        'gen_ai.rate_limit.remaining_requests': 25,
        'gen_ai.rate_limit.remaining_tokens': 0,
      });
      const shares = run.points('gen_ai.client.rate_limit.remaining', { 'gen_ai.request.model': model });
      expect(
        Object.fromEntries(shares.map(({ attributes, sum }) => [attributes['gen_ai.rate_limit.type'], sum])),
      ).toEqual({ requests: 0.25, tokens: 0 });
    }
  },
);

test('disable() lets open streams finish, shutdown() ends them, and start() begins again', async () => {
  const transports = ['fetch', 'node:http'];
  const run = await runApp(
    async ({ connect, load, read, release, input }) => {
      const { start, shutdown } = await load('streamscope');
      const counts = [];
      for (const transport of input) {
        const { stream } = await connect('http', { transport });
        const readWhile = (model, act) =>
          read(stream(model), async (_, count) => count === 1 && (await act(), release(model)));
        const instrumentation = start();
        counts.push(await readWhile('disabled-midway', () => instrumentation.disable()), await read(stream('unseen')));
        instrumentation.enable();
        counts.push(await readWhile('shut-down-midway', shutdown), await read(stream('unseen')));
        start();
        counts.push(await read(stream('restarted')));
      }
      return counts.map(({ chunks }) => chunks.length);
    },
    { scripts: { 'disabled-midway': { gated: true }, 'shut-down-midway': { gated: true } }, input: transports },
  );
  expect([run.result, run.stderr]).toEqual([Array(10).fill(8), '']);
  expect(['disabled-midway', 'unseen', 'shut-down-midway', 'restarted'].map((model) => outcomes(run, model))).toEqual([
    [...STREAMED, ...STREAMED],
    [],
    ['shutdown cancelled', 'shutdown cancelled'],
    [...STREAMED, ...STREAMED],
  ]);
});
