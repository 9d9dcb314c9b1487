// The `stream()` and `runTools()` helpers. Each reads its own `create` ahead of the app, and hands the chunks on.
import { attemptIn } from '../../core/context.ts';
import { CONSUMER_CLOSED } from '../../core/ending.ts';
import { explainAbort } from '../../core/error-endings.ts';
import { guarded } from '../../support/log.ts';
import { defineHidden } from '../../support/methods.ts';
import { markViewsOf } from '../measured-views.ts';

export interface Helper {
  controller?: AbortController;
  [Symbol.asyncIterator]?(): AsyncIterator<unknown>;
}

/** A helper passes its own signal to `create`, unless it calls that before we have seen the signal. */
const helperSignals = new WeakSet<AbortSignal>();
let isStartingHelper = false;

export function isHelpersCall(signal: AbortSignal | undefined): boolean {
  return signal !== undefined && (isStartingHelper || helperSignals.has(signal));
}

export function watchHelper(start: () => Helper): Helper {
  let helper: Helper;
  isStartingHelper = true;
  try {
    helper = start();
  } finally {
    isStartingHelper = false;
  }
  guarded('watching a helper', () => watchReaders(helper));
  return helper;
}

function watchReaders(helper: Helper): void {
  const signal = helper.controller?.signal;
  const open = helper[Symbol.asyncIterator];
  if (!signal || !open) return;
  helperSignals.add(signal);
  markViewsOf(helper);
  const maker = attemptIn();
  defineHidden(helper, Symbol.asyncIterator, () => {
    // Another attempt reads a call that is counted already.
    const reader = attemptIn();
    if (reader !== maker) reader?.delegate();
    return explainBreak(open.call(helper), signal);
  });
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
