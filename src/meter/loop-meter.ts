export const BEAT_INTERVAL_MS = 10;
/** A beat this much overdue means that sockets went unread for 50 ms. Shorter turns of the event loop are ordinary. */
const LONG_OVERDUE_MS = 40;

/**
 * The time in which the process was too busy to read, from how late a regular timer beats.
 * Node's own idle time cannot serve: it counts a paused process as idle, and short turns as busy.
 */
export class LoopMeter {
  private dueAt = Infinity;
  private delayMs = 0;
  private lateByMs = 0;

  beat(at: number): void {
    const overdueMs = this.overdueAt(at);
    this.delayMs += overdueMs;
    this.lateByMs = overdueMs > 0 ? this.lateByMs + overdueMs : 0;
    this.dueAt = at + BEAT_INTERVAL_MS;
  }

  /** No beat is due until the next one. */
  rest(): void {
    this.dueAt = Infinity;
    this.lateByMs = 0;
  }

  /** All the delay so far, that of a long turn which is still under way included. */
  delayAt(at: number): number {
    return this.delayMs + this.overdueAt(at);
  }

  /** How long something that is read now may have waited for us. 0 once a beat has come on time again. */
  lateByAt(at: number): number {
    return this.lateByMs + this.overdueAt(at);
  }

  private overdueAt(at: number): number {
    return at - this.dueAt >= LONG_OVERDUE_MS ? at - this.dueAt : 0;
  }
}
