// From spans to rows, verdicts and lanes, on spans whose times are given.
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decodeSpans } from '../../src/cli/view/otlp/spans.ts';
import { TraceStore } from '../../src/cli/view/store.ts';
import { ATTR, SPAN_EVENT } from '../../src/semconv/names.ts';
import { callSpan, exportOf, pathOf, spanIdOf, traceIdOf } from '../support/viewer.ts';

function storeOf(spans, store = new TraceStore()) {
  store.add(decodeSpans(Buffer.from(JSON.stringify(exportOf(spans))), 'json'));
  return store;
}
const rowsIn = (store) => store.changesSince(null).traces.flatMap(({ rows }) => rows);
const detailOf = (spans, id = 1) => storeOf(spans).detail(traceIdOf(1), spanIdOf(id));
const bandsOf = (spans) => detailOf(spans).timeline.bands.map(({ kind, from, to }) => [kind, from, to]);

const request = (to, delivery = {}, events = []) => {
  const figures = Object.entries({ outcome: 'streamed', ...delivery }).map(([name, value]) => [
    `gen_ai.delivery.${name}`,
    value,
  ]);
  return { id: 1, name: 'POST /chat', kind: 2, to, attributes: Object.fromEntries(figures), events };
};
const stream = (figures, rest) =>
  callSpan({
    id: 2,
    parent: 1,
    to: 1000,
    ...rest,
    stream: { bottleneck: 'provider', ttft_ms: 100, consumer_hold_ms: 0, ...figures },
  });
const operation = (bottleneck, rest) => ({
  id: 2,
  parent: 1,
  name: 'gen_ai.streamText',
  to: 1000,
  attributes: { 'gen_ai.provider_chain': ['a', 'b'], 'gen_ai.stream.bottleneck': bottleneck },
  ...rest,
});
const tool = (from, to) => ({
  id: 9,
  parent: 2,
  name: 'tool',
  from,
  to,
  attributes: { 'gen_ai.operation.name': 'execute_tool' },
});
const stall = (from, to) => ({
  id: 8,
  parent: 2,
  name: 'gen_ai.stream.stall',
  from,
  to,
  attributes: { 'gen_ai.request.model': 'm' },
});
const series = (name, offsets, sizes = offsets.map(() => 1)) => ({
  name,
  at: 0,
  attributes: { 'streamscope.series.offsets_ms': offsets, 'streamscope.series.sizes': sizes },
});
const chunk = (pulled, arrived, chars = 1) => ({
  name: 'gen_ai.stream.chunk',
  at: pulled,
  attributes: {
    'gen_ai.stream.time_since_start_ms': pulled,
    'gen_ai.stream.chars_in_chunk': chars,
    ...(arrived !== undefined && { 'gen_ai.stream.arrived_ms': arrived }),
  },
});
const arriving = (...times) => times.map((at) => chunk(at + 1, at));
const fallback = { name: 'gen_ai.fallback', at: 700, attributes: { 'gen_ai.fallback.from_provider_alias': 'a' } };
const failed = (status) => ({
  failed: true,
  attributes: { 'error.type': 'APIError', 'http.response.status_code': status },
});

test.each([
  [
    'a healthy stream',
    [request(1000), stream()],
    'provider',
    /^most of the time went to waiting for the model; .*faster model/,
  ],
  ['a stall', [request(1000), stream({ max_stall_ms: 700 })], 'provider', /stalled for 700 ms/],
  [
    'a slow connection',
    [request(1000), stream({ bottleneck: 'connect', connect_ms: 800 })],
    'connect',
    /connection took 800 ms/,
  ],
  ['retries', [request(1000), stream({ bottleneck: 'retries', retry_ms: 600 })], 'retries', /failed tries took 600 ms/],
  ['a fallback', [request(1000), operation('retries', { events: [fallback] })], 'retries', /failed tries took 700 ms/],
  [
    'a block',
    [request(1000), stream({ bottleneck: 'event_loop', local_delay_ms: 650 })],
    'event_loop',
    /busy to read for 650 ms.*worker/,
  ],
  ['a slow reader', [request(1000), stream({ bottleneck: 'consumer' })], 'consumer', /app's own code/],
  [
    'a buffer',
    [request(1000, { outcome: 'buffered', max_delay_ms: 880 }), stream()],
    'buffered',
    /waited up to 880 ms.*flush/,
  ],
  ['a slow tool', [request(1000), operation('consumer'), tool(200, 650)], 'tools', /tools took 450 ms/],
  [
    'work between calls',
    [request(4000), stream({}, { to: 500 }), stream({}, { id: 3, from: 3500, to: 4000 })],
    'app',
    /3000 ms outside LLM calls/,
  ],
  [
    'a call after the response',
    [request(1000), stream(), stream({}, { id: 3, from: 4000, to: 4100 })],
    'provider',
    /the model/,
  ],
  [
    'several slow reads and one longer wait',
    [
      request(1600),
      stream({}, { to: 600 }),
      ...[3, 4].map((id) => stream({ bottleneck: 'consumer' }, { id, from: id * 500 - 900, to: id * 500 - 400 })),
    ],
    'consumer',
    /own code/,
  ],
  [
    'a call that was made again',
    [request(1300), callSpan({ id: 3, parent: 1, to: 10, ...failed(429) }), stream({}, { from: 1000, to: 1300 })],
    'retries',
    /^failed tries took 1000 ms;/,
  ],
  [
    'a helper that failed',
    [request(1000), stream(), callSpan({ id: 3, parent: 1, ...failed(400) })],
    'provider',
    /another call failed \(APIError 400\)/,
  ],
  [
    'a whole response in a blocked process',
    [request(1000), callSpan({ id: 2, parent: 1, to: 1000, events: [series('gen_ai.stream.blocks', [50], [900])] })],
    'event_loop',
    /900 ms/,
  ],
  ['a quick tool', [request(1000), operation('provider'), tool(200, 300)], 'provider', /the model/],
  [
    'work before the call',
    [request(4000), stream({}, { from: 3000, to: 4000 })],
    'app',
    /3000 ms passed before the first LLM call/,
  ],
  [
    'a whole response',
    [request(1000), callSpan({ id: 2, parent: 1, to: 1000 })],
    undefined,
    /1000 ms went to waiting for a whole.*stream it/,
  ],
  [
    'a bad request',
    [request(1000), stream({ end_reason: 'provider_error' }, failed(401))],
    'provider',
    /\(APIError 401\).*its key/,
  ],
  ['an outage', [request(1000), stream({ end_reason: 'provider_error' }, failed(503))], 'provider', /fall back/],
  [
    'a user who left',
    [request(300, { outcome: 'client_left', unread_ms: 700 }), stream()],
    'provider',
    /left after 300 ms.*700 ms more.*abort/,
  ],
])('the verdict on %s', (_, spans, blame, sentence) => {
  const { row } = detailOf(spans);
  expect([row.blame, `${row.cause}; ${row.advice}`]).toEqual([blame, expect.stringMatching(sentence)]);
});

describe('a row', () => {
  test('goes from a hanging call to its request, and its first address still leads there', () => {
    const store = storeOf([stall(200, 2200)]);
    expect(rowsIn(store)).toMatchObject([{ path: pathOf(1, 2), ending: 'hanging', model: 'm', durationMs: undefined }]);
    storeOf([stream({ end_reason: 'finished' }, { to: 5000 })], store);
    expect(rowsIn(store)).toMatchObject([{ path: pathOf(1, 2), ending: 'finished', durationMs: 5000 }]);
    storeOf([request(5001)], store);
    expect(rowsIn(store)).toMatchObject([{ path: pathOf(1, 1), title: 'POST /chat' }]);
    expect(store.detail(traceIdOf(1), spanIdOf(2)).row.title).toBe('POST /chat');
  });

  test('has the model and the ending of the call whose text was written', () => {
    const answer = stream(
      { time_to_first_text_ms: 100, end_reason: 'transport_error' },
      { to: 200, model: 'answer', failed: true },
    );
    const helper = stream({ time_to_first_text_ms: 10, end_reason: 'finished' }, { id: 3, model: 'helper' });
    const { row } = detailOf([request(1000, { ttft_ms: 101, max_delay_ms: 1 }), answer, helper]);
    expect(row).toMatchObject({ model: 'answer', ending: 'transport_error' });
  });

  test('counts each call once, though its operation has the sum and the export came twice', () => {
    const usage = (count) => ({ 'gen_ai.usage.output_tokens': count });
    const spans = [
      request(1000),
      operation('provider', { attributes: { 'gen_ai.provider_chain': ['a'], ...usage(7) } }),
      callSpan({ id: 3, parent: 2, attributes: { ...usage(3), 'gen_ai.usage.cost.amount': 0.5 } }),
      callSpan({ id: 4, parent: 2, from: 200, model: 'last', attributes: usage(4) }),
    ];
    const calls = [
      { costUsd: 0.5, isUnpriced: false },
      { costUsd: undefined, isUnpriced: true },
    ];
    expect(rowsIn(storeOf(spans, storeOf(spans)))).toMatchObject([
      { model: 'last', inputTokens: undefined, outputTokens: 7, calls },
    ]);
  });

  test("is one for each call of a script, and for each service's request, but none for a request without a call", () => {
    const script = [{ id: 1, name: 'main' }, stream(), stream({}, { id: 3 })];
    const gateway = [request(1000), stream(), { ...request(900), id: 3, parent: 2 }, stream({}, { id: 4, parent: 3 })];
    const next = [request(1000), { id: 3, parent: 1, kind: 2, name: 'inner' }, stream({}, { parent: 3 })];
    const callCounts = (spans) => rowsIn(storeOf(spans)).map(({ calls }) => calls.length);
    expect([script, gateway, next, [request(10)]].map(callCounts)).toEqual([[1, 1], [1, 1], [1], []]);
    expect(rowsIn(storeOf(next))[0].title).toBe('POST /chat');
  });
});

describe('the lanes', () => {
  const timesOf = (spans) =>
    detailOf(spans).timeline.chunks.map(({ arrived, read, written }) => [arrived, read, written]);

  test("follow a chunk on the request's axis, to the first write that can have carried it", () => {
    const served = request(1000, { ttft_ms: 320, max_delay_ms: 180 }, [
      series('gen_ai.delivery.writes', [215, 320, 400]),
    ]);
    const events = [chunk(6, 5, 0), chunk(110, 100), chunk(230, 120)];
    expect(timesOf([served, stream({}, { from: 100, events })])).toEqual([
      [105, 106, undefined],
      [200, 210, 320],
      [220, 330, 400],
    ]);
  });

  test("match a framework's chunks to frames by their place in the text", () => {
    const attempt = callSpan({
      id: 3,
      parent: 2,
      to: 900,
      events: [series('gen_ai.stream.arrivals', [10, 100, 200, 300], [0, 4, 2, 2])],
    });
    const chunks = [
      chunk(50, undefined, 0),
      chunk(110, undefined, 2),
      chunk(120, undefined, 2),
      chunk(310, undefined, 4),
    ];
    const arrivalsOf = (events) =>
      timesOf([request(1000), operation('provider', { events }), attempt]).map(([arrived]) => arrived);
    expect(arrivalsOf(chunks)).toEqual([undefined, 100, 100, 300]);
    const partialObjects = [chunk(110, undefined, 4), chunk(310, undefined, 8)];
    expect(arrivalsOf(partialObjects)).toEqual([undefined, undefined]);
  });

  test("join no chunk to a write where a library's reading ahead hides the app's backlog", () => {
    const served = (writes) =>
      request(1000, { ttft_ms: 11, max_delay_ms: 500 }, [series('gen_ai.delivery.writes', writes)]);
    const library = operation('provider', { events: [chunk(10), chunk(20)] });
    const writtenOf = (writes) => timesOf([served(writes), library]).map((times) => times[2]);
    expect(writtenOf([11, 21, 22])).toEqual([11, 21]);
    expect(writtenOf([11, 100, 200, 300, 400, 500, 600, 700])).toEqual([undefined, undefined]);
  });

  test('show no reading where only the socket saw the call', () => {
    const { ticks, blanks } = detailOf([
      callSpan({ stream: { ttft_ms: 5, chunk_count: 1 }, events: [chunk(5, 5)] }),
    ]).timeline;
    expect([ticks, blanks.read]).toEqual([{ arrived: [5], read: [], written: [] }, expect.stringMatching(/socket/)]);
  });

  test('are bars without chunk events', () => {
    const figures = { chunk_count: 9, total_stream_duration_ms: 990 };
    const { timeline, lacksChunkEvents } = detailOf([request(1000, { ttft_ms: 105 }), stream(figures)]);
    expect([lacksChunkEvents, timeline.bars.map(({ lane, from, to }) => [lane, from, to])]).toEqual([
      true,
      [
        ['arrived', 0, 100],
        ['arrived', 100, 1000],
        ['read', 100, 990],
        ['written', 105, 1000],
      ],
    ]);
  });
});

describe('the shading', () => {
  test('has retries, then connecting, a fallback and a tool', () => {
    const attempt = callSpan({ id: 3, parent: 2, from: 700, stream: { retry_ms: 50, connect_ms: 20 } });
    expect(bandsOf([request(1000), operation('retries', { events: [fallback] }), attempt, tool(800, 900)])).toEqual([
      ['fallback', 0, 700],
      ['retry', 700, 750],
      ['connect', 750, 770],
      ['tool', 800, 900],
    ]);
  });

  test.each([
    ['is a stall where the call says so', { max_stall_ms: 700 }, [], [['stall', 200, 900]]],
    ['is no stall where the call had none', { max_stall_ms: 20 }, [], []],
    [
      'is no stall while the process was blocked',
      { max_stall_ms: 600 },
      [series('gen_ai.stream.blocks', [210], [690])],
      [['blocked', 210, 900]],
    ],
    ["is no stall behind a slow reader's full buffers", { max_stall_ms: 900, consumer_bound: true }, [], []],
    ['is no stall before the first output', { max_stall_ms: 700, ttft_ms: 901 }, [], []],
  ])('of a long gap %s', (_, figures, more, expected) => {
    expect(bandsOf([request(1000), stream(figures, { events: [...arriving(100, 200, 900, 950), ...more] })])).toEqual(
      expected,
    );
  });

  test("has each of a call's own stalls, while another call streams", () => {
    const helper = stream(
      {},
      { id: 3, to: 2000, events: arriving(...Array.from({ length: 19 }, (_, index) => index * 100)) },
    );
    const answer = stream({ max_stall_ms: 900 }, { to: 2000, events: arriving(99, 999, 1899) });
    expect(bandsOf([request(2000), answer, helper])).toEqual([
      ['stall', 99, 999],
      ['stall', 999, 1899],
    ]);
  });

  test('of a reported stall goes on to the next arrival', () => {
    const events = arriving(4000, 4010);
    expect(bandsOf([request(5000), stream({ ttft_ms: 4001 }, { to: 4020, events }), stall(0, 2000)])).toEqual([
      ['stall', 0, 4000],
    ]);
  });
});

describe('the store', () => {
  const many = (count, make) => Array.from({ length: count }, (_, index) => make(index + 1));

  test('keeps the latest 5,000 traces, whatever comes without a call, and tells only what is new', () => {
    const store = storeOf(many(5000, (trace) => callSpan({ trace })));
    const first = store.changesSince(null);
    storeOf([callSpan({ trace: 5001 }), ...many(3000, (index) => ({ ...request(5), trace: 6000 + index }))], store);
    const next = store.changesSince(first.cursor);
    expect(next).toMatchObject({ isWhole: false, traces: [{ traceId: traceIdOf(5001) }], tracesWithoutCalls: 1000 });
    expect(first.traces.filter(({ version }) => version < next.oldestVersion).map(({ traceId }) => traceId)).toEqual([
      traceIdOf(1),
    ]);
    expect(rowsIn(store)).toHaveLength(5000);
    expect(storeOf([callSpan()]).changesSince(next.cursor)).toMatchObject({ isWhole: true, traces: { length: 1 } });
  });

  test('keeps fewer if they are large', () => {
    const store = new TraceStore();
    for (let trace = 1; trace <= 20; trace++)
      storeOf([callSpan({ trace, attributes: { text: 'x'.repeat(7.9e6) } })], store);
    expect(rowsIn(store).map(({ path }) => path)).toEqual(many(16, (index) => pathOf(index + 4, 1)));
  });

  test('keeps the latest spans of an endless trace, and says so', () => {
    const store = storeOf(many(2005, (id) => callSpan({ id })));
    expect([store.detail(traceIdOf(1), spanIdOf(5)), store.detail(traceIdOf(1), spanIdOf(6)).droppedSpans]).toEqual([
      undefined,
      5,
    ]);
  });
});

test('any tree of spans with any values under our names gives rows whose pages load', () => {
  const value = fc.oneof(
    fc.constantFrom('', 'consumer', 'buffered', 'client_left', 'execute_tool', 'toString'),
    fc.integer(),
    fc.boolean(),
    fc.array(fc.integer()),
  );
  const attributes = fc.dictionary(fc.constantFrom(...Object.values(ATTR)), value, { maxKeys: 80, size: 'max' });
  const [id, time] = [fc.integer({ min: 1, max: 6 }), fc.nat(5000)];
  const events = fc.array(fc.record({ name: fc.constantFrom(...Object.values(SPAN_EVENT)), at: time, attributes }), {
    maxLength: 4,
  });
  const name = fc.constantFrom('gen_ai.stream.stall', 'other');
  const span = fc.record({
    id,
    parent: id,
    name,
    kind: fc.nat(3),
    from: time,
    to: time,
    failed: fc.boolean(),
    attributes,
    events,
  });
  fc.assert(
    fc.property(fc.array(span, { maxLength: 6 }), (spans) => {
      const store = storeOf(spans);
      for (const row of rowsIn(store)) {
        const detail = store.detail(...row.path.split('/').slice(2));
        expect([detail.row, detail.spans[0].depth]).toEqual([row, 0]);
      }
    }),
  );
});
