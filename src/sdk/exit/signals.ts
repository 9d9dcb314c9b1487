import { constants } from 'node:os';
import { isatty } from 'node:tty';
import { host } from '../../core/host.ts';
import { guarded } from '../../support/log.ts';
import { replaceMethod } from '../../support/methods.ts';

/** The last is what nodemon restarts with. */
const FATAL_SIGNALS: readonly NodeJS.Signals[] = ['SIGTERM', 'SIGINT', 'SIGHUP', 'SIGUSR2'];

/**
 * Runs `lastWork` when a signal is about to kill the process, and then lets it. Our listener is there only while
 * the app has none, and is not listed, so the app's handlers and libraries that count listeners act as without us.
 */
export function beforeFatalSignal(lastWork: () => void): void {
  const emitter: NodeJS.EventEmitter = process;
  const { kill } = process;
  const standingBy = new Set<unknown>();
  let isSwapping = false;

  function swap(change: () => void): void {
    isSwapping = true;
    change();
    isSwapping = false;
  }

  function standBy(signal: NodeJS.Signals): void {
    standingBy.delete(signal);
    if (process.listenerCount(signal) > 0) return;
    swap(() => emitter.on(signal, onSignal));
    standingBy.add(signal);
  }

  function standDown(signal: NodeJS.Signals): void {
    if (standingBy.delete(signal)) swap(() => emitter.off(signal, onSignal));
  }

  /** Only a real signal comes with its number. An event that the app emits itself kills nothing. */
  function onSignal(signal: NodeJS.Signals, number?: unknown): void {
    if (typeof number === 'number') die(signal);
  }

  function die(signal: NodeJS.Signals): void {
    lastWork();
    standDown(signal);
    guarded('resetting the terminal', leaveRawMode);
    kill.call(process, process.pid, signal);
  }

  const isWatched = (event: unknown): event is NodeJS.Signals =>
    !isSwapping && FATAL_SIGNALS.includes(event as NodeJS.Signals);
  // Prepended, so that Node's own hook comes after and listens for the signal again on the app's behalf.
  const onAdded = (event: unknown): unknown => isWatched(event) && standDown(event);
  const onRemoved = (event: unknown): unknown => isWatched(event) && standBy(event);
  emitter.prependListener('newListener', onAdded).on('removeListener', onRemoved);
  host.installed(() => {
    emitter.off('newListener', onAdded).off('removeListener', onRemoved);
    FATAL_SIGNALS.forEach(standDown);
  });
  FATAL_SIGNALS.forEach(standBy);

  for (const [method, none] of [
    ['listenerCount', () => 0],
    ['listeners', () => []],
    ['rawListeners', () => []],
  ] as const) {
    const original: (event: string) => unknown = emitter[method];
    const value = (event: string, ...rest: []): unknown =>
      standingBy.has(event) && !isSwapping ? none() : original.call(process, event, ...rest);
    host.installed(replaceMethod(process, method, value));
  }

  // A process that signals itself dies on that line. A listener would let it run on, perhaps to a clean exit.
  const killAtOnce: typeof kill = (pid, given = 'SIGTERM') => {
    const signal = FATAL_SIGNALS.find((name) => name === given || constants.signals[name] === given);
    if (Number(pid) !== process.pid || !signal || !standingBy.has(signal)) return kill.call(process, pid, given);
    die(signal);
    return true;
  };
  host.installed(replaceMethod(process, 'kill', killAtOnce));
}

/** Node's own handler does this before it dies, and any listener discards that handler for good. */
function leaveRawMode(): void {
  if (isatty(0) && process.stdin.isRaw) process.stdin.setRawMode(false);
}
