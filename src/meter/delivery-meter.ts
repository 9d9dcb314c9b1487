import { between } from '../support/clock.ts';

/** Text that piles up for less than this is not being held. */
const MIN_HELD_MS = 100;
/** Text is held back if it waits for this share of the time that all the text took, or for `ALWAYS_HELD_MS`. */
const HELD_SHARE_OF_STREAM = 0.25;
const ALWAYS_HELD_MS = 2000;
/** A write with fewer bytes than this for each character that had piled up did not carry them. */
const MIN_BYTES_PER_CHAR = { plain: 0.5, compressed: 0.01, doubtful: 0.2 };
/** After this many lumps in a row were carried, the app is streaming, and what it left out before was filtered. */
const STREAMING_LUMPS = 3;

/** How surely a call's text was the answer, by how it went out. */
const RANKS = { unwritten: 0, oneLump: 1, pieceByPiece: 2, asItCame: 3 };

/** Milliseconds from the request's start, or of waiting. */
export interface DeliveryFigures {
  readonly firstArrivalMs: number | undefined;
  readonly ttftMs: number | undefined;
  readonly maxDelayMs: number | undefined;
  readonly isMostlyHeld: boolean;
  readonly isOneLump: boolean;
}

/** Text that one write followed. Times with `free` are on a clock that stands still while the process is blocked. */
interface HeldLump {
  readonly chars: number;
  readonly firstFreeAt: number;
  readonly lastFreeAt: number;
  readonly writtenFreeAt: number;
}

/**
 * What became of one call's text. Where a write is too small for the text before it, the app has either filtered that
 * text out or kept it back. The account assumes the first, and a copy of it follows the second.
 */
export class TextAccount {
  firstArrivedAt = NaN;
  firstWrittenAt = NaN;
  maxDelayMs = 0;
  lumpCount = 0;
  chars = 0;
  /** The ledger keeps these two: its linked list of the accounts that have a lump. */
  isChained = false;
  nextChained?: TextAccount;
  private firstFreeAt = NaN;
  private lastFreeAt = NaN;
  private held?: HeldLump[];
  // The lump that is piling up, or that has just been written.
  private lumpChars = 0;
  private lumpArrivedAt = NaN;
  private lumpFirstFreeAt = NaN;
  private lumpLastFreeAt = NaN;
  private lumpWrittenAt = NaN;
  private lumpWrittenFreeAt = NaN;
  private lumpBytes = 0;
  /** True if the lump may have gone to another call, and may as well be in a compressor. */
  private isLumpDoubtful = false;
  private receivedChars = 0;
  private carriedInARow = 0;
  /** The copy, in which a lump goes on piling up until a write is large enough for it. */
  private ifKeptBack?: TextAccount;
  private keepsLumps = false;

  /** The copy if most of the text did leave in the end, and otherwise this account. */
  get likeliest(): TextAccount {
    return this.ifKeptBack && this.ifKeptBack.chars > this.receivedChars / 2 ? this.ifKeptBack : this;
  }

  /** True if most of its text had a write soon after it. A timer's progress events come too seldom for that. */
  get isPrompt(): boolean {
    return (this.held?.reduce((sum, { chars }) => sum + chars, 0) ?? 0) < this.chars / 2;
  }

  get heldChars(): number {
    if (!this.held) return 0;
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
    this.receivedChars += chars;
    this.ifKeptBack?.textCame(chars, arrivedAt, freeAt, isCongested);
  }

  wrote(bytes: number, at: number, freeAt: number): void {
    this.ifKeptBack?.wrote(bytes, at, freeAt);
    if (this.lumpChars === 0) return;
    // Text that was kept back leaves in the large write, not in the progress events just before it.
    if (this.lumpBytes === 0 || (this.keepsLumps && bytes > this.lumpBytes)) {
      this.lumpWrittenAt = at;
      this.lumpWrittenFreeAt = freeAt;
    }
    this.lumpBytes += bytes;
  }

  /** Closes a lump that has been written. It may have left in several writes, so this waits for more text or the end. */
  settle(isCompressed: boolean): void {
    const { lumpWrittenAt: writtenAt, lumpWrittenFreeAt: writtenFreeAt, lumpChars: chars } = this;
    const { lumpFirstFreeAt: firstFreeAt, lumpLastFreeAt: lastFreeAt } = this;
    this.ifKeptBack?.settle(isCompressed);
    if (this.lumpBytes === 0) return;
    const { doubtful, compressed, plain } = MIN_BYTES_PER_CHAR;
    const isCarried = this.lumpBytes >= chars * (this.isLumpDoubtful ? doubtful : isCompressed ? compressed : plain);
    if (!this.keepsLumps) this.updateCopy(isCarried);
    else if (!isCarried) return void (this.lumpBytes = 0);
    if (isCarried || writtenFreeAt - firstFreeAt < MIN_HELD_MS) {
      if (this.lumpCount++ === 0) {
        this.firstArrivedAt = this.lumpArrivedAt;
        this.firstWrittenAt = writtenAt;
        this.firstFreeAt = firstFreeAt;
      }
      this.lastFreeAt = lastFreeAt;
      this.chars += chars;
      this.maxDelayMs = Math.max(this.maxDelayMs, writtenAt - this.lumpArrivedAt);
      if (lastFreeAt - firstFreeAt >= MIN_HELD_MS)
        (this.held ??= []).push({ chars, firstFreeAt, lastFreeAt, writtenFreeAt });
    }
    this.dropLump();
  }

  /** Another call has begun, so what is unwritten was for that call, unless a compressor may have it. */
  passOver(isCompressorHolding: boolean): void {
    this.ifKeptBack?.passOver(isCompressorHolding);
    if (isCompressorHolding) this.isLumpDoubtful = true;
    else this.dropLump();
  }

  private updateCopy(isCarried: boolean): void {
    this.carriedInARow = isCarried ? this.carriedInARow + 1 : 0;
    if (this.carriedInARow === STREAMING_LUMPS) this.ifKeptBack = undefined;
    if (isCarried || this.ifKeptBack) return;
    const copy: TextAccount = Object.assign(new TextAccount(), this);
    copy.held = this.held?.slice();
    copy.keepsLumps = true;
    copy.lumpBytes = 0;
    this.ifKeptBack = copy;
  }

  private dropLump(): void {
    this.lumpChars = this.lumpBytes = 0;
  }
}

/** The accounts of one request's calls. An event costs time only for the accounts that it changes. */
export class TextLedger {
  readonly accounts: TextAccount[] = [];
  private firstChained?: TextAccount;
  private hasUnsettled = false;
  private ended?: TextAccount[];

  openAccount(): TextAccount {
    const account = new TextAccount();
    this.accounts.push(account);
    return account;
  }

  /** The account is about to get text. What was written before must have been settled. */
  awaitWrite(account: TextAccount): void {
    if (account.isChained) return;
    account.isChained = true;
    account.nextChained = this.firstChained;
    this.firstChained = account;
  }

  wrote(bytes: number, at: number, freeAt: number): void {
    this.hasUnsettled = true;
    for (let account = this.firstChained; account; account = account.nextChained) account.wrote(bytes, at, freeAt);
  }

  settle(isCompressed: boolean): void {
    if (!this.hasUnsettled) return;
    this.hasUnsettled = false;
    for (let account = this.firstChained; account; account = account.nextChained) {
      account.settle(isCompressed);
      account.isChained = false;
    }
    this.firstChained = undefined;
  }

  callEnded(account: TextAccount): void {
    (this.ended ??= []).push(account);
  }

  callBegan(isCompressorHolding: boolean): void {
    for (const account of this.ended ?? []) account.passOver(isCompressorHolding);
    this.ended = undefined;
  }
}

/**
 * The answer is the text that went out as it came, or else piece by piece, or else the largest that went out at all.
 * Any other call was a helper, whose text the user was not owed.
 */
export function deliveryFigures(accounts: readonly TextAccount[], startedAt: number): DeliveryFigures {
  let answers: TextAccount[] = [];
  let first: TextAccount | undefined;
  let maxDelayMs = 0;
  let chars = 0;
  let heldChars = 0;
  for (const { likeliest: account } of accounts) {
    const lead = rankOf(account) - (answers[0] ? rankOf(answers[0]) : RANKS.unwritten);
    if (lead > 0 || (lead === 0 && account.lumpCount === 1 && account.chars > answers[0]!.chars)) answers = [account];
    else if (lead === 0 && account.lumpCount > 1) answers.push(account);
  }
  for (const answer of answers) {
    if (!first || answer.firstWrittenAt < first.firstWrittenAt) first = answer;
    maxDelayMs = Math.max(maxDelayMs, answer.maxDelayMs);
    chars += answer.chars;
    heldChars += answer.heldChars;
  }
  return {
    firstArrivalMs: first && between(startedAt, first.firstArrivedAt),
    ttftMs: first && between(startedAt, first.firstWrittenAt),
    maxDelayMs: first && between(0, maxDelayMs),
    isMostlyHeld: heldChars > chars / 2,
    isOneLump: !first || first.lumpCount === 1,
  };
}

function rankOf({ lumpCount, isPrompt }: TextAccount): number {
  if (lumpCount > 1) return isPrompt ? RANKS.asItCame : RANKS.pieceByPiece;
  return lumpCount === 1 ? RANKS.oneLump : RANKS.unwritten;
}
