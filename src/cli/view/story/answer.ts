// Which of a request's calls was its answer. The others were helpers, such as one that makes a title.
import { ATTR } from '../../../semconv/names.ts';
import { durationOf, numberIn, type Span } from '../span.ts';
import { onAxis } from './stretches.ts';

/** A chunk's arrival, by which delivery goes, is a little before its pull. */
const SLACK_MS = 5;

/** The longest text that the first write can have carried, or else the longest call, one that worked first. */
export function answerAmong(operations: readonly Span[], root: Span): Span {
  const writtenMs = numberIn(root, ATTR.deliveryTtftMs) ?? NaN;
  const earliestMs = writtenMs - (numberIn(root, ATTR.deliveryMaxDelayMs) ?? 0) - SLACK_MS;
  const charsOf = (operation: Span): number => {
    const textMs = onAxis(operation, numberIn(operation, ATTR.firstTextMs) ?? NaN, root);
    return textMs >= earliestMs && textMs <= writtenMs + SLACK_MS ? (numberIn(operation, ATTR.charCount) ?? 0) : -1;
  };
  const isAwaited = (operation: Span): number => Number(operation.startedAt <= root.endedAt);
  return operations.toSorted(
    (a, b) =>
      charsOf(b) - charsOf(a) ||
      isAwaited(b) - isAwaited(a) ||
      Number(a.hasFailed) - Number(b.hasFailed) ||
      durationOf(b) - durationOf(a),
  )[0]!;
}
