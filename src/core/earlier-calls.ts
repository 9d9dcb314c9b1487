// An app may make a request, and only then hand its stream to `observeStream`. No context links the two, so the
// stream is recognised by what it holds.
import { trace, type Context } from '@opentelemetry/api';
import { now } from '../support/clock.ts';
import { outsideApp } from '../support/timers.ts';
import type { Reading } from '../wire/reading.ts';
import type { Call } from './call.ts';

const MAX_REMEMBERED = 1024;
const REMEMBERED_MS = 5000;
/** A call that ended longer ago than this before the stream was handed over needs its content or its exact model as proof. */
const FRESH_MS = 1000;

/** Direct streams that only the socket has seen, oldest first. */
const remembered = new Set<Call>();
let timer: NodeJS.Timeout | undefined;

export function rememberStream(call: Call): void {
  remembered.add(call);
  if (remembered.size > MAX_REMEMBERED) remembered.delete(remembered.values().next().value!);
  timer ??= outsideApp(() => setTimeout(forgetEnded, REMEMBERED_MS).unref());
}

function forgetEnded(): void {
  for (const call of remembered) if (now() - call.endedAt > REMEMBERED_MS) remembered.delete(call);
  if (remembered.size > 0) timer?.refresh();
  else timer = undefined;
}

/** The calls that a stream which is handed over now could be. */
export class EarlierCalls {
  private readonly handedOverAt = now();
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
    const hasSameText = ({ response: { firstText } }: Call): boolean =>
      text !== '' && firstText !== '' && (text.includes(firstText) || firstText.includes(text));
    const isLikely = ({ endedAt, request }: Call): boolean =>
      !(endedAt < this.handedOverAt - FRESH_MS) &&
      (text === '' ? this.mayName(request.model) : request.model === this.model);
    // Chunks that show no text, such as a response's bytes, can neither prove nor disprove it.
    const isNamed = ({ request }: Call): boolean =>
      text === '' && this.model !== undefined && request.model === this.model;
    return (
      calls.findLast(hasSameId) ?? calls.findLast(hasSameText) ?? calls.findLast(isNamed) ?? calls.findLast(isLikely)
    );
  }

  /** An app may name its model more loosely than the request does, or not at all. */
  private mayName(requested: string = ''): boolean {
    const { model = '' } = this;
    return requested.includes(model) || model.includes(requested);
  }

  private inTrace(): Call[] {
    const isInTrace = (call: Call): boolean => trace.getSpanContext(call.origin.context)?.traceId === this.traceId;
    return [...remembered].filter((call) => !call.summedIn && isInTrace(call));
  }
}
