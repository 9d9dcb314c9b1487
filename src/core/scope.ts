import { createContextKey, type Context } from '@opentelemetry/api';
import { epochOffsetMs } from '../support/clock.ts';
import { activeContext } from '../support/otel.ts';

export type Metadata = Readonly<Record<string, unknown>>;

/** The value is replaced, never changed, so holding it is a snapshot. */
export interface MetadataCell {
  current: Metadata;
}

export interface Invocation {
  readonly id: string;
  readonly correlationId: string | undefined;
  readonly userId: string | undefined;
  readonly taskType: string | undefined;
  readonly labels: readonly (readonly [string, string])[];
}

/** A place in the app's own control flow. */
export interface Scope {
  readonly invocation: Invocation;
  /** The invocation's, or else that of the graph thread that runs here. */
  readonly sessionId: string | undefined;
  /** Node names from the outermost to the current one. Empty outside any node. */
  readonly namespace: readonly string[];
  readonly attemptIndex: number;
  readonly fanOutIndex: number | undefined;
  readonly branchName: string | undefined;
  /** Concurrent branches each have their own cell. */
  readonly metadata: MetadataCell;
}

/** Where a call was made. A stream keeps this wherever it is read. */
export interface Origin {
  readonly context: Context;
  readonly scope: Scope | undefined;
  readonly metadata: Metadata | undefined;
  readonly epochOffsetMs: number;
}

const SCOPE_KEY = createContextKey('streamscope.scope');
const OBSERVED_METADATA_KEY = createContextKey('streamscope.observed-metadata');

export function scopeIn(context: Context): Scope | undefined {
  return context.getValue(SCOPE_KEY) as Scope | undefined;
}

export function withScope(context: Context, scope: Scope): Context {
  return context.setValue(SCOPE_KEY, scope);
}

/** An observer runs outside every scope, and still sees the live metadata of the place that its event came from. */
export function withObservedMetadata(context: Context, metadata: MetadataCell): Context {
  return context.setValue(OBSERVED_METADATA_KEY, metadata);
}

export function metadataIn(context: Context): MetadataCell | undefined {
  return scopeIn(context)?.metadata ?? (context.getValue(OBSERVED_METADATA_KEY) as MetadataCell | undefined);
}

export function originIn(context: Context = activeContext()): Origin {
  const scope = scopeIn(context);
  return { context, scope, metadata: scope?.metadata.current, epochOffsetMs: epochOffsetMs() };
}
