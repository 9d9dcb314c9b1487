// An entry → all that its page shows.
import { ATTR } from '../../../semconv/names.ts';
import type { Detail, SpanLine } from '../api.ts';
import { numberIn, type Span } from '../span.ts';
import { walkTree, withHangingCalls, type Entry } from './entries.ts';
import { rowOf } from './row.ts';
import { stretchOf } from './stretches.ts';
import { timelineOf } from './timeline.ts';

export function detailOf(entry: Entry, trace: readonly Span[], droppedSpans: number): Detail {
  const { root, operations } = entry;
  return {
    row: rowOf(entry),
    userTtftMs: numberIn(root, ATTR.deliveryTtftMs),
    timeline: timelineOf(entry),
    spans: treeUnder(root, trace),
    lacksChunkEvents: operations.some(
      (operation) => operation.chunks.length === 0 && Boolean(numberIn(operation, ATTR.chunkCount)),
    ),
    droppedChunks: operations.reduce((sum, operation) => sum + (numberIn(operation, ATTR.chunkEventsDropped) ?? 0), 0),
    droppedSpans,
  };
}

function treeUnder(root: Span, trace: readonly Span[]): SpanLine[] {
  const lines: SpanLine[] = [];
  walkTree<number | undefined>(withHangingCalls(trace), undefined, (span, inherited) => {
    const { id, name, service, hasFailed, attributes } = span;
    const depth = id === root.id ? 0 : inherited;
    if (depth === undefined) return undefined;
    // A series is drawn, and too long to list.
    const events = span.events.filter((event) => !(ATTR.seriesOffsetsMs in event.attributes));
    lines.push({ id, name, service, depth, hasFailed, attributes, events, ...stretchOf(span, root) });
    return depth + 1;
  });
  return lines;
}
