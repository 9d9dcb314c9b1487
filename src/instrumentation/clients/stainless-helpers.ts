// The `stream()` and `runTools()` helpers. Each reads its own `create` ahead of the app, and hands the chunks on.
import { attemptIn } from '../../core/context.ts';
import { CONSUMER_CLOSED, INVALID_RESPONSE, SIGNALLED, type Ending } from '../../core/ending.ts';
import { endingOfSignal, explainAbort } from '../../core/error-endings.ts';
import { guarded } from '../../support/log.ts';
import { defineHidden, onThrow, type Method } from '../../support/methods.ts';
import { markReadablesOf } from '../measured-streams.ts';

export interface Helper {
  controller?: AbortController;
  _emit?: Method;
  [Symbol.asyncIterator]?(): AsyncIterator<unknown>;
}

/** A helper passes its own signal to `create`, unless it calls that before we have seen the signal. */
const helperSignals = new WeakSet<AbortSignal>();
const stoppedByListener = new WeakSet<AbortSignal>();
let isStartingHelper = false;

export function isHelpersCall(signal: AbortSignal | undefined): boolean {
  return signal !== undefined && (isStartingHelper || helperSignals.has(signal));
}

/** A helper leaves its stream only by a throw: from one of the app's listeners, or its own, on a stream that it cannot read. */
export function endingOfHelperLeaving(signal: AbortSignal): Ending {
  return stoppedByListener.has(signal) ? CONSUMER_CLOSED : INVALID_RESPONSE;
}

export function watchHelper(start: () => Helper, appSignal: AbortSignal | undefined): Helper {
  let helper: Helper;
  isStartingHelper = true;
  try {
    helper = start();
  } finally {
    isStartingHelper = false;
  }
  guarded('watching a helper', () => watchReaders(helper, appSignal));
  return helper;
}

function watchReaders(helper: Helper, appSignal: AbortSignal | undefined): void {
  const signal = helper.controller?.signal;
  const open = helper[Symbol.asyncIterator];
  if (!signal || !open) return;
  helperSignals.add(signal);
  // A helper passes the app's abort on without its reason.
  if (appSignal) explainAbort(signal, meaningOf(new WeakRef(appSignal)));
  watchListeners(helper, signal);
  markReadablesOf(helper);
  const maker = attemptIn();
  defineHidden(helper, Symbol.asyncIterator, () => {
    // Another attempt reads a call that is counted already.
    const reader = attemptIn();
    if (reader !== maker) reader?.delegate();
    return explainBreak(open.call(helper), signal);
  });
}

/** Held weakly, since the helper's listener on that signal would keep a dropped stream from being found abandoned. */
function meaningOf(appSignal: WeakRef<AbortSignal>): () => Ending {
  return () => endingOfSignal(appSignal.deref()) ?? SIGNALLED;
}

function watchListeners(helper: Helper, signal: AbortSignal): void {
  const emit = helper._emit;
  if (!emit) return;
  const noteThrow = (): unknown => stoppedByListener.add(signal);
  defineHidden(helper, '_emit', (...args) => onThrow(() => emit.apply(helper, args), noteThrow));
}

/** A helper turns `break` into an abort of its own signal, which must not read as the app's abort. */
function explainBreak(iterator: AsyncIterator<unknown>, signal: AbortSignal): AsyncIterator<unknown> {
  const leave = iterator.return;
  if (leave) {
    iterator.return = (value) => {
      if (!signal.aborted) explainAbort(signal, () => CONSUMER_CLOSED);
      return leave.call(iterator, value);
    };
  }
  return iterator;
}
