// A call's stalls: those that spans report, and the gaps between its arrivals that its `max_stall_ms` bears out.
import { ATTR } from '../../../semconv/names.ts';
import { NOTABLE_STALL_MS } from '../../report/verdict.ts';
import type { Band, Stretch } from '../api.ts';
import { firstFrom } from '../sorted.ts';
import { durationOf, numberIn, type Span } from '../span.ts';
import { arrivalsOf } from './chunks.ts';
import { isStall, modelOf, type Entry } from './entries.ts';
import { coveredMs, merged, onAxis, stretchOf } from './stretches.ts';

/** Times this close are of one stall. */
const SAME_STALL_MS = 50;

export function stallBands(call: Span, entry: Entry, blocks: readonly Stretch[]): Band[] {
  const { root, members, operations } = entry;
  const arrivals = arrivalsOf(call, entry).map(({ at }) => at);
  const ends = [...arrivals, stretchOf(call, root).to];
  const firstOutputAt = onAxis(call, numberIn(call, ATTR.ttftMs) ?? durationOf(call), root);
  // A stall's span ends when it was noticed, so it is drawn on to the next arrival.
  const reported = members
    .filter((span) => isStall(span) && span.parentId === call.id)
    .map((span) => stretchOf(span, root))
    .map(({ from, to }) => ({ from, to: (arrivals.length > 0 && ends[firstFrom(ends, to - SAME_STALL_MS)]) || to }));

  const maxStallMs = numberIn(call, ATTR.maxStallMs) ?? 0;
  // Behind a slow consumer's full buffers, a gap between arrivals is not the provider's.
  const leastMs = Math.max(NOTABLE_STALL_MS, call.attributes[ATTR.consumerBound] ? maxStallMs - SAME_STALL_MS : 0);
  const proven = arrivals
    .map((from, index) => ({ from, to: ends[index + 1]! }))
    .filter((gap) => {
      if (gap.to - gap.from < leastMs || gap.to <= firstOutputAt) return false;
      const heardMs = coveredMs([gap, ...blocks]) - coveredMs(blocks);
      return heardMs >= leastMs && heardMs <= maxStallMs + SAME_STALL_MS;
    });
  const who = operations.length > 1 ? modelOf(call) : 'provider';
  return merged([...reported, ...proven]).map((stall) => {
    const isBeforeOutput = stall.to <= firstOutputAt + SAME_STALL_MS;
    return { ...stall, kind: 'stall', label: `${who} ${isBeforeOutput ? 'silent' : 'stalled'}` };
  });
}
