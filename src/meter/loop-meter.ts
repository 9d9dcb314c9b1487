import { roundToMicrosecond } from '../support/clock.ts';
import { Series } from './series.ts';

export const BEAT_INTERVAL_MS = 10;
/**
 * Waking an idle process for a beat costs as much as measuring some thirty chunks, so there beats are rarer.
 * Rarer still, and two ordinary turns would fit between two beats and pass for one long turn.
 */
export const QUIET_BEAT_INTERVAL_MS = 20;
/** Shorter turns of the event loop are ordinary. */
const LONG_TURN_MS = 50;
export const MAX_RECENT_BLOCKS = 1000;

/** A stretch in which one beat after another came late. */
interface Block {
  readonly from: number;
  readonly until: number;
}

/**
 * The time in which the process was too busy to read, from how late a regular timer beats.
 * Node's own idle time cannot serve alone: it counts a paused process as idle, and short turns as busy.
 */
export class LoopMeter {
  /** When the next beat should come, after the last. */
  intervalMs = BEAT_INTERVAL_MS;
  private beatAt = Infinity;
  private idleAtBeatMs = 0;
  private delayMs = 0;
  private lateByMs = 0;
  private readonly recentBlocks: Block[] = [];

  /** `readIdleMs` gives all the time that the event loop has slept so far. */
  constructor(private readonly readIdleMs: () => number) {}

  beat(at: number): void {
    const overdueMs = this.overdueAt(at);
    if (overdueMs > 0) this.addBlock(this.recentBlocks, at);
    if (this.recentBlocks.length > MAX_RECENT_BLOCKS) this.recentBlocks.shift();
    this.delayMs += overdueMs;
    this.lateByMs = overdueMs > 0 ? this.lateByMs + overdueMs : 0;
    const idleMs = this.readIdleMs();
    const isQuiet = overdueMs === 0 && at > this.beatAt && idleMs - this.idleAtBeatMs > (at - this.beatAt) / 2;
    this.intervalMs = isQuiet ? QUIET_BEAT_INTERVAL_MS : BEAT_INTERVAL_MS;
    this.idleAtBeatMs = idleMs;
    this.beatAt = at;
  }

  /** No beat is due until the next one. */
  rest(): void {
    this.beatAt = Infinity;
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
    blocks.push({ from: continued?.from ?? until - this.overdueAt(until), until });
  }

  /** The sleep that a rarer beat allows for is taken off, so that a block counts the same at either interval. */
  private overdueAt(at: number): number {
    if (at - this.beatAt < LONG_TURN_MS) return 0;
    const sleptMs = Math.min(this.intervalMs - BEAT_INTERVAL_MS, this.readIdleMs() - this.idleAtBeatMs);
    const unreadMs = at - this.beatAt - sleptMs;
    return unreadMs < LONG_TURN_MS ? 0 : unreadMs - BEAT_INTERVAL_MS;
  }
}
