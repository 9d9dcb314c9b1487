import { guarded } from '../support/log.ts';
import type { Undo } from '../support/methods.ts';
import { outsideApp } from '../support/timers.ts';
import { host } from './host.ts';
import type { CallView } from './views.ts';

/** For set-up that takes milliseconds. It runs while the first call waits for its provider, and not on top of its ending. */
export function soonAfterFirstCall(delayMs: number, prepare: (call: CallView) => void): Undo {
  let timer: NodeJS.Timeout | undefined;
  const stopListening = host.listen({
    callStarted(call) {
      timer ??= outsideApp(() =>
        setTimeout(() => guarded('preparing for a call', () => prepare(call)), delayMs).unref(),
      );
    },
    // Too late to gain anything, and Jest fails a test that loads a file after its end.
    callEnded: cancel,
  });
  function cancel(): void {
    stopListening();
    clearTimeout(timer);
  }
  return cancel;
}
