import { roundToMicrosecond } from '../support/clock.ts';
import { Series } from './series.ts';

export const BEAT_INTERVAL_MS = 10;
/** A beat this much overdue means that sockets went unread for 50 ms. Shorter turns of the event loop are ordinary. */
const LONG_OVERDUE_MS = 40;
export const MAX_RECENT_BLOCKS = 1000;

/** A stretch in which one beat after another came late. */
interface Block {
  readonly from: number;
  readonly until: number;
}

/**
 * The time in which the process was too busy to read, from how late a regular timer beats.
 * Node's own idle time cannot serve: it counts a paused process as idle, and short turns as busy.
 */
export class LoopMeter {
  private dueAt = Infinity;
  private delayMs = 0;
  private lateByMs = 0;
  private readonly recentBlocks: Block[] = [];

  beat(at: number): void {
    const overdueMs = this.overdueAt(at);
    if (overdueMs > 0) this.addBlock(this.recentBlocks, at);
    if (this.recentBlocks.length > MAX_RECENT_BLOCKS) this.recentBlocks.shift();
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

  /** The start and length of each block within these times, one that is still under way included. */
  blocksBetween(start: number, end: number): Series | undefined {
    const isUnderWay = this.overdueAt(end) > 0;
    if (!isUnderWay && (this.recentBlocks.at(-1)?.until ?? start) <= start) return undefined;
    const blocks = [...this.recentBlocks];
    if (isUnderWay) this.addBlock(blocks, end);
    const series = new Series();
    for (const block of blocks) {
      const from = Math.max(block.from, start);
      const lengthMs = roundToMicrosecond(Math.min(block.until, end) - from);
      if (lengthMs > 0) series.add(from, lengthMs);
    }
    return series;
  }

  /** Adds the present delay, as part of the last block if the beat before was late too. */
  private addBlock(blocks: Block[], until: number): void {
    const continued = this.lateByMs > 0 ? blocks.pop() : undefined;
    blocks.push({ from: continued?.from ?? this.dueAt, until });
  }

  private overdueAt(at: number): number {
    return at - this.dueAt >= LONG_OVERDUE_MS ? at - this.dueAt : 0;
  }
}
