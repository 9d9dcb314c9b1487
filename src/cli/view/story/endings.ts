// How an entry ended, and what is said of an ending that was not a finish.
import type { Termination } from '../../../core/ending.ts';
import { categoryOfStatus, isRetryable } from '../../../semconv/causes.ts';
import { ATTR } from '../../../semconv/names.ts';
import { milliseconds } from '../../report/format.ts';
import type { Row } from '../api.ts';
import { durationOf, numberIn, textIn, type Span } from '../span.ts';

/** A provider that goes on for less than this after the user has left was stopped in time. */
const MIN_UNREAD_MS = 100;

export function endingOf(root: Span, operation: Span): Pick<Row, 'ending' | 'termination'> {
  if (operation.isHanging) return { ending: 'hanging', termination: 'hanging' };
  const termination = terminationOf(operation);
  if (root.attributes[ATTR.deliveryOutcome] === 'client_left' && termination !== 'error')
    return { ending: 'client_left', termination: 'aborted' };
  // A call that is not streamed has no reason on its span.
  const plain = { complete: 'finished', aborted: 'cancelled', error: 'failed' }[termination];
  return { ending: textIn(operation, ATTR.endReason) ?? plain, termination };
}

export function terminationOf({ hasFailed, attributes }: Span): Termination {
  if (!hasFailed) return 'complete';
  return attributes[ATTR.errorType] === 'cancelled' ? 'aborted' : 'error';
}

export function explainEnding(
  root: Span,
  ending: string,
  operation: Span,
): { cause: string; advice?: string } | undefined {
  const after = `after ${milliseconds(durationOf(operation))}`;
  const error = describeError(operation);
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
      const advice = isWorthRetrying(operation)
        ? 'try it again, or fall back to another provider'
        : 'check the request and its key';
      return { cause: `the call failed ${after} (${error})`, advice };
    }
    default:
      return undefined;
  }
}

export function isWorthRetrying(failed: Span): boolean {
  return isRetryable(categoryOfStatus(numberIn(failed, ATTR.httpStatus)));
}

export function describeError({ attributes }: Span): string {
  return [attributes[ATTR.errorType], attributes[ATTR.httpStatus]].filter(Boolean).join(' ') || 'error';
}
