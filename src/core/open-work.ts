// Everything that has begun and not ended, so that nothing is lost to a dropped stream or an exit.
import { setInterval } from 'node:timers';
import { guarded } from '../support/log.ts';
import { ABANDONED, SHUTDOWN, type Ending } from './ending.ts';
import { announce } from './host.ts';

export interface OpenWork {
  interrupt(ending: Ending): void;
  /** Ends the work if it was aborted while nobody was reading it. */
  endIfAborted?(): void;
}

const SWEEP_INTERVAL_MS = 1000;
const open = new Set<OpenWork>();
const collected = new FinalizationRegistry<OpenWork>((work) => interrupt(work, ABANDONED));
let watching = false;

export function trackOpen(work: OpenWork): void {
  open.add(work);
  if (!watching) startWatching();
}

/** The work is abandoned once the app lets go of `handle`, which replaces any earlier one. The work must not refer to it. */
export function abandonWith<Handle extends object>(handle: Handle, work: OpenWork): Handle {
  if (!open.has(work)) return handle;
  collected.unregister(work);
  collected.register(handle, work, work);
  return handle;
}

export function trackEnded(work: OpenWork): void {
  open.delete(work);
  collected.unregister(work);
}

export function endForShutdown(): void {
  interruptOpenWork(SHUTDOWN);
  announce('processEnding', undefined);
}

/** Newest first, so that children end before their parents. */
function interruptOpenWork(ending: Ending): void {
  for (const work of [...open].toReversed()) interrupt(work, ending);
}

function interrupt(work: OpenWork, ending: Ending): void {
  guarded('ending an open stream', () => work.interrupt(ending));
}

function startWatching(): void {
  watching = true;
  // Prepended, so that an SDK which shuts down on these events gets the spans.
  process.prependListener('beforeExit', () => interruptOpenWork(ABANDONED));
  process.prependListener('exit', endForShutdown);
  // Polled, because a listener on the app's signal would count towards its leak warning.
  setInterval(() => {
    for (const work of open) guarded('checking for aborts', () => work.endIfAborted?.());
  }, SWEEP_INTERVAL_MS).unref();
}
