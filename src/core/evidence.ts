// The one place where an ending is decided, for calls, attempts and operations alike.
import {
  ABANDONED,
  CONSUMER_CLOSED,
  FINISHED,
  INVALID_RESPONSE,
  SIGNALLED,
  TIMED_OUT,
  TRUNCATED,
  type Ending,
} from './ending.ts';
import { endingOfError, endingOfErrorFrame, endingOfSignal } from './error-endings.ts';

/**
 * How a layer stopped watching.
 * - `drained`: its source ended without an error, and may or may not have been whole.
 * - `known`: the layer can vouch for the ending, as for a response that came in one piece.
 * - `threw`: its source failed.
 * - `interrupted`: the consumer or the process left.
 */
export type Stop =
  { readonly kind: 'drained' } | { readonly kind: 'known' | 'threw' | 'interrupted'; readonly ending: Ending };

export const DRAINED: Stop = { kind: 'drained' };
export const COMPLETED: Stop = { kind: 'known', ending: FINISHED };

export interface Evidence {
  /** What an error that came as data means. */
  readonly errorFrame?: Ending;
  readonly hasFinished?: boolean;
  /** True if each choice that came has finished, though more were asked for. */
  readonly hasFinishedAllSeen?: boolean;
  /** True if a whole stream in this format always says that it has finished. */
  readonly expectsFinish?: boolean;
  /** What the app's signal means, if it has aborted. */
  readonly abort?: Ending;
  /** The same for the client's own signal, which `openai` and Anthropic also abort after any error. */
  readonly clientAbort?: Ending;
  /** True if an abort that did not come through the app's signal is the client's own timeout. */
  readonly abortsOnTimeout?: boolean;
}

/** How the layer beneath ended: an attempt's last call, or an operation's last attempt. */
export interface Beneath {
  readonly ending: Ending | undefined;
  /** True if that was the very stream which this layer passed on, so that its finish is this layer's too. */
  readonly isSameStream: boolean;
}

export function decideEnding(stop: Stop, evidence: Evidence, beneath?: Beneath): Ending {
  const own = ownEnding(stop, evidence);
  const below = beneath?.ending;
  if (!below) return own;
  if (own.termination === 'error') {
    // Adapters wrap errors, so the layer beneath knows the reason better.
    if (below.failure?.type === TIMED_OUT.failure!.type) return below;
    if (below.termination === 'error') {
      const failure = { ...own.failure!, code: own.failure!.code ?? below.failure!.code };
      return { ...own, reason: below.reason, failure };
    }
    return below.reason === 'signal' ? below : own;
  }
  // A layer that closed the stream beneath it and then ran to its own end had read all that it needed.
  if (beneath.isSameStream) return own === FINISHED && below === CONSUMER_CLOSED ? own : below;
  const isQuiet = own === FINISHED || own === CONSUMER_CLOSED || own === ABANDONED;
  return isQuiet && below.failure ? below : own;
}

/** What the socket showed of a call whose ending another layer has come to. */
export interface OnWire {
  /** Absent while the request is under way. */
  readonly stop?: Stop;
  readonly closing: Closing | undefined;
}

export interface Closing {
  readonly isDone: boolean;
  /** What the last frame said, if it was an error. */
  readonly error: unknown;
}

/** A client has read the chunks itself. The socket adds the frames that clients hide, and a connection that broke. */
export function decideClientsEnding(stop: Stop, evidence: Evidence, wire: OnWire): Ending {
  if (stop.kind === 'threw' && wire.stop?.kind === 'threw' && wire.stop.ending.reason === 'transport_error') {
    return decideEnding(stop, evidence, { ending: wire.stop.ending, isSameStream: true });
  }
  const ending = decideEnding(stop, evidence);
  const closing = ending === TRUNCATED && stop.kind === 'drained' ? wire.closing : undefined;
  // @google/genai 1.20 yields an error frame as an empty chunk.
  if (closing?.error) return endingOfErrorFrame(closing.error);
  return closing?.isDone ? FINISHED : ending;
}

/** The socket has read the chunks, ahead of an adapter. So a finish counts only if the adapter got that far. */
export function decideRelayedEnding(stop: Stop, evidence: Evidence, wire: OnWire): Ending {
  const onWire = wire.stop && decideEnding(wire.stop, evidence);
  if (stop.kind === 'drained' || stop.kind === 'known') return onWire ?? decideEnding(stop, evidence);
  const failure = onWire?.termination === 'error' ? onWire : undefined;
  return decideEnding(stop, { abort: evidence.abort }, { ending: failure, isSameStream: false });
}

function ownEnding(stop: Stop, evidence: Evidence): Ending {
  const { errorFrame, hasFinished, abort } = evidence;
  if (stop.kind === 'known') return errorFrame ?? stop.ending;
  if (stop.kind === 'threw') {
    // An abort throws whatever reason the app gave it, so the signal is believed before the error.
    const thrown = abort ?? (stop.ending === SIGNALLED && evidence.abortsOnTimeout ? TIMED_OUT : stop.ending);
    return thrown.termination === 'aborted' ? (errorFrame ?? (hasFinished ? FINISHED : thrown)) : thrown;
  }
  const evident = errorFrame ?? (hasFinished ? FINISHED : (abort ?? evidence.clientAbort));
  if (stop.kind !== 'drained') return evident ?? stop.ending;
  return evident ?? (evidence.expectsFinish && !evidence.hasFinishedAllSeen ? TRUNCATED : FINISHED);
}

/** A whole body that is no object may be a gateway's login page, sent with status 200. */
export function stopOfWholeBody(isObject: boolean): Stop {
  return isObject ? COMPLETED : { kind: 'known', ending: INVALID_RESPONSE };
}

export function threw(error: unknown): Stop {
  return { kind: 'threw', ending: endingOfError(error) };
}

/** The consumer called `return()`, or `throw()` with `thrown`. */
export function endingOfLeaving(thrown: unknown): Ending {
  return thrown && endingOfError(thrown) === SIGNALLED ? SIGNALLED : CONSUMER_CLOSED;
}

/** For work whose only evidence is what it threw and the signal that it ran under. */
export function endingOfThrow(error: unknown, signal: AbortSignal | undefined): Ending {
  return decideEnding(threw(error), { abort: endingOfSignal(signal) });
}
