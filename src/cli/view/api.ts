// What the server gives the page. Times count from the entry's start, but for `startedAt`.
import type { Termination } from '../../core/ending.ts';
import type { Bottleneck } from '../../meter/bottleneck.ts';
import type { Attributes, SpanEvent } from './span.ts';

/** The page of the entry that holds a span. Under `/api`, its `Detail`. */
export const ENTRY_PATH = /^\/traces\/([\da-f]{32})\/([\da-f]{16})$/;

/** A stream's bottleneck, or one that only the whole request shows. */
export type Blame = Bottleneck | 'buffered' | 'tools' | 'app';

export interface CallSummary {
  readonly model: string;
  readonly ttftMs: number | undefined;
  readonly costUsd: number | undefined;
  /** True if it must have cost something, and that is not known. */
  readonly isUnpriced: boolean;
}

/** A request that made LLM calls, or a call under no request. */
export interface Row {
  readonly path: string;
  readonly startedAt: number;
  readonly title: string;
  readonly task: string | undefined;
  readonly model: string | undefined;
  readonly calls: readonly CallSummary[];
  readonly ttftMs: number | undefined;
  readonly durationMs: number | undefined;
  readonly inputTokens: number | undefined;
  readonly outputTokens: number | undefined;
  readonly ending: string;
  readonly termination: Termination | 'hanging';
  readonly blame: Blame | undefined;
  readonly cause: string;
  readonly advice: string;
  /** The columns of the small plot. Empty without chunk events. */
  readonly gapsMs: readonly number[];
  readonly gapP99Ms: number | undefined;
}

export interface TraceRows {
  readonly traceId: string;
  readonly version: number;
  readonly rows: readonly Row[];
}

export interface Changes {
  /** Asks for what comes after these. */
  readonly cursor: string;
  /** True if these are all that there are, as after the viewer was started again. */
  readonly isWhole: boolean;
  readonly traces: readonly TraceRows[];
  /** Traces of an earlier version have been let go. */
  readonly oldestVersion: number;
  readonly tracesWithoutCalls: number;
}

export const LANES = ['arrived', 'read', 'written'] as const;
export type Lane = (typeof LANES)[number];

/** A chunk's time in each lane that saw it. `written` is the first write that can have carried its text. */
export interface Chunk extends Readonly<Record<Lane, number | undefined>> {
  readonly index: number;
  readonly chars: number;
  readonly text: string | undefined;
}

export interface Stretch {
  readonly from: number;
  readonly to: number;
}

export type BandKind = 'connect' | 'retry' | 'fallback' | 'tool' | 'stall' | 'blocked' | 'held' | 'left';

export interface Band extends Stretch {
  readonly kind: BandKind;
  readonly label: string;
}

/** What the spans say of a lane: a wait, or the time in which chunks flowed, where the chunks are not known. */
export interface Bar extends Stretch {
  readonly lane: Lane;
  readonly isWait: boolean;
  readonly label: string;
}

export interface Timeline {
  readonly durationMs: number;
  readonly chunks: readonly Chunk[];
  /** Every known moment of each lane, in order. */
  readonly ticks: Readonly<Record<Lane, readonly number[]>>;
  /** Why a lane is empty. */
  readonly blanks: Readonly<Partial<Record<Lane, string>>>;
  readonly bars: readonly Bar[];
  readonly bands: readonly Band[];
  /** Where a call ended badly. */
  readonly failures: readonly { readonly at: number; readonly label: string }[];
}

export interface SpanLine extends Stretch {
  readonly id: string;
  readonly name: string;
  readonly service: string | undefined;
  readonly depth: number;
  readonly hasFailed: boolean;
  readonly attributes: Attributes;
  readonly events: readonly SpanEvent[];
}

export interface Detail {
  readonly row: Row;
  readonly userTtftMs: number | undefined;
  readonly timeline: Timeline;
  /** In the order of the tree. */
  readonly spans: readonly SpanLine[];
  readonly lacksChunkEvents: boolean;
  readonly droppedChunks: number;
  readonly droppedSpans: number;
}
