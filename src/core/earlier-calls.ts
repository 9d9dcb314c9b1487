// An app may make a request, and only then hand its stream to `observeStream`. No context links the two, so the
// stream is recognised by what it holds.
import { trace, type Context } from '@opentelemetry/api';
import { now } from '../support/clock.ts';
import { outsideApp } from '../support/timers.ts';
import { Reading } from '../wire/reading.ts';
import type { Call } from './call.ts';

const MAX_REMEMBERED = 1024;
const REMEMBERED_MS = 5000;
/** A call that ended longer ago than this before the stream was handed over needs its content or its exact model as proof. */
const FRESH_MS = 1000;

/** A ring of the direct streams that only the socket has seen. The oldest is at `nextSlot`. */
const remembered: (Call | undefined)[] = [];
let nextSlot = 0;
let timer: NodeJS.Timeout | undefined;

export function rememberStream(call: Call): void {
  if (call.summedIn) return;
  remembered[nextSlot] = call;
  nextSlot = (nextSlot + 1) % MAX_REMEMBERED;
  timer ??= outsideApp(() => setTimeout(forgetEnded, REMEMBERED_MS).unref());
}

function forgetEnded(): void {
  const endedBefore = now() - REMEMBERED_MS;
  for (const [slot, call] of remembered.entries()) if (call && call.endedAt < endedBefore) remembered[slot] = undefined;
  if (remembered.some(Boolean)) timer?.refresh();
  else timer = undefined;
}

/** The calls that a stream which is handed over now could be. */
export class EarlierCalls {
  private readonly handedOverAt = now();
  /** The stream's latest chunk, as the app has it. Its watcher keeps this. */
  chunk: unknown;
  private readonly traceId: string | undefined;
  private readonly candidates: Call[];

  constructor(
    context: Context,
    private readonly model: string | undefined,
  ) {
    this.traceId = trace.getSpanContext(context)?.traceId;
    this.candidates = this.inTrace();
  }

  /** The call that a stream is, given the first chunk that has an id or output, or that it has none. */
  find({ id, text }: Pick<Reading, 'id' | 'text'>): Call | undefined {
    const calls = [...this.inTrace(), ...this.candidates].filter(
      (call) => !call.summedIn && (id === undefined || (call.response.reading.id ?? id) === id),
    );
    const hasSameId = ({ response }: Call): boolean => id !== undefined && response.reading.id === id;
    const hasSameText = (call: Call): boolean => overlaps(text, call.response.firstText) && !this.namesOtherModel(call);
    // Many answers begin with the same word, so another name is taken for an alias only if the call was still open.
    const isAliased = ({ endedAt, response }: Call): boolean =>
      !(endedAt < this.handedOverAt) && overlaps(text, response.firstText);
    const isNamed = ({ request }: Call): boolean => this.model !== undefined && request.model === this.model;
    const isLikely = (call: Call): boolean =>
      !(call.endedAt < this.handedOverAt - FRESH_MS) && (text === '' ? this.fitsWithoutText(call) : isNamed(call));
    return (
      calls.findLast(hasSameId) ??
      calls.findLast(hasSameText) ??
      // Chunks that show no text, such as a response's bytes, can neither prove nor disprove it.
      (text === '' ? calls.findLast(isNamed) : undefined) ??
      calls.findLast(isLikely) ??
      calls.findLast(isAliased)
    );
  }

  /** An app may name its model more loosely than the request or the response does. */
  private namesModelOf({ request, response }: Call): boolean {
    return overlaps(this.model, request.model) || overlaps(this.model, response.reading.model);
  }

  private namesOtherModel(call: Call): boolean {
    return this.model !== undefined && call.request.model !== undefined && !this.namesModelOf(call);
  }

  /** Something must link the two: a model or a trace, or else a chunk that the call's response can have given. */
  private fitsWithoutText(call: Call): boolean {
    if (this.namesOtherModel(call)) return false;
    if (this.traceId !== undefined || this.namesModelOf(call) || ArrayBuffer.isView(this.chunk)) return true;
    const { response } = call;
    if (this.chunk === undefined) return call.ending !== undefined && response.charCount === 0;
    const frame = new Reading();
    call.request.wire.read(this.chunk, frame);
    return frame.id === undefined ? frame.isOutput || frame.model !== undefined : frame.id === response.reading.id;
  }

  /** Oldest first. With no trace, these are the calls that have none either. */
  private inTrace(): Call[] {
    return [...remembered.slice(nextSlot), ...remembered.slice(0, nextSlot)].filter(
      (call): call is Call =>
        call !== undefined && !call.summedIn && trace.getSpanContext(call.origin.context)?.traceId === this.traceId,
    );
  }
}

function overlaps(one: string | undefined, other: string | undefined): boolean {
  return !!one && !!other && (one.includes(other) || other.includes(one));
}
