// Any split of a body's bytes gives the same frames, and the same arrivals for a client's chunks.
import { array, assert, boolean, constantFrom, integer, nat, property, record, string } from 'fast-check';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
// For the source's own `require` of its `*.lazy.ts` files.
import 'tsx/cjs';
import { describe, expect, test } from 'vitest';
import { FrameArrivals } from '../../src/core/frame-arrivals.ts';
import { Decompressor } from '../../src/instrumentation/network/decompress.ts';
import { awsEvents } from '../../src/wire/framing/aws-events.lazy.ts';
import { framerFor } from '../../src/wire/framing/framer-for.ts';
import { HeldBytes, MAX_HELD_BYTES, parseFrame } from '../../src/wire/framing/frames.ts';
import { jsonValues } from '../../src/wire/framing/json-values.lazy.ts';
import { bedrock } from '../support/wires/bedrock.ts';

const texts = array(string({ unit: 'grapheme' }), { minLength: 1, maxLength: 8 });
const cuts = array(nat(), { maxLength: 30 });
const framer = (contentType, streamed) => (sink, bytes) => framerFor(contentType, streamed, bytes, sink);
const events = (lineEnd, space) => (values) =>
  `\uFEFF: hello\n\n${values.map((value) => `event: ping\ndata: {}\n\nid: 1\ndata:${space}${JSON.stringify(value)}\n\n`).join('')}`.replaceAll(
    '\n',
    lineEnd,
  );

function split(bytes, positions) {
  const offsets = [...new Set([0, ...positions.map((at) => at % bytes.length), bytes.length])].toSorted(
    (a, b) => a - b,
  );
  return offsets.slice(1).map((end, index) => bytes.subarray(offsets[index], end));
}

function framesOf(makeFramer, pieces) {
  const seen = [];
  const sink = {
    frame: (payload) => seen.push(parseFrame(payload)),
    done: () => seen.push('done'),
    lost: () => seen.push('lost'),
  };
  const made = makeFramer(sink, pieces[0]);
  for (const piece of pieces) made.feed(piece);
  made.end();
  return seen;
}

test.each([
  ['server-sent events', framer('text/event-stream', true), events('\n', ' ')],
  ['the same with CRLF and no space', framer('text/event-stream; charset=utf-8', true), events('\r\n', '')],
  ['the same with CR, sent as plain text', framer('text/plain', true), events('\r', ' ')],
  [
    'the same without the last line end',
    framer('text/event-stream', true),
    (values) => events('\n', ' ')(values).trimEnd(),
  ],
  [
    'JSON lines',
    framer('application/x-ndjson', true),
    (values) => values.map((value) => JSON.stringify(value)).join('\r\n'),
  ],
  ['a JSON array', (sink) => jsonValues(true, sink), (values) => JSON.stringify(values, null, 2)],
  [
    'JSON objects in a row',
    (sink) => jsonValues(false, sink),
    (values) => values.map((value) => JSON.stringify(value, null, 1)).join('\n'),
  ],
])('%s', (_, makeFramer, encode) => {
  assert(
    property(texts, cuts, (given, positions) => {
      const values = given.map((text) => ({ text }));
      expect(framesOf(makeFramer, split(Buffer.from(encode(values)), positions))).toEqual(values);
    }),
  );
});

test('a whole body', () => {
  assert(
    property(texts, cuts, (given, positions) => {
      const bytes = Buffer.from(`\uFEFF${JSON.stringify({ given }, null, 2)}\n`);
      expect(framesOf(framer('application/json', false), split(bytes, positions))).toEqual([{ given }]);
    }),
  );
});

test("AWS's event stream", () => {
  assert(
    property(texts, cuts, (given, positions) => {
      const bytes = Buffer.concat(given.map((text) => bedrock.text({}, text)));
      const frames = framesOf(awsEvents, split(bytes, positions));
      expect(frames.map(({ contentBlockDelta }) => contentBlockDelta.delta.text)).toEqual(given);
    }),
  );
});

test.each([
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['br', brotliCompressSync],
])('a body in %s', (encoding, compress) => {
  assert(
    property(texts, cuts, (given, positions) => {
      const decompressor = new Decompressor(encoding);
      const pieces = split(compress(given.join('')), positions).map((piece) => decompressor.inflate(piece));
      expect(String(Buffer.concat(pieces))).toBe(given.join(''));
    }),
    { numRuns: 50 },
  );
});

test('[DONE] is no frame, and an event named error is one whatever it holds', () => {
  const body = 'event: error\ndata: {"message":"no"}\n\ndata: [DONE]\n\n';
  expect(framesOf(framer('text/event-stream', true), [Buffer.from(body)])).toMatchObject([
    { error: { message: 'no' } },
    'done',
  ]);
});

test('what cannot be split is reported once, and not held', () => {
  const garbage = Buffer.from('not a message at all');
  expect(framesOf(awsEvents, [garbage, garbage])).toEqual(['lost']);
  expect(framesOf((sink) => jsonValues(true, sink), [Buffer.from('[{"a":1},'), garbage, garbage])).toEqual([
    { a: 1 },
    'lost',
  ]);
});

test('past the limit no bytes are held, and the next frame is read again', () => {
  const half = Buffer.alloc(MAX_HELD_BYTES / 2, 'x');
  const held = new HeldBytes();
  for (const bytes of [half, half, Buffer.from('x')]) held.add(bytes);
  expect(held.take()).toBeUndefined();
  expect(framesOf(framer('application/x-ndjson', true), [half, half, Buffer.from('x\n{"a":1}\n')])).toEqual([
    'lost',
    { a: 1 },
  ]);
  const pieces = [Buffer.from('data: '), half, half, Buffer.from('x\n\ndata: {"a":1}\n\n')];
  expect(framesOf(framer('text/event-stream', true), pieces)).toEqual(['lost', { a: 1 }]);
});

describe("a client's chunk", () => {
  test('is dated by the read that completed its frame, however far behind the consumer is', () => {
    const frames = array(
      constantFrom('data: {"a":"é"}\n\n', 'data:{}\r\n\r\n', ': comment\n\n', 'event: ping\ndata: {}\n\n'),
      { minLength: 1, maxLength: 30 },
    );
    const paces = array(record({ pulls: integer({ min: 0, max: 4 }), isCompressed: boolean() }), {
      minLength: 31,
      maxLength: 31,
    });
    assert(
      property(frames, cuts, paces, (given, positions, steps) => {
        // A blank line is complete at its CR, so no read begins with the LF that follows.
        const body = Buffer.from(given.join(''));
        const reads = split(
          body,
          positions.filter((at) => body[(at % body.length) - 1] !== 0x0d),
        );
        const ends = given.map((_, index) => Buffer.byteLength(given.slice(0, index + 1).join('')));
        const chunkEnds = ends.filter((_, index) => given[index].startsWith('data'));
        const arrivals = new FrameArrivals('text/event-stream');
        const expected = [];
        const dated = [];
        let readBytes = 0;
        for (const [index, bytes] of reads.entries()) {
          const at = index * 10;
          const { pulls, isCompressed } = steps[index];
          arrivals.add(bytes, { at }, !isCompressed && dated.length === expected.length);
          readBytes += bytes.length;
          while (chunkEnds[expected.length] <= readBytes) expected.push(at);
          for (let pull = 0; pull < pulls && dated.length < expected.length; pull++) dated.push(arrivals.next().at);
        }
        while (dated.length < expected.length) dated.push(arrivals.next().at);
        expect(dated).toEqual(expected);
      }),
      { numRuns: 1000 },
    );
  });
});
