import { between } from '../support/clock.ts';

/** Text that piles up for less than this is not being held. */
const MIN_HELD_MS = 100;
/** Text is held back if it waits for this share of the time that all the text took, or for `ALWAYS_HELD_MS`. */
const HELD_SHARE_OF_STREAM = 0.25;
const ALWAYS_HELD_MS = 2000;
/** A write with fewer bytes than this for each character that had piled up did not carry them. */
const MIN_BYTES_PER_CHAR = { plain: 0.5, compressed: 0.01 };

/** Milliseconds from the request's start, or of waiting. */
export interface DeliveryFigures {
  readonly firstArrivalMs: number | undefined;
  readonly ttftMs: number | undefined;
  readonly maxDelayMs: number | undefined;
  readonly isMostlyHeld: boolean;
  readonly isOneLump: boolean;
}

/** A time, and the same on a clock that stands still while the process is blocked. */
export interface Moment {
  readonly at: number;
  readonly freeAt: number;
}

/** Text that one write followed. Times with `free` are on the second clock. */
interface HeldLump {
  readonly chars: number;
  readonly firstFreeAt: number;
  readonly lastFreeAt: number;
  readonly writtenFreeAt: number;
}

/** What became of one call's text. */
export class TextAccount {
  firstArrivedAt = NaN;
  firstWrittenAt = NaN;
  maxDelayMs = 0;
  lumpCount = 0;
  chars = 0;
  private firstFreeAt = NaN;
  private lastFreeAt = NaN;
  private readonly held: HeldLump[] = [];
  // The lump that is piling up, or that has just been written.
  private lumpChars = 0;
  private lumpArrivedAt = NaN;
  private lumpFirstFreeAt = NaN;
  private lumpLastFreeAt = NaN;
  private lumpWritten?: Moment;
  private lumpBytes = 0;

  get heldChars(): number {
    const streamMs = this.lastFreeAt - this.firstFreeAt;
    const limitMs = Math.min(ALWAYS_HELD_MS, Math.max(MIN_HELD_MS, streamMs * HELD_SHARE_OF_STREAM));
    return this.held.reduce((sum, { chars, firstFreeAt, lastFreeAt, writtenFreeAt }) => {
      const share = (writtenFreeAt - limitMs - firstFreeAt) / (lastFreeAt - firstFreeAt);
      return sum + chars * Math.max(0, Math.min(1, share));
    }, 0);
  }

  /** With `isCongested`, the user is not taking what was written, so the wait is not the app's choice. */
  textCame(chars: number, arrivedAt: number, freeAt: number, isCongested: boolean): void {
    if (this.lumpChars === 0) this.lumpArrivedAt = arrivedAt;
    if (this.lumpChars === 0 || isCongested) this.lumpFirstFreeAt = freeAt;
    this.lumpLastFreeAt = freeAt;
    this.lumpChars += chars;
  }

  wrote(bytes: number, moment: Moment): void {
    if (this.lumpChars === 0) return;
    this.lumpWritten ??= moment;
    this.lumpBytes += bytes;
  }

  /** Closes a lump that has been written. It may have left in several writes, so this waits for more text or the end. */
  settle(isCompressed: boolean): void {
    const { lumpWritten: written, lumpChars: chars, lumpFirstFreeAt: firstFreeAt, lumpLastFreeAt: lastFreeAt } = this;
    if (!written) return;
    const isCarried = this.lumpBytes >= chars * MIN_BYTES_PER_CHAR[isCompressed ? 'compressed' : 'plain'];
    if (isCarried || written.freeAt - firstFreeAt < MIN_HELD_MS) {
      if (this.lumpCount++ === 0) {
        this.firstArrivedAt = this.lumpArrivedAt;
        this.firstWrittenAt = written.at;
        this.firstFreeAt = firstFreeAt;
      }
      this.lastFreeAt = lastFreeAt;
      this.chars += chars;
      this.maxDelayMs = Math.max(this.maxDelayMs, written.at - this.lumpArrivedAt);
      if (lastFreeAt - firstFreeAt >= MIN_HELD_MS)
        this.held.push({ chars, firstFreeAt, lastFreeAt, writtenFreeAt: written.freeAt });
    }
    this.dropLump();
  }

  dropLump(): void {
    this.lumpChars = this.lumpBytes = 0;
    this.lumpWritten = undefined;
  }
}

/**
 * The answer is the text that went out piece by piece, or else the largest that went out at all.
 * Any other call was a helper, whose text the user was not owed.
 */
export function deliveryFigures(accounts: readonly TextAccount[], startedAt: number): DeliveryFigures {
  const piecewise = accounts.filter(({ lumpCount }) => lumpCount > 1);
  const largest = accounts.filter(({ lumpCount }) => lumpCount > 0).toSorted((a, b) => b.chars - a.chars);
  const answers = piecewise.length > 0 ? piecewise : largest.slice(0, 1);
  const [first] = answers.toSorted((a, b) => a.firstWrittenAt - b.firstWrittenAt);
  const sum = (part: (account: TextAccount) => number): number => answers.reduce((all, each) => all + part(each), 0);
  return {
    firstArrivalMs: first && between(startedAt, first.firstArrivedAt),
    ttftMs: first && between(startedAt, first.firstWrittenAt),
    maxDelayMs: first && between(0, Math.max(...answers.map(({ maxDelayMs }) => maxDelayMs))),
    isMostlyHeld: sum(({ heldChars }) => heldChars) > sum(({ chars }) => chars) / 2,
    isOneLump: piecewise.length === 0,
  };
}
