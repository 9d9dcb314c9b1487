// The parts of a request hold exactly its items. OTel's own serializers say what each part must be.
import { resourceFromAttributes } from '@opentelemetry/resources';
import { DataPointType } from '@opentelemetry/sdk-metrics';
import * as fc from 'fast-check';
import { PbfReader } from 'pbf';
import { expect, test } from 'vitest';
import { serializerOf } from '../../src/sdk/export/serializers.ts';
import { splitterOf } from '../../src/sdk/export/split.ts';

const TIME = [1_700_000_000, 5];
const resources = ['a', 'é'].map((name) => resourceFromAttributes({ 'service.name': name }));
const scopes = ['x', 'y'].map((name) => ({ name, version: '1' }));
const attributes = fc.record({ text: fc.string({ unit: 'grapheme', maxLength: 150 }), number: fc.integer() });
const origin = {
  resource: fc.constantFrom(...resources),
  instrumentationScope: fc.constantFrom(...scopes),
  attributes,
};
const some = (item, maxLength) => fc.array(item, { minLength: 1, maxLength });

const spanOf = (drawn) => ({
  ...drawn,
  name: 'span',
  kind: 0,
  spanContext: () => ({ traceId: '1'.repeat(32), spanId: '2'.repeat(16), traceFlags: 1 }),
  startTime: TIME,
  endTime: TIME,
  status: { code: 0 },
  events: [],
  links: [],
});
const logOf = (drawn) => ({ ...drawn, body: 'log', hrTime: TIME, hrTimeObserved: TIME });
const buckets = { offset: 0, bucketCounts: [1] };
const VALUES = new Map([
  [DataPointType.GAUGE, 1.5],
  [DataPointType.SUM, 2],
  [DataPointType.HISTOGRAM, { count: 1, sum: 1, buckets: { boundaries: [1], counts: [1, 0] } }],
  [DataPointType.EXPONENTIAL_HISTOGRAM, { count: 2, scale: 0, zeroCount: 0, positive: buckets, negative: buckets }],
]);
const metric = fc
  .tuple(fc.string(), fc.constantFrom(...VALUES), some(attributes, 6))
  .map(([name, [type, value], all]) => ({
    descriptor: { name, description: '', unit: 's', valueType: 1 },
    aggregationTemporality: 1,
    isMonotonic: true,
    dataPointType: type,
    dataPoints: all.map((labels) => ({ attributes: labels, startTime: TIME, endTime: TIME, value })),
  }));

const byOrigin = (items) =>
  [...new Set(items.map(({ resource }) => resource))].flatMap((resource) => {
    const own = items.filter((item) => item.resource === resource);
    return [...new Set(own.map((item) => item.instrumentationScope))].flatMap((scope) =>
      own.filter((item) => item.instrumentationScope === scope).map((item) => [item]),
    );
  });
/** What can be drawn, and the same data as one request per item, in the order of the whole. */
const SIGNALS = {
  traces: [some(fc.record(origin).map(spanOf), 20), byOrigin],
  logs: [some(fc.record(origin).map(logOf), 20), byOrigin],
  metrics: [
    fc.record({
      resource: origin.resource,
      scopeMetrics: some(fc.record({ scope: origin.instrumentationScope, metrics: some(metric, 3) }), 2),
    }),
    ({ resource, scopeMetrics }) =>
      scopeMetrics.flatMap(({ scope, metrics }) =>
        metrics.flatMap((whole) =>
          whole.dataPoints.map((point) => ({
            resource,
            scopeMetrics: [{ scope, metrics: [{ ...whole, dataPoints: [point] }] }],
          })),
        ),
      ),
  ],
};

/** A message's fields by number, whatever their order and the width of their lengths. Text stays as bytes. */
function fieldsOf(bytes, path) {
  const reader = new PbfReader(bytes);
  const fields = {};
  for (let field = reader.nextField(); field; field = reader.nextField()) {
    const start = reader.pos;
    const inner =
      reader.type === 2 ? reader.readBytes() : (reader.skip(reader.type), bytes.subarray(start, reader.pos));
    const isOnPath = path.length > 0 && path[0].includes(field);
    (fields[field] ??= []).push(isOnPath ? fieldsOf(inner, path.slice(1)) : Buffer.from(inner).toString('hex'));
  }
  return fields;
}

const PATHS = { traces: [[1], [2]], logs: [[1], [2]], metrics: [[1], [2], [2], [5, 7, 9, 10]] };
const cases = Object.keys(SIGNALS).flatMap((signal) => ['http/protobuf', 'http/json'].map((name) => [signal, name]));

test.for(cases)('%s in %s are split into parts that fit and hold the same items', ([signal, protocol]) => {
  const [data, oneByOne] = SIGNALS[signal];
  const { serializeRequest } = serializerOf(signal, { protocol });
  const split = splitterOf(signal, protocol);
  const read = (body) =>
    protocol === 'http/json' ? JSON.parse(String(Buffer.from(body))) : fieldsOf(body, PATHS[signal]);
  fc.assert(
    fc.property(data, fc.integer({ min: 1, max: 4000 }), (drawn, maxBytes) => {
      const parts = split(serializeRequest(drawn), maxBytes).map((part) =>
        Object.assign(part, { items: split(part.body, 0) }),
      );
      for (const { body, spanCount, items } of parts) {
        expect(body.length <= maxBytes || items.length === 1).toBe(true);
        expect(spanCount).toBe(signal === 'traces' ? items.length : 0);
      }
      expect(parts.flatMap(({ items }) => items.map(({ body }) => read(body)))).toEqual(
        oneByOne(drawn).map((single) => read(serializeRequest(single))),
      );
    }),
  );
});
