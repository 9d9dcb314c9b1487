// The events that time arrivals, writes and blocks.
import { beforeAll, describe, expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';

const [ARRIVALS, WRITES, BLOCKS] = ['gen_ai.stream.arrivals', 'gen_ai.delivery.writes', 'gen_ai.stream.blocks'];
const CAPTURE = { STREAMSCOPE_STREAM_CHUNK_CAPTURE: 'full' };
const ROUTES = ['direct', 'registry', 'vercel', 'compressed'];
const TEXTS = ['a', 'bb', 'ccc', 'éééé'];
const scripts = Object.fromEntries(ROUTES.map((model) => [model, { texts: TEXTS, gated: true }]));

/** Each route relays a stream of the model of its name, and blocks the process for 200 ms at the first text. */
async function app({ load, require, connect, release, input }) {
  if (input?.ownInstrumentation)
    void (new (require('@opentelemetry/instrumentation-http').HttpInstrumentation)(), require('http'));
  const { default: express } = await load('express');
  const { default: compression } = await load('compression');
  const { listening, relay } = require('./servers.cjs');
  const instrumentation = input?.capturePolicy && {
    capturePolicy: input.capturePolicy,
    config: { sink: { emit() {} }, source: { library: 'app', library_version: '1' } },
  };
  const openai = await connect('openai');
  const clients = {
    direct: openai,
    registry: await connect('registry', { settings: { instrumentation } }),
    vercel: await connect('vercel-ai'),
    compressed: openai,
  };
  async function* texts(model) {
    const { stream, textOf } = clients[model];
    for await (const chunk of await stream(model)) {
      if (textOf(chunk) === 'a') {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
        // Only now, so that a library which reads ahead cannot end the stream before the block.
        await release(model);
      }
      if (textOf(chunk)) yield textOf(chunk);
    }
  }
  const routes = express().use('/compressed', compression());
  for (const model of Object.keys(clients)) routes.post(`/${model}`, (_, response) => relay(texts(model), response));
  routes.post('/plain', (_, response) => response.send('no stream'));
  const { visit, close } = await listening(require('node:http').createServer(routes));
  for (const route of [...Object.keys(clients), 'plain']) await (await visit(`/${route}`)).text();
  close();
}

const isSeries = ({ name }) => [ARRIVALS, WRITES, BLOCKS].includes(name);
const servedBy = (run, route) => run.spans.find(({ name }) => name === `POST /${route}`);
const eventOf = (span, name) => span.events.find((event) => event.name === name);
const sizesOf = (span, name) => eventOf(span, name).attributes['streamscope.series.sizes'];
const spansWith = (run, name) => run.spans.filter((span) => eventOf(span, name)).map((span) => span.name);

describe.each([
  ['our server span', {}],
  ["the app's own server span", { ownInstrumentation: true }],
])('with chunk events, under %s', (_, input) => {
  let run;
  beforeAll(async () => void (run = await runApp(app, { scripts, input, env: CAPTURE })));

  test('an attempt that the socket reads has the arrival of each frame, and no other call has', () => {
    expect(spansWith(run, ARRIVALS)).toEqual(['chat vercel']);
    const sizes = sizesOf(run.callsTo('vercel')[0], ARRIVALS);
    expect([sizes[0], sizes.filter(Boolean)]).toEqual([0, [1, 2, 3, 4]]);
  });

  test.each(['direct', 'registry', 'vercel'])('/%s has the bytes of each write', (route) => {
    expect(sizesOf(servedBy(run, route), WRITES)).toEqual([1, 2, 3, 8]);
  });

  test("a compressor's preamble is no write", () => {
    expect(sizesOf(servedBy(run, 'compressed'), WRITES)[0]).toBeGreaterThan(10);
  });

  test('blocks are on the spans with chunk events and on their server spans', () => {
    const expected = [...spansWith(run, 'gen_ai.stream.chunk'), ...ROUTES.map((route) => `POST /${route}`)];
    expect(expected).toHaveLength(8);
    expect(spansWith(run, BLOCKS).toSorted()).toEqual(expected.toSorted());
    for (const span of run.spans.filter((each) => eventOf(each, BLOCKS)))
      expect(Math.max(...sizesOf(span, BLOCKS))).toBeGreaterThan(150);
  });

  test('each series is one event, with an offset for each size, in order', () => {
    for (const { events } of run.spans) {
      const series = events.filter(isSeries);
      expect(new Set(series.map(({ name }) => name)).size).toBe(series.length);
      for (const { attributes } of series) {
        const offsets = attributes['streamscope.series.offsets_ms'];
        expect(offsets).toHaveLength(attributes['streamscope.series.sizes'].length);
        expect([0, ...offsets]).toEqual([0, ...offsets].toSorted((a, b) => a - b));
      }
    }
  });

  test('a request that did not stream has none', () => {
    const others = run.spans.filter(
      ({ name, attributes }) => name.startsWith('POST') && !attributes['gen_ai.delivery.outcome'],
    );
    expect(others.length).toBeGreaterThan(0);
    expect(others.flatMap(({ events }) => events)).toEqual([]);
  });
});

test.each([
  ['by default', {}],
  ['if chunk events are kept off spans', { ...CAPTURE, STREAMSCOPE_EMIT_STREAM_CHUNK_EVENTS: 'false' }],
])('there is no series %s', async (_, env) => {
  const run = await runApp(app, { scripts, env });
  expect(run.calls).toHaveLength(ROUTES.length);
  expect(run.spans.flatMap(({ events }) => events)).toEqual([]);
});

test("a Registry's own policy turns them on for its requests alone", async () => {
  const capturePolicy = { content: 'none', stream_chunk_capture: 'full' };
  const run = await runApp(app, { scripts, input: { capturePolicy } });
  expect(spansWith(run, WRITES)).toEqual(['POST /registry']);
  expect(spansWith(run, BLOCKS).toSorted()).toEqual(['POST /registry', 'gen_ai.streamText']);
});
