// What the viewer's port takes, and what it refuses.
import * as fc from 'fast-check';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';
import { callSpan, exportOf, pathOf, startViewer } from '../support/viewer.ts';

const MIB = 1024 * 1024;
const JSON_BODY = { 'content-type': 'application/json' };
const PROTOBUF_BODY = { 'content-type': 'application/x-protobuf' };
let viewer;
beforeAll(async () => void (viewer = await startViewer()));
afterAll(() => viewer.stop());

const post = (headers, body) => viewer.ask('/v1/traces', { headers, body });
const withSpan = (changes) => {
  const body = exportOf([callSpan({ trace: 99 }), callSpan({ trace: 99, id: 2 })]);
  Object.assign(body.resourceSpans[0].scopeSpans[0].spans[1], changes);
  return JSON.stringify(body);
};

describe.each(['http/protobuf', 'http/json'])('an app under the preload that sends %s', (protocol) => {
  test.each(['none', 'gzip'])('with compression %s shows up, and has no complaint', async (compression) => {
    const model = `${protocol} ${compression}`;
    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: viewer.url.replace('127.0.0.1', 'localhost'),
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
      OTEL_EXPORTER_OTLP_COMPRESSION: compression,
    };
    const run = await runApp(async ({ connect, read, input }) => read((await connect('openai')).stream(input)), {
      env,
      input: model,
    });
    expect(run.stderr).toBe('');
    const row = (await viewer.rows()).find((each) => each.model === model);
    expect(row).toMatchObject({ title: `chat ${model}`, ending: 'finished', inputTokens: 7, outputTokens: 5 });
    expect((await viewer.api(row.path)).spans[0].attributes).toMatchObject({
      'gen_ai.request.stream': true,
      'gen_ai.response.finish_reasons': ['stop'],
      'gen_ai.stream.ttft_ms': row.ttftMs,
    });
  });
});

test.each([
  ['a foreign Host', { host: 'rebound.example' }],
  ['a Host that only begins like ours', { host: 'localhost.example' }],
  ['a foreign Origin', { origin: 'https://site.example' }],
  ['the Origin of another local port', { origin: 'http://127.0.0.1:1' }],
  ['an opaque Origin', { origin: 'null' }],
])('%s is refused everywhere', async (_, headers) => {
  const answers = [
    viewer.ask('/', { headers }),
    viewer.ask('/api/rows', { headers }),
    post({ ...JSON_BODY, ...headers }, '{}'),
  ];
  expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([403, 403, 403]);
});

test('its own Origin and a forwarded port are let in, and the page may load nothing from elsewhere', async () => {
  const { status, headers } = await viewer.ask('/', {
    headers: { host: 'localhost:9000', origin: 'http://localhost:9000' },
  });
  expect([status, headers['content-security-policy']]).toEqual([200, expect.stringContaining("default-src 'self';")]);
});

test.each([
  ['broken JSON', JSON_BODY, '{"resourceSpans":[secret', 400, /no OTLP trace export in json$/],
  ['JSON of another shape', JSON_BODY, '{"resourceSpans":7}', 400, /resourceSpans is missing or wrong/],
  ['a bad id', JSON_BODY, withSpan({ spanId: 'xyz' }), 400, /spans\.1\.spanId is missing or wrong/],
  ['a bad time', JSON_BODY, withSpan({ endTimeUnixNano: 'noon' }), 400, /endTimeUnixNano/],
  ['cut protobuf', PROTOBUF_BODY, Buffer.from([10, 100, 1]), 400, /in protobuf/],
  ['JSON sent as protobuf', PROTOBUF_BODY, withSpan({}), 400, /in protobuf/],
  ['false gzip', { ...JSON_BODY, 'content-encoding': 'gzip' }, '{}', 400, /not gzip/],
  ['brotli', { ...JSON_BODY, 'content-encoding': 'br' }, '{}', 415, /gzip/],
  ['a form', { 'content-type': 'text/plain' }, '{}', 415, /Content-Type/],
  ['9 MiB', JSON_BODY, ' '.repeat(9 * MIB), 413, /8 MiB/],
  ['9 MiB in gzip', { ...JSON_BODY, 'content-encoding': 'gzip' }, gzipSync(' '.repeat(9 * MIB)), 413, /8 MiB/],
])('%s is refused with the cause, and nothing of it is kept', async (_, headers, body, status, message) => {
  const before = await viewer.api('/rows');
  const answer = await post(headers, body);
  expect([answer.status, JSON.parse(answer.body).message]).toEqual([status, expect.stringMatching(message)]);
  expect(await viewer.api('/rows')).toEqual(before);
});

test('an export to the wrong path, or by GET, is told the right way', async () => {
  const answers = await Promise.all([
    viewer.ask('/', { body: '{}' }),
    viewer.ask('/traces', { body: '{}' }),
    viewer.ask('/v1/traces'),
  ]);
  expect(answers.map(({ status, body }) => [status, /v1\/traces|POST/.test(body)])).toEqual([
    [405, true],
    [404, true],
    [405, true],
  ]);
});

test("other exporters' ways of writing JSON are understood", async () => {
  const nested = { arrayValue: { values: [{ arrayValue: {} }, { intValue: '2' }] } };
  const body = exportOf([callSpan({ trace: 0xabc })]);
  const [span] = body.resourceSpans[0].scopeSpans[0].spans;
  Object.assign(span, {
    traceId: span.traceId.toUpperCase(),
    kind: 'SPAN_KIND_CLIENT',
    status: { code: 'STATUS_CODE_ERROR' },
    events: null,
  });
  span.attributes.push(
    { key: 'nested', value: nested },
    { key: 'nan', value: { doubleValue: 'NaN' } },
    { key: 'empty' },
  );
  expect(
    (await post({ 'content-type': 'Application/JSON; charset=utf-8' }, `\uFEFF${JSON.stringify(body)}`)).status,
  ).toBe(200);
  const { row, spans } = await viewer.api(pathOf(0xabc, 1));
  expect([row.ending, spans[0].attributes]).toEqual([
    'failed',
    expect.objectContaining({ nested: ['{}', 2], nan: 'NaN' }),
  ]);
});

test('any bytes are taken or refused, and the list still loads', () =>
  fc.assert(
    fc.asyncProperty(
      fc.uint8Array({ maxLength: 200 }),
      fc.constantFrom(JSON_BODY, PROTOBUF_BODY),
      async (bytes, headers) => {
        expect([200, 400]).toContain((await post(headers, bytes)).status);
        expect((await viewer.ask('/api/rows')).status).toBe(200);
      },
    ),
  ));
