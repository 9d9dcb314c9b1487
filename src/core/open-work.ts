// Everything that has begun and not ended, so that nothing is lost to a dropped stream or an exit.
import { guarded } from '../support/log.ts';
import type { Undo } from '../support/methods.ts';
import { Roster } from '../support/roster.ts';
import { outsideApp } from '../support/timers.ts';
import { ABANDONED, SHUTDOWN, type Ending } from './ending.ts';
import { keepBeating, stopBeating } from './heartbeat.ts';
import { host } from './host.ts';
import type { Work } from './work.ts';

const CHECK_UP_INTERVAL_MS = 1000;
const open = new Roster<Work>();
const collected = new FinalizationRegistry<Work>((work) => interrupt(work, ABANDONED));
let isWatching = false;

export function trackOpen(work: Work): void {
  work.seat ??= open.add(work);
  if (work.needsHeartbeat) keepBeating();
  if (!isWatching) host.installed(startWatching());
}

/**
 * The work is abandoned once the app lets go of `handle`, which replaces any earlier one. It is held until the next
 * check-up: V8 keeps all that a FinalizationRegistry watches until a full collection, which short calls need not pay for.
 */
export function abandonWith(handle: object | undefined, work: Work): void {
  if (!work.seat) return;
  if (work.isHandleWatched) collected.unregister(work);
  work.isHandleWatched = false;
  work.handle = handle;
}

export function trackEnded(work: Work): void {
  abandonWith(undefined, work);
  open.remove(work.seat);
  work.seat = undefined;
}

function watchHandle(work: Work): void {
  if (!work.handle) return;
  collected.register(work.handle, work, work);
  work.handle = undefined;
  work.isHandleWatched = true;
}

export function endForShutdown(): void {
  interruptOpenWork(SHUTDOWN);
  host.announce('processEnding', undefined);
}

/** Newest first, so that children end before their parents. */
function interruptOpenWork(ending: Ending): void {
  for (const work of open.newestFirst()) interrupt(work, ending);
}

function interrupt(work: Work, ending: Ending): void {
  guarded('ending an open stream', () => work.interrupt(ending));
}

function checkUp(): void {
  for (const work of open.newestFirst().toReversed()) {
    if (!work.seat) continue;
    if (work.needsHeartbeat) keepBeating();
    watchHandle(work);
    guarded('checking on a stream', () => work.checkUp());
  }
  host.announce('checkedUp', undefined);
}

function startWatching(): Undo {
  const abandonAll = (): void => interruptOpenWork(ABANDONED);
  // Prepended, so that an SDK which shuts down on these events gets the spans.
  process.prependListener('beforeExit', abandonAll).prependListener('exit', endForShutdown);
  // Aborts are polled for, because a listener on the app's signal would count towards Node's leak warning.
  const timer = outsideApp(() => setInterval(checkUp, CHECK_UP_INTERVAL_MS).unref());
  isWatching = true;
  return () => {
    isWatching = false;
    clearInterval(timer);
    stopBeating();
    process.off('beforeExit', abandonAll).off('exit', endForShutdown);
  };
}
