// The latest traces, in memory and within bounds.
import { randomUUID } from 'node:crypto';
import type { Changes, Detail, Row } from './api.ts';
import type { Span } from './span.ts';
import { detailOf } from './story/detail.ts';
import { entriesOf, isLlmSpan } from './story/entries.ts';
import { rowOf } from './story/row.ts';

interface Bounds {
  readonly traces: number;
  /** The spans' size as JSON, which is close to the memory that they take. */
  readonly chars: number;
}

interface Trace {
  readonly spans: Map<string, { readonly span: Span; readonly chars: number }>;
  chars: number;
  droppedSpans: number;
  version: number;
  rows?: readonly Row[];
}

const WITH_CALLS: Bounds = { traces: 5000, chars: 128e6 };
/** A call may yet come for these. They have bounds of their own, so that a page's assets push out no stream. */
const WITHOUT_CALLS: Bounds = { traces: 1000, chars: 16e6 };
const MAX_TRACE_SPANS = 2000;
const MAX_TRACE_CHARS = 16e6;

/** Traces by id, the one that changed longest ago first. */
class Shelf {
  readonly traces = new Map<string, Trace>();
  private chars = 0;

  constructor(private readonly bounds: Bounds) {}

  take(traceId: string): Trace | undefined {
    const trace = this.traces.get(traceId);
    this.traces.delete(traceId);
    this.chars -= trace?.chars ?? 0;
    return trace;
  }

  put(traceId: string, trace: Trace): void {
    this.traces.set(traceId, trace);
    this.chars += trace.chars;
    while (this.traces.size > this.bounds.traces || this.chars > this.bounds.chars)
      this.take(this.traces.keys().next().value!);
  }
}

export class TraceStore {
  private readonly withCalls = new Shelf(WITH_CALLS);
  private readonly withoutCalls = new Shelf(WITHOUT_CALLS);
  private readonly runId = randomUUID();
  private version = 0;

  add(spans: readonly Span[]): void {
    for (const span of spans) {
      const { traceId } = span;
      const listed = this.withCalls.take(traceId);
      const trace: Trace = listed ??
        this.withoutCalls.take(traceId) ?? { spans: new Map(), chars: 0, droppedSpans: 0, version: 0 };
      addSpan(trace, span);
      trace.version = ++this.version;
      trace.rows = undefined;
      (listed || isLlmSpan(span) ? this.withCalls : this.withoutCalls).put(traceId, trace);
    }
  }

  changesSince(cursor: string | null): Changes {
    const [runId, version] = cursor?.split(':') ?? [];
    const since = (runId === this.runId && Number(version)) || 0;
    const all = [...this.withCalls.traces];
    const traces = all
      .filter(([, trace]) => trace.version > since)
      .map(([traceId, trace]) => ({
        traceId,
        version: trace.version,
        rows: (trace.rows ??= entriesOf(spansOf(trace)).map(rowOf)),
      }));
    return {
      cursor: `${this.runId}:${this.version}`,
      isWhole: since === 0,
      traces,
      oldestVersion: all[0]?.[1].version ?? 0,
      tracesWithoutCalls: this.withoutCalls.traces.size,
    };
  }

  /** By any of an entry's spans, since a call is listed alone until its request has ended. */
  detail(traceId: string, spanId: string): Detail | undefined {
    const trace = this.withCalls.traces.get(traceId);
    if (!trace) return undefined;
    const spans = spansOf(trace);
    const entry = entriesOf(spans).find(({ members }) => members.some(({ id }) => id === spanId));
    return entry && detailOf(entry, spans, trace.droppedSpans);
  }
}

/** A span that is sent again replaces itself. */
function addSpan(trace: Trace, span: Span): void {
  const chars = JSON.stringify(span).length;
  trace.chars += chars - (trace.spans.get(span.id)?.chars ?? 0);
  trace.spans.set(span.id, { span, chars });
  for (const [id, oldest] of trace.spans) {
    if (trace.spans.size <= MAX_TRACE_SPANS && trace.chars <= MAX_TRACE_CHARS) return;
    trace.spans.delete(id);
    trace.chars -= oldest.chars;
    trace.droppedSpans++;
  }
}

function spansOf(trace: Trace): Span[] {
  return Array.from(trace.spans.values(), ({ span }) => span);
}
