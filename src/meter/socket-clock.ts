import type { Arrival } from './arrival-meter.ts';
import type { LoopMeter } from './loop-meter.ts';

/** A read that keeps us waiting this long was not part of a backlog. */
const REAL_WAIT_MS = 2;
/** A socket that has just been resumed needs a turn of the event loop to deliver even its backlog. */
const REAL_WAIT_AFTER_PAUSE_MS = 20;

/** Stamps a socket's reads, and knows when we could not hear it: under backpressure, or with the process busy. */
export class SocketClock {
  private pausedAt = NaN;
  private unheardAtPauseMs = 0;
  /** The time paused, less what the loop's delay already accounts for. */
  private pausedMs = 0;
  private backlogMs = 0;
  private listeningSince = 0;
  private realWaitMs = REAL_WAIT_MS;

  constructor(private readonly loop: LoopMeter) {}

  get isPaused(): boolean {
    return !Number.isNaN(this.pausedAt);
  }

  /** True from a pause until the next read. */
  get wasPaused(): boolean {
    return this.isPaused || this.realWaitMs !== REAL_WAIT_MS;
  }

  paused(at: number): void {
    if (this.isPaused) return;
    this.unheardAtPauseMs = this.unheardAt(at);
    this.pausedAt = at;
  }

  resumed(at: number): void {
    if (!this.isPaused) return;
    const ms = at - this.pausedAt;
    this.pausedMs = this.unheardAt(at) - this.loop.delayAt(at);
    if (ms >= REAL_WAIT_MS) this.backlogMs += ms;
    this.pausedAt = NaN;
    this.listeningSince = at;
    this.realWaitMs = REAL_WAIT_AFTER_PAUSE_MS;
  }

  read(at: number): Arrival {
    this.resumed(at);
    if (at - this.listeningSince >= this.realWaitMs) this.backlogMs = 0;
    this.listeningSince = at;
    this.realWaitMs = REAL_WAIT_MS;
    return { at, heardAt: this.heardAt(at), lateByMs: this.backlogMs + this.loop.lateByAt(at) };
  }

  /** A time on a clock that stands still while we cannot hear. */
  heardAt(at: number): number {
    return at - this.unheardAt(at);
  }

  private unheardAt(at: number): number {
    return this.isPaused ? this.unheardAtPauseMs + at - this.pausedAt : this.pausedMs + this.loop.delayAt(at);
  }
}
