/** Output that comes this soon after the first came with it. */
const SAME_BURST_MS = 2;
/** Over less time or fewer chunks, jitter alone could move a rate by a tenth. */
const MIN_SPAN_MS = 20;
const MIN_LATER_CHUNKS = 3;
const TOLERATED_SHARE = 0.1;
/** Tokens that no chunk shows: those that end an answer, and the opening of a tool call, which servers hold back. */
const UNSTREAMED_TOKENS = { text: 2, tool: 20 };
/** The tokens of the first burst are only estimated, so it must be a small part. */
const MIN_LATER_SHARE = 0.7;
/** Text with fewer characters a token than this is a summary of the reasoning that was counted. */
const MIN_CHARS_PER_SHOWN_TOKEN = 3;

/** A stretch of output. What its first burst holds was made before its clock started. */
class Stretch {
  chunks = 0;
  chars = 0;
  private firstAt = NaN;
  private startAt = NaN;
  private lastAt = NaN;
  private laterChunks = 0;
  private laterChars = 0;

  add(at: number, chars: number): void {
    if (this.chunks++ === 0) this.firstAt = at;
    this.chars += chars;
    this.lastAt = at;
    if (at - this.firstAt < SAME_BURST_MS) return void (this.startAt = at);
    this.laterChunks++;
    this.laterChars += chars;
  }

  /** Up to `unstreamed` of the tokens may not be spread over the characters. */
  rate(tokens: number, unstreamed: number): number | undefined {
    const { chunks, laterChunks } = this;
    const spanMs = this.lastAt - this.startAt;
    if (spanMs < MIN_SPAN_MS || laterChunks < MIN_LATER_CHUNKS) return undefined;
    const isTokenByToken = tokens >= chunks && tokens - chunks <= laterChunks * TOLERATED_SHARE;
    if (isTokenByToken) return (laterChunks * 1000) / spanMs;
    const laterShare = this.laterChars / this.chars;
    const laterTokens = tokens * laterShare;
    const isSound = laterShare >= MIN_LATER_SHARE && unstreamed <= laterTokens * TOLERATED_SHARE;
    return isSound ? (laterTokens * 1000) / spanMs : undefined;
  }
}

/** The provider's tokens a second, by when its output arrived. It gives none that could be off by a tenth. */
export class PaceMeter {
  private readonly all = new Stretch();
  /** Present once reasoning has been seen. */
  private answer?: Stretch;
  private hasToolCall = false;

  output(at: number, chars: number, kind: 'reasoning' | 'tool' | 'text'): void {
    if (kind === 'reasoning') this.answer = new Stretch();
    else this.answer?.add(at, chars);
    this.hasToolCall ||= kind === 'tool';
    this.all.add(at, chars);
  }

  /** Reasoning is often hidden or summarised, so where its count is known, only the answer is timed. */
  rate(outputTokens: number, reasoningTokens: number = 0, hasSealedReasoning: boolean = false): number | undefined {
    const { all, answer } = this;
    const tokens = outputTokens - reasoningTokens;
    const unstreamed = UNSTREAMED_TOKENS[this.hasToolCall ? 'tool' : 'text'];
    if (!answer) return all.rate(tokens, hasSealedReasoning && reasoningTokens === 0 ? Infinity : unstreamed);
    const ofAnswer = reasoningTokens > 0 ? answer.rate(tokens, unstreamed) : undefined;
    const isShownWhole = all.chars >= outputTokens * MIN_CHARS_PER_SHOWN_TOKEN;
    return ofAnswer ?? all.rate(outputTokens, isShownWhole ? unstreamed : Infinity);
  }
}
