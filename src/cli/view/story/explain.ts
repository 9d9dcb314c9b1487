// An entry → where its time went, and what to do about it.
import { ATTR } from '../../../semconv/names.ts';
import { milliseconds } from '../../report/format.ts';
import { bufferedVerdict, isBottleneck, streamVerdict, type Verdict } from '../../report/verdict.ts';
import type { Blame, Stretch } from '../api.ts';
import { durationOf, numberIn, textIn, type Span } from '../span.ts';
import { setUpBands } from './bands.ts';
import { explainEnding } from './endings.ts';
import { isStall, isTool, type Entry } from './entries.ts';
import { coveredMs, stretchOf } from './stretches.ts';

type Explanation = Verdict & { readonly blame: Blame | undefined };

/** The largest of the five shares is at least this much of a stream's time. */
const LEAST_BOTTLENECK_SHARE = 0.2;

export function explain(entry: Entry, ending: string, lastAsk: Span): Explanation {
  if (lastAsk.isHanging) return explainHanging(entry);
  const time = explainTime(entry);
  const bad = explainEnding(entry.root, ending, lastAsk);
  return bad
    ? { blame: time.blame, cause: `${bad.cause}, and ${time.cause}`, advice: bad.advice ?? time.advice }
    : time;
}

function explainHanging({ members }: Entry): Explanation {
  const silence = milliseconds(durationOf(members.findLast(isStall)!));
  return {
    blame: 'provider',
    cause: `the model has been silent for ${silence} or more, and no end has been reported`,
    advice: 'give the call a timeout, so that it can be tried again',
  };
}

function explainTime(entry: Entry): Explanation {
  const { root, members, asks, mainAsk, durationMs } = entry;
  if (root.attributes[ATTR.deliveryOutcome] === 'buffered')
    return { blame: 'buffered', ...bufferedVerdict(numberIn(root, ATTR.deliveryMaxDelayMs)) };

  const spent = (spans: readonly Span[]): number => coveredMs(spans.map((span): Stretch => stretchOf(span, root)));
  const tools = members.filter(isTool);
  const bottleneck = textIn(mainAsk, ATTR.bottleneck);
  // Under `ai`, the time in tools is the consumer's share.
  if (spent(tools) > durationMs * (bottleneck === 'consumer' ? LEAST_BOTTLENECK_SHARE : 0.5)) {
    const cause = `the app's tools took ${milliseconds(spent(tools))}`;
    return { blame: 'tools', cause, advice: 'make the slowest one quicker, or run them side by side' };
  }
  const outsideMs = durationMs - spent([...asks, ...tools]);
  if (outsideMs > durationMs / 2) {
    const cause = `the app spent ${milliseconds(outsideMs)} outside LLM calls`;
    return { blame: 'app', cause, advice: 'do that work beside the call, or after the response' };
  }

  const calls = entry.callsOf(mainAsk);
  const bands = setUpBands([mainAsk, ...calls], root);
  const connectMs = coveredMs(bands.filter(({ kind }) => kind === 'connect'));
  const retryMs = coveredMs(bands.filter(({ kind }) => kind !== 'connect'));
  const blame = isBottleneck(bottleneck) ? bottleneck : retryMs > durationOf(mainAsk) / 2 ? 'retries' : undefined;
  if (!blame) {
    const cause = `the call took ${milliseconds(durationOf(mainAsk))} and has no stream figures`;
    return { blame, cause, advice: 'stream it to see where that time goes' };
  }
  const maxStallMs = Math.max(0, ...calls.map((call) => numberIn(call, ATTR.maxStallMs) ?? 0));
  const localDelayMs = numberIn(mainAsk, ATTR.localDelayMs);
  return { blame, ...streamVerdict(blame, { connectMs, retryMs, localDelayMs, maxStallMs }) };
}
