// An entry → where its time went, and what to do about it.
import { ATTR } from '../../../semconv/names.ts';
import { milliseconds } from '../../report/format.ts';
import { bufferedVerdict, isBottleneck, streamVerdict, type Verdict } from '../../report/verdict.ts';
import type { Blame, Stretch } from '../api.ts';
import { durationOf, numberIn, textIn, type Span } from '../span.ts';
import { setUpBands } from './bands.ts';
import { isStall, isTool, type Entry } from './entries.ts';
import { coveredMs, stretchOf } from './stretches.ts';

type Explanation = Verdict & { readonly blame: Blame | undefined };

/** A provider that goes on for less than this after the user has left was stopped in time. */
const MIN_UNREAD_MS = 100;
/** The largest of the five shares is at least this much of a stream's time. */
const LEAST_BOTTLENECK_SHARE = 0.2;

export function explain(entry: Entry, ending: string, lastAsk: Span): Explanation {
  if (lastAsk.isHanging) return explainHanging(entry);
  const time = explainTime(entry);
  const bad = explainEnding(entry, ending, lastAsk);
  return bad
    ? { blame: time.blame, cause: `${bad.cause}, and ${time.cause}`, advice: bad.advice ?? time.advice }
    : time;
}

function explainHanging({ members }: Entry): Explanation {
  const silence = milliseconds(durationOf(members.findLast(isStall)!));
  return {
    blame: 'provider',
    cause: `the model has been silent for ${silence} or more, and the call has not ended`,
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

function explainEnding({ root }: Entry, ending: string, ask: Span): { cause: string; advice?: string } | undefined {
  const after = `after ${milliseconds(durationOf(ask))}`;
  const status = numberIn(ask, ATTR.httpStatus);
  const error = describeError(ask);
  switch (ending) {
    case 'client_left': {
      const left = `the user left after ${milliseconds(durationOf(root))}`;
      const unreadMs = numberIn(root, ATTR.deliveryUnreadMs) ?? 0;
      if (unreadMs < MIN_UNREAD_MS) return { cause: left };
      const cause = `${left} while the provider went on for ${milliseconds(unreadMs)} more`;
      return { cause, advice: 'abort the call when the response closes' };
    }
    case 'consumer_closed':
    case 'signal':
    case 'cancelled':
      return { cause: `the app stopped the call ${after}` };
    case 'shutdown':
      return { cause: `the process ended ${after}`, advice: 'let open streams finish before it exits' };
    case 'abandoned':
      return { cause: `the app dropped the stream ${after}`, advice: 'read each stream to its end, or abort it' };
    case 'truncated':
      return { cause: `the answer was cut short ${after}`, advice: 'treat it as incomplete, and ask again' };
    case 'transport_error':
      return {
        cause: `the connection failed ${after} (${error})`,
        advice: "check the network and the client's timeout",
      };
    case 'provider_error':
    case 'failed': {
      const isOwnMistake = status !== undefined && status < 500 && status !== 408 && status !== 429;
      const advice = isOwnMistake ? 'check the request and its key' : 'try it again, or fall back to another provider';
      return { cause: `the call failed ${after} (${error})`, advice };
    }
    default:
      return undefined;
  }
}

export function describeError({ attributes }: Span): string {
  return [attributes[ATTR.errorType], attributes[ATTR.httpStatus]].filter(Boolean).join(' ') || 'error';
}
