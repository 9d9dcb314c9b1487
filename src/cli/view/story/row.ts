// An entry → its line in the list.
import { ATTR } from '../../../semconv/names.ts';
import { gapColumns } from '../../report/format.ts';
import type { CallSummary, Row } from '../api.ts';
import { numberIn, textIn, type Span } from '../span.ts';
import { endingOf } from './endings.ts';
import { isRequest, modelOf, type Entry } from './entries.ts';
import { explain } from './explain.ts';

export function rowOf(entry: Entry): Row {
  const { root, calls, operations, answering } = entry;
  const task = textIn(answering, ATTR.taskType);
  const servedBy = entry.callsOf(answering).at(-1);
  const { ending, termination } = endingOf(root, answering);
  // An operation whose calls are not here still has their sum.
  const counted = calls.length > 0 ? calls : operations;
  return {
    path: `/traces/${root.traceId}/${root.id}`,
    startedAt: root.startedAt,
    title: (isRequest(root) ? undefined : task) ?? root.name,
    task: isRequest(root) ? task : undefined,
    model: servedBy && modelOf(servedBy),
    calls: calls.map(summarize),
    ttftMs: numberIn(answering, ATTR.ttftMs),
    durationMs: root.isHanging ? undefined : entry.durationMs,
    inputTokens: sumOf(counted, ATTR.inputTokens),
    outputTokens: sumOf(counted, ATTR.outputTokens),
    ending,
    termination,
    ...explain(entry, ending),
    gapsMs: gapsOf(answering),
    gapP99Ms: numberIn(answering, ATTR.gapP99Ms),
  };
}

function summarize(call: Span): CallSummary {
  const costUsd = numberIn(call, ATTR.costAmount);
  const ttftMs = numberIn(call, ATTR.ttftMs);
  const wasServed = !call.hasFailed || ttftMs !== undefined;
  return { model: modelOf(call), ttftMs, costUsd, isUnpriced: costUsd === undefined && wasServed };
}

function sumOf(spans: readonly Span[], name: string): number | undefined {
  const known = spans.flatMap((span) => numberIn(span, name) ?? []);
  return known.length > 0 ? known.reduce((sum, count) => sum + count) : undefined;
}

/** Chunk events do not say which chunks were output, so this goes by those with text, where there are such. */
function gapsOf({ chunks }: Span): number[] {
  const withText = chunks.filter(({ chars }) => chars > 0);
  const timed = withText.length > 1 ? withText : chunks;
  return gapColumns(timed.slice(1).map(({ pulledMs }, index) => Math.round(pulledMs - timed[index]!.pulledMs)));
}
