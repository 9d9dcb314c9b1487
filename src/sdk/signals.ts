import { constants } from 'node:os';

const FATAL_SIGNALS: readonly NodeJS.Signals[] = ['SIGTERM', 'SIGINT', 'SIGHUP'];

/**
 * Runs `lastWork` when a signal is about to kill the process, and then lets it. Our listener is there only while
 * the app has none, so the app's own handlers, and libraries that count listeners, act as they would without us.
 */
export function beforeFatalSignal(lastWork: () => void): void {
  const { kill } = process;
  let isSwapping = false;

  function swap(change: () => void): void {
    isSwapping = true;
    change();
    isSwapping = false;
  }

  function standBy(signal: NodeJS.Signals): void {
    if (process.listenerCount(signal) === 0) swap(() => process.on(signal, die));
  }

  function die(signal: NodeJS.Signals | undefined): void {
    // A signal event that the app emits itself, without the name that Node passes, kills nothing.
    if (!signal) return;
    lastWork();
    swap(() => process.off(signal, die));
    kill.call(process, process.pid, signal);
  }

  const isWatched = (event: unknown): event is NodeJS.Signals =>
    !isSwapping && FATAL_SIGNALS.includes(event as NodeJS.Signals);
  // Prepended, so that Node's own hook comes after and listens for the signal again on the app's behalf.
  (process as NodeJS.EventEmitter).prependListener(
    'newListener',
    (event) => isWatched(event) && swap(() => process.off(event, die)),
  );
  process.on('removeListener', (event) => isWatched(event) && standBy(event));
  FATAL_SIGNALS.forEach(standBy);

  // A process that signals itself dies on that line. A listener would let it run on, perhaps to a clean exit.
  process.kill = function (pid, given = 'SIGTERM') {
    const signal = FATAL_SIGNALS.find((name) => name === given || constants.signals[name] === given);
    if (Number(pid) !== process.pid || !signal || !process.listeners(signal).includes(die))
      return kill.call(process, pid, given);
    die(signal);
    return true;
  };
}
