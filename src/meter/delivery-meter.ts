import { between } from '../support/clock.ts';

/** Text that piles up for less than this is not being held. */
const MIN_HELD_MS = 100;
/** Text is held back if it waits for this share of the time that all the text took, or for `ALWAYS_HELD_MS`. */
const HELD_SHARE_OF_STREAM = 0.25;
const ALWAYS_HELD_MS = 2000;
/** A write with fewer bytes than this for each character that had piled up did not carry them. */
const MIN_BYTES_PER_CHAR = { plain: 0.5, compressed: 0.01, doubtful: 0.2 };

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
  private isLumpDoubtful = false;

  /** True if most of its text had a write soon after it. A timer's progress events come too seldom for that. */
  get isPrompt(): boolean {
    return this.held.reduce((sum, { chars }) => sum + chars, 0) < this.chars / 2;
  }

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
    const kind = this.isLumpDoubtful ? 'doubtful' : isCompressed ? 'compressed' : 'plain';
    const isCarried = this.lumpBytes >= chars * MIN_BYTES_PER_CHAR[kind];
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

  /** Another call has begun, so what is unwritten was for that call, unless a compressor may have it. */
  passOver(isCompressorHolding: boolean): void {
    if (isCompressorHolding) this.isLumpDoubtful = true;
    else this.dropLump();
  }

  private dropLump(): void {
    this.lumpChars = this.lumpBytes = 0;
    this.lumpWritten = undefined;
  }
}

/** The accounts of one request's calls. An event costs time only for the accounts that it changes. */
export class TextLedger {
  readonly accounts: TextAccount[] = [];
  private readonly byCall = new WeakMap<object, TextAccount>();
  private readonly unwritten = new Set<TextAccount>();
  private readonly unsettled: TextAccount[] = [];
  private readonly ended: TextAccount[] = [];

  /** The account that `call`'s new text goes into. */
  accountFor(call: object): TextAccount {
    let account = this.byCall.get(call);
    if (!account) {
      this.byCall.set(call, (account = new TextAccount()));
      this.accounts.push(account);
    }
    this.unwritten.add(account);
    return account;
  }

  wrote(bytes: number, moment: Moment): void {
    for (const account of this.unwritten) this.unsettled.push(account);
    this.unwritten.clear();
    for (const account of this.unsettled) account.wrote(bytes, moment);
  }

  settle(isCompressed: boolean): void {
    while (this.unsettled.length > 0) this.unsettled.pop()!.settle(isCompressed);
  }

  callEnded(call: object): void {
    const account = this.byCall.get(call);
    if (account) this.ended.push(account);
  }

  callBegan(isCompressorHolding: boolean): void {
    for (const account of this.ended.splice(0)) account.passOver(isCompressorHolding);
  }
}

/**
 * The answer is the text that went out as it came, or else piece by piece, or else the largest that went out at all.
 * Any other call was a helper, whose text the user was not owed.
 */
export function deliveryFigures(accounts: readonly TextAccount[], startedAt: number): DeliveryFigures {
  const piecewise = accounts.filter(({ lumpCount }) => lumpCount > 1);
  const largest = accounts.filter(({ lumpCount }) => lumpCount > 0).toSorted((a, b) => b.chars - a.chars);
  const prompt = piecewise.filter(({ isPrompt }) => isPrompt);
  const answers = [prompt, piecewise].find(({ length }) => length > 0) ?? largest.slice(0, 1);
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
