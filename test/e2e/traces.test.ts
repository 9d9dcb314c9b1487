// One app over each transport, read back from Jaeger and Prometheus.
import { beforeAll, describe, expect, test } from 'vitest';
import { CANARY } from '../support/wires/sse.ts';
import { tracesOf } from './support/jaeger.ts';
import { valueOf } from './support/prometheus.ts';
import { eventually, runService, urlOf } from './support/stack.ts';

const LONG = 5000;
const ENDINGS = {
  paced: ['complete', 'finished'],
  leave: ['aborted', 'consumer_closed'],
  abort: ['aborted', 'signal'],
  drop: ['aborted', 'abandoned'],
  exit: ['aborted', 'shutdown'],
  refuse: ['error', 'provider_error'],
  reset: ['error', 'transport_error'],
  truncate: ['error', 'truncated'],
};
const scripts = {
  paced: { firstMs: 200, gapMs: 50, usage: { input: 1000, output: 5, cached: 400 } },
  long: { texts: Array.from({ length: LONG }, (_, index) => 'x'.repeat(1 + (index % 7))) },
  ...Object.fromEntries(['leave', 'abort', 'drop', 'exit'].map((model) => [model, { fault: 'hang' }])),
};

async function app({ connect, require, read, sleep, until, load }) {
  const { stream } = await connect('openai');
  const { port, request } = await connect('registry');
  let cancelledCount = 0;
  (await load('streamscope')).addSink({
    emit: ({ event_type }) => void (event_type === 'llm.operation.cancelled' && cancelledCount++),
  });

  const server = require('node:http').createServer(async (_, response) => {
    await read(port('down', 'paced').streamText(request));
    response.end();
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  await (await fetch(`http://127.0.0.1:${server.address().port}/chat`)).text();

  const readOne = async (model) => {
    const iterator = (await stream(model))[Symbol.asyncIterator]();
    await iterator.next();
    return iterator;
  };
  await readOne('drop').then(() => {});
  await until(() => sleep(5).then(() => (globalThis.gc(), cancelledCount > 0)));
  for (const model of ['refuse', 'reset', 'truncate']) await read(stream(model));
  await read(stream('leave'), () => true);
  const stop = new AbortController();
  await read(stream('abort', stop.signal), () => stop.abort());
  await read(port('long').streamText(request));
  globalThis.held = await readOne('exit');
  process.exit(0);
}

describe.each([
  ['http/protobuf', 'OTLP_HTTP'],
  ['http/json', 'OTLP_HTTP'],
  ['grpc', 'OTLP_GRPC'],
])('over %s', (protocol, portName) => {
  const service = `traces-${protocol.replace('/', '-')}`;
  let traces;
  let stderr;
  const operationOf = (model) => traces.spans.find(({ id }) => id === traces.callsTo(model)[0].parentId);

  beforeAll(async () => {
    const env = {
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
      OTEL_EXPORTER_OTLP_ENDPOINT: urlOf(portName),
      STREAMSCOPE_STREAM_CHUNK_CAPTURE: 'full',
      STREAMSCOPE_PRICES: JSON.stringify({ 'served-model': { inputPer1M: 10, cacheReadPer1M: 1, outputPer1M: 20 } }),
    };
    ({ stderr } = await runService(service, app, { scripts, env, nodeArgs: ['--expose-gc'] }));
    // A call for each ending, the calls to `down` and `long`, two operations and the request.
    traces = await tracesOf(service, Object.keys(ENDINGS).length + 5);
  });

  test('a request holds its operation, which holds both attempts', () => {
    const operation = operationOf('paced');
    const request = traces.spans.find(({ id }) => id === operation.parentId);
    const tree = traces.spans.filter(({ traceId }) => traceId === request.traceId);
    expect(tree).toMatchObject([
      { name: 'GET', parentId: undefined, failed: false },
      { name: 'gen_ai.streamText', parentId: request.id, isClient: false, failed: false },
      { name: 'chat down', parentId: operation.id, isClient: true, failed: true },
      { name: 'chat paced', parentId: operation.id, isClient: true, failed: false },
    ]);
  });

  test('the operation tells of its fallback', () => {
    const { attributes, events } = operationOf('paced');
    expect(attributes['gen_ai.task_type']).toBe('briefing');
    expect(events.filter(({ name }) => !name.startsWith('gen_ai.stream.'))).toMatchObject([
      { name: 'exception', attributes: { 'gen_ai.provider_alias': 'down', 'http.response.status_code': 503 } },
      {
        name: 'gen_ai.fallback',
        attributes: { 'gen_ai.fallback.from_provider_alias': 'down', 'gen_ai.fallback.to_provider_alias': 'paced' },
      },
    ]);
  });

  test('the figures arrive, and agree with the script and with each other', () => {
    const [{ attributes, start, end }] = traces.callsTo('paced');
    const figure = (name) => attributes[`gen_ai.stream.${name}`];
    expect(attributes).toMatchObject({
      'gen_ai.response.model': 'served-model',
      'gen_ai.response.finish_reasons': ['stop'],
      'gen_ai.usage.input_tokens': 1000,
      'gen_ai.usage.output_tokens': 5,
      'gen_ai.usage.cache_read.input_tokens': 400,
      'gen_ai.usage.cost.amount': expect.closeTo((600 * 10 + 400 + 5 * 20) / 1e6, 9),
      'gen_ai.stream.response_char_count': 5 * `${CANARY} `.length,
    });
    // A busy machine can only make the provider later. A timer may be a millisecond early.
    expect(figure('ttft_ms')).toBeGreaterThan(195);
    expect(figure('total_stream_duration_ms')).toBeGreaterThan(390);
    expect(figure('total_stream_duration_ms')).toBeGreaterThanOrEqual(figure('ttft_ms'));
    expect(figure('inter_chunk_latency_p99_ms')).toBeGreaterThanOrEqual(figure('inter_chunk_latency_p50_ms'));
    const accountedMs = figure('provider_wait_ms') + figure('consumer_hold_ms');
    expect(accountedMs).toBeGreaterThan(figure('total_stream_duration_ms') - 1);
    expect(accountedMs).toBeLessThan(end - start + 1);
    expect(operationOf('paced').attributes['gen_ai.stream.ttft_ms']).toBeGreaterThan(figure('ttft_ms'));
  });

  test.each(Object.entries(ENDINGS))('%s ends as %j', (model, [termination, reason]) => {
    expect(traces.callsTo(model)).toMatchObject([
      {
        failed: termination !== 'complete',
        attributes: { 'gen_ai.stream.termination': termination, 'gen_ai.stream.end_reason': reason },
      },
    ]);
  });

  test('all 5,000 chunk events of a long stream arrive, in order', () => {
    const { events, attributes } = operationOf('long');
    expect(attributes['gen_ai.stream.chunk_count']).toBe(LONG);
    expect(
      events
        .filter(({ name }) => name === 'gen_ai.stream.chunk')
        .map((event) => [
          event.attributes['gen_ai.stream.chunk_index'],
          event.attributes['gen_ai.stream.chars_in_chunk'],
        ]),
    ).toEqual(scripts.long.texts.map((text, index) => [index, text.length]));
  });

  test('Prometheus counts each stream once', async () => {
    await eventually(async () =>
      expect(await valueOf(`sum(gen_ai_stream_ended_total{service_name="${service}"})`)).toBe(traces.calls.length),
    );
  });

  test('no content reaches Jaeger, and the app sees no warning', () => {
    expect(JSON.stringify(traces.spans)).not.toContain(CANARY);
    expect(stderr).not.toContain('streamscope');
  });
});
