// An entry → where its time went, and what to do about it.
import { ATTR } from '../../../semconv/names.ts';
import { milliseconds } from '../../report/format.ts';
import { bufferedVerdict, isBottleneck, streamVerdict, type Verdict } from '../../report/verdict.ts';
import type { Band, Blame, Stretch } from '../api.ts';
import { durationOf, numberIn, textIn, type Span } from '../span.ts';
import { blocksOf, setUpBands } from './bands.ts';
import { describeError, explainEnding, terminationOf } from './endings.ts';
import { isStall, isTool, type Entry } from './entries.ts';
import { coveredMs, stretchOf } from './stretches.ts';

type Explanation = Verdict & { readonly blame: Blame | undefined };

/** The largest of the five shares is at least this much of a stream's time. */
const LEAST_BOTTLENECK_SHARE = 0.2;

export function explain(entry: Entry, ending: string): Explanation {
  const { root, operations, answering } = entry;
  if (answering.isHanging) return explainHanging(entry);
  const time = explainTime(entry);
  const bad = explainEnding(root, ending, answering);
  if (bad) return { blame: time.blame, cause: `${bad.cause}, and ${time.cause}`, advice: bad.advice ?? time.advice };
  const other = operations.find((operation) => terminationOf(operation) === 'error');
  if (!other || time.blame === 'retries') return time;
  return { ...time, cause: `${time.cause}, and another call failed (${describeError(other)})` };
}

/** Nothing is exported when a silence ends, so the stream may have gone on since. */
function explainHanging({ members }: Entry): Explanation {
  const silence = milliseconds(durationOf(members.findLast(isStall)!));
  return {
    blame: 'provider',
    cause: `the model was silent for ${silence} or more, and the call is still open`,
    advice: 'if it stays so, give the call a timeout',
  };
}

function explainTime(entry: Entry): Explanation {
  const { root, members, operations, answering, durationMs } = entry;
  if (root.attributes[ATTR.deliveryOutcome] === 'buffered')
    return { blame: 'buffered', ...bufferedVerdict(numberIn(root, ATTR.deliveryMaxDelayMs)) };

  const stretchesOf = (spans: readonly Span[]): Stretch[] => spans.map((span) => stretchOf(span, root));
  const spent = (stretches: readonly Stretch[]): number => coveredMs(stretches, durationMs);
  const tools = stretchesOf(members.filter(isTool));
  const bands = setUpBands(entry);
  const retries = bands.filter(({ kind }) => kind !== 'connect');
  // Each stream's time goes to its own bottleneck. The answer's comes first, and so wins a tie.
  const groups = [...new Set([answering, ...operations].map((operation) => textIn(operation, ATTR.bottleneck)))]
    .map((name) => ({ name, own: operations.filter((operation) => textIn(operation, ATTR.bottleneck) === name) }))
    .toSorted((a, b) => spent(stretchesOf(b.own)) - spent(stretchesOf(a.own)));
  const { name, own } = groups[0]!;

  // Under `ai`, the time in tools is the consumer's share.
  if (spent(tools) > durationMs * (name === 'consumer' ? LEAST_BOTTLENECK_SHARE : 0.5)) {
    const cause = `the app's tools took ${milliseconds(spent(tools))}`;
    return { blame: 'tools', cause, advice: 'make the slowest one quicker, or run them side by side' };
  }
  const outsideMs = durationMs - spent([...stretchesOf(operations), ...tools, ...retries]);
  if (outsideMs > durationMs / 2) return explainOutside(outsideMs, stretchOf(operations[0]!, root).from);

  const blockedMs = isBottleneck(name) ? 0 : spent(blocksOf(entry));
  const blame = spent(retries) > durationMs / 2 ? 'retries' : blockedMs > durationMs / 2 ? 'event_loop' : name;
  if (!isBottleneck(blame)) {
    const cause = `${milliseconds(spent(stretchesOf(own)))} went to waiting for a whole response`;
    return { blame: undefined, cause, advice: 'stream it to see where that time goes' };
  }
  const stalls = own.flatMap(entry.callsOf).map((call) => numberIn(call, ATTR.maxStallMs) ?? 0);
  const figures = {
    connectMs: spent(bands.filter(({ kind }: Band) => kind === 'connect')),
    retryMs: spent(retries),
    localDelayMs: Math.max(blockedMs, ...own.map((operation) => numberIn(operation, ATTR.localDelayMs) ?? 0)),
    maxStallMs: Math.max(0, ...stalls),
  };
  return { blame, ...streamVerdict(blame, figures) };
}

function explainOutside(outsideMs: number, beforeFirstMs: number): Explanation {
  if (beforeFirstMs > outsideMs / 2) {
    const cause = `${milliseconds(beforeFirstMs)} passed before the first LLM call`;
    return { blame: 'app', cause, advice: 'unless a dev server was compiling, start the call sooner' };
  }
  const cause = `the app spent ${milliseconds(outsideMs)} outside LLM calls`;
  return { blame: 'app', cause, advice: 'do that work beside the calls, or after the response' };
}
