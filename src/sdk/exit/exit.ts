import { isMainThread } from 'node:worker_threads';
import { host } from '../../core/host.ts';
import { endForShutdown } from '../../core/open-work.ts';
import { now } from '../../support/clock.ts';
import { guarded } from '../../support/log.ts';
import { replaceMethod } from '../../support/methods.ts';
import { beforeFatalSignal } from './signals.ts';

/** The rest of the exit timeout is for stopping the sender thread. */
const SHARE_OF_EXIT_TIMEOUT = 0.9;

/**
 * However the process ends, ends open work and then calls `sendNow` with its deadline.
 * Signals are left alone until the returned function says that there is something to lose.
 */
export function guardExit(sendNow: (deadline: number) => void): () => void {
  function finish(): void {
    const deadline = now() + host.settings.exitTimeoutMs * SHARE_OF_EXIT_TIMEOUT;
    guarded('sending telemetry at exit', () => {
      endForShutdown();
      sendNow(deadline);
    });
  }

  keepLastAtExit(finish);

  let guardsSignals = !isMainThread;
  host.installed(() => void (guardsSignals = true));
  return () => {
    if (guardsSignals) return;
    guardsSignals = true;
    beforeFatalSignal(finish);
  };
}

/** For the spans that the app's own exit listeners end. Node has no event for a listener that has been added. */
function keepLastAtExit(last: () => void): void {
  const emitter: NodeJS.EventEmitter = process;
  const { on } = emitter;
  function value(this: NodeJS.EventEmitter, ...args: Parameters<typeof on>): NodeJS.EventEmitter {
    on.apply(this, args);
    if (args[0] === 'exit') on.call(emitter.off('exit', last), 'exit', last);
    return this;
  }
  emitter.on('exit', last);
  host.installed(() => emitter.off('exit', last));
  for (const method of ['on', 'addListener']) host.installed(replaceMethod(process, method, value));
}
