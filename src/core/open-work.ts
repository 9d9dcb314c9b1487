// Everything that has begun and not ended, so that nothing is lost to a dropped stream or an exit.
import { guarded } from '../support/log.ts';
import type { Undo } from '../support/methods.ts';
import { Roster, type Seat } from '../support/roster.ts';
import { outsideApp } from '../support/timers.ts';
import { ABANDONED, SHUTDOWN, type Ending } from './ending.ts';
import { keepBeating, stopBeating } from './heartbeat.ts';
import { host } from './host.ts';
import type { Work } from './work.ts';

const CHECK_UP_INTERVAL_MS = 1000;
const open = new Roster<Tracking>();
const collected = new FinalizationRegistry<Tracking>((tracking) => tracking.interrupt(ABANDONED));
let isWatching = false;

/** One piece of work's place among the open ones. */
export class Tracking {
  private seat?: Seat<Tracking>;
  private handle?: object;
  private isHandleWatched = false;

  constructor(private readonly work: Work) {}

  opened(): void {
    this.seat ??= open.add(this);
    if (this.work.needsHeartbeat) keepBeating();
    if (!isWatching) host.installed(startWatching());
  }

  /**
   * `handle` is held until the next check-up. V8 keeps all that a FinalizationRegistry watches until a full collection,
   * which short calls need not pay for.
   */
  abandonWith(handle: object | undefined): void {
    if (!this.seat) return;
    if (this.isHandleWatched) collected.unregister(this);
    this.isHandleWatched = false;
    this.handle = handle;
  }

  ended(): void {
    this.abandonWith(undefined);
    open.remove(this.seat);
    this.seat = undefined;
  }

  checkUp(): void {
    if (!this.seat) return;
    if (this.work.needsHeartbeat) keepBeating();
    if (this.handle) {
      collected.register(this.handle, this, this);
      this.handle = undefined;
      this.isHandleWatched = true;
    }
    guarded('checking on a stream', () => this.work.checkUp());
  }

  interrupt(ending: Ending): void {
    guarded('ending an open stream', () => this.work.interrupt(ending));
  }
}

export function endForShutdown(): void {
  interruptOpenWork(SHUTDOWN);
  host.announce('processEnding', undefined);
}

/** Newest first, so that children end before their parents. */
function interruptOpenWork(ending: Ending): void {
  for (const tracking of open.newestFirst()) tracking.interrupt(ending);
}

function checkUp(): void {
  for (const tracking of open.newestFirst().toReversed()) tracking.checkUp();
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
