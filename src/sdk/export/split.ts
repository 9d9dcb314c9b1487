// Cuts a serialized OTLP request into smaller ones. Each part repeats the resource, scope and metric of its items.
import { JSON_TEXT, PROTOBUF, type ChildFields, type Encoding } from './encodings.ts';
import type { OtlpTarget, Signal } from './otlp-target.ts';
import type { BatchSender } from './send-queue.ts';

interface Piece<Message> {
  readonly message: Message;
  /** No less than its encoded size. */
  readonly bytes: number;
  readonly items: number;
}

/** The way from a request down to its items, as opentelemetry-proto has it. */
const PATHS: Readonly<Record<Signal, readonly ChildFields[]>> = {
  traces: [{ resourceSpans: 1 }, { scopeSpans: 2 }, { spans: 2 }],
  logs: [{ resourceLogs: 1 }, { scopeLogs: 2 }, { logRecords: 2 }],
  metrics: [
    { resourceMetrics: 1 },
    { scopeMetrics: 2 },
    { metrics: 2 },
    { gauge: 5, sum: 7, histogram: 9, exponentialHistogram: 10, summary: 11 },
    { dataPoints: 1 },
  ],
};
/** The most that a child costs beyond its own bytes: a tag and a length, or a comma. */
const FRAMING_BYTES = 6;

export function splitterOf(signal: Signal, protocol: OtlpTarget['protocol']): BatchSender['split'] {
  const encoding: Encoding<unknown> = protocol === 'http/json' ? JSON_TEXT : PROTOBUF;
  return (body, maxBytes) =>
    cut(encoding, encoding.decode(body), PATHS[signal], maxBytes).map(({ message, items }) => ({
      body: encoding.encode(message),
      spanCount: signal === 'traces' ? items : 0,
    }));
}

function cut<Message>(
  encoding: Encoding<Message>,
  message: Message,
  [fields, ...deeper]: readonly ChildFields[],
  maxBytes: number,
): Piece<Message>[] {
  if (!fields) return [{ message, bytes: encoding.sizeOf(message), items: 1 }];
  const { children, withChildren } = encoding.open(message, fields);
  const ownBytes = encoding.sizeOf(withChildren([]));
  const groups: { children: Message[]; bytes: number; items: number }[] = [];
  for (const child of children) {
    for (const [index, piece] of cut(encoding, child, deeper, maxBytes - ownBytes - FRAMING_BYTES).entries()) {
      const bytes = piece.bytes + FRAMING_BYTES;
      let group = groups.at(-1);
      // Two pieces of one child never share a parent: a metric has room for only one sum or histogram.
      if (!group || index > 0 || group.bytes + bytes > maxBytes)
        groups.push((group = { children: [], bytes: ownBytes, items: 0 }));
      group.children.push(piece.message);
      group.bytes += bytes;
      group.items += piece.items;
    }
  }
  return groups.map((group) => ({ message: withChildren(group.children), bytes: group.bytes, items: group.items }));
}
