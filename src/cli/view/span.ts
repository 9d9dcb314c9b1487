// A span as the viewer keeps it. Times named `…At` are milliseconds since 1970; the others count from the span's start.
export type Scalar = string | number | boolean;
export type Value = Scalar | readonly Scalar[];
export type Attributes = Readonly<Record<string, Value | undefined>>;

interface HasAttributes {
  readonly attributes: Attributes;
}

export interface SpanEvent extends HasAttributes {
  readonly name: string;
  readonly offsetMs: number;
}

export interface ChunkEvent {
  readonly pulledMs: number;
  readonly arrivedMs: number | undefined;
  readonly chars: number;
  readonly text: string | undefined;
}

export interface Span extends HasAttributes {
  readonly traceId: string;
  readonly id: string;
  readonly parentId: string;
  readonly name: string;
  readonly kind: string | undefined;
  readonly service: string | undefined;
  readonly startedAt: number;
  readonly endedAt: number;
  readonly hasFailed: boolean;
  /** All but the chunk events. */
  readonly events: readonly SpanEvent[];
  readonly chunks: readonly ChunkEvent[];
  /** True if it stands in for a call of which only a stall has been reported. */
  readonly isHanging?: boolean;
}

export function numberIn(holder: HasAttributes | undefined, name: string): number | undefined {
  const value = holder?.attributes[name];
  return typeof value === 'number' ? value : undefined;
}

export function textIn(holder: HasAttributes | undefined, name: string): string | undefined {
  const value = holder?.attributes[name];
  return typeof value === 'string' ? value : undefined;
}

export function durationOf({ startedAt, endedAt }: Span): number {
  return endedAt - startedAt;
}
