import { trace, type Context, type Span } from '@opentelemetry/api';
import type { Settings } from '../config/settings.ts';
import type { Series } from '../meter/series.ts';
import { guarded } from '../support/log.ts';
import { servedIn } from './context.ts';
import type { Ending } from './ending.ts';
import { loop } from './heartbeat.ts';
import { Tracking } from './open-work.ts';
import type { Origin } from './scope.ts';
import type { ServedRequest } from './served-request.ts';

/** What calls, operations and scope runs share: a place, a span, and exactly one ending. */
export abstract class Work {
  /** As they were when the work began. */
  readonly settings: Settings;
  startedAt: number;
  /** What the work under this one runs in. */
  context: Context;
  span?: Span;
  /** The request to the app's server that a call or an operation was made under. */
  served?: ServedRequest;
  ending?: Ending;
  endedAt = NaN;
  protected readonly tracking = new Tracking(this);

  constructor(
    readonly origin: Origin,
    settings: Settings,
    at: number,
  ) {
    this.settings = settings;
    this.startedAt = at;
    this.context = origin.context;
  }

  /** Whether its figures depend on knowing how busy the process is. */
  get needsHeartbeat(): boolean {
    return true;
  }

  /** Of work that has ended: when the process was too busy to read, and for how many milliseconds. */
  get blocks(): Series | undefined {
    return loop.blocksBetween(this.startedAt, this.endedAt);
  }

  /** Ends the work from outside. What its own evidence shows comes before the given ending. */
  abstract interrupt(ending: Ending, at?: number): void;

  /** The work is abandoned once the app lets go of `handle`, which replaces any earlier one. */
  abandonWith(handle: object | undefined): void {
    this.tracking.abandonWith(handle);
  }

  /** Is called about once a second while the work is open. */
  checkUp(): void {}

  protected joinRequest(isStream: boolean): void {
    this.served = servedIn(this.origin.context);
    this.served?.workBegan(this, isStream);
  }

  protected startSpan(start: () => Span): void {
    this.span = guarded('starting a span', start);
    if (this.span) this.context = trace.setSpan(this.context, this.span);
  }

  protected close(ending: Ending, at: number): asserts this is { ending: Ending } {
    this.ending = ending;
    this.endedAt = at;
    this.tracking.ended();
    this.served?.workEnded(this);
  }
}
