import { TraceFlags } from '@opentelemetry/api';
import type { ISerializer } from '@opentelemetry/otlp-transformer';
import type { ReadableSpan, SpanProcessor } from '@opentelemetry/sdk-trace';
import { clearTimeout, setTimeout } from 'node:timers';
import { STALL_SPAN } from '../../semconv/names.ts';
import { guarded } from '../../support/log.ts';
import type { Parcel } from './sender-protocol.ts';

export interface Batching {
  readonly maxSpans: number;
  readonly delayMs: number;
}

/** Under the 4 MiB that gRPC servers and many proxies accept. A single span may still be larger. */
const MAX_BATCH_BYTES = 3.5 * 1024 * 1024;
const MAX_BATCH_EVENTS = 10_000;

/** Like the SDK's batch processor, but it drops nothing in a burst, and it can be emptied synchronously at exit. */
export class SpanQueue implements SpanProcessor {
  private spans: ReadableSpan[] = [];
  private eventCount = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly serializer: ISerializer<ReadableSpan[], unknown>,
    private readonly batching: Batching,
    private readonly post: (parcel: Parcel) => void,
  ) {}

  onStart(): void {}

  onEnd(span: ReadableSpan): void {
    if (!(span.spanContext().traceFlags & TraceFlags.SAMPLED)) return;
    this.eventCount += span.events.length;
    if (this.spans.push(span) >= this.batching.maxSpans || this.eventCount >= MAX_BATCH_EVENTS) this.empty();
    // A stall is news while it lasts. Those that one check-up finds go together.
    else if (span.name === STALL_SPAN) queueMicrotask(() => this.empty());
    else this.timer ??= setTimeout(() => this.empty(), this.batching.delayMs).unref();
  }

  empty(): void {
    const { spans } = this;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.spans = [];
    this.eventCount = 0;
    if (spans.length > 0) guarded('serializing spans', () => this.postInParts(spans));
  }

  async forceFlush(): Promise<void> {
    this.empty();
  }

  async shutdown(): Promise<void> {
    this.empty();
  }

  private postInParts(spans: ReadableSpan[]): void {
    const body = this.serializer.serializeRequest(spans)!;
    if (body.length <= MAX_BATCH_BYTES || spans.length === 1)
      return this.post({ signal: 'traces', body, spanCount: spans.length });
    const partSize = Math.ceil(spans.length / (Math.ceil(body.length / MAX_BATCH_BYTES) + 1));
    for (let first = 0; first < spans.length; first += partSize) this.postInParts(spans.slice(first, first + partSize));
  }
}
