import { createContextKey, type Context, type Span } from '@opentelemetry/api';
import { epochOffsetMs, now } from '../support/clock.ts';
import { activeContext } from '../support/otel.ts';
import type { Ending } from './ending.ts';
import { announce } from './host.ts';
import { trackEnded, trackOpen, type OpenWork } from './open-work.ts';

export type Metadata = Readonly<Record<string, unknown>>;

/** The value is replaced, never changed, so holding it is a snapshot. */
export interface MetadataCell {
  current: Metadata;
}

export interface Invocation {
  readonly id: string;
  readonly name: string | undefined;
  readonly correlationId: string | undefined;
  readonly userId: string | undefined;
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
}

const SCOPE_KEY = createContextKey('streamscope.scope');

export function scopeIn(context: Context): Scope | undefined {
  return context.getValue(SCOPE_KEY) as Scope | undefined;
}

export function withScope(context: Context, scope: Scope): Context {
  return context.setValue(SCOPE_KEY, scope);
}

export function originIn(context: Context = activeContext()): Origin {
  const scope = scopeIn(context);
  return { context, scope, metadata: scope?.metadata.current };
}

export type ScopeSubject =
  | { readonly kind: 'invocation' | 'node' }
  | { readonly kind: 'tool'; readonly name: string | undefined; readonly callId: string | undefined };

/** One run of the app's own code: an invocation, a node or a tool. Only a tool can run outside any scope. */
export class ScopeRun implements OpenWork {
  readonly subject: ScopeSubject;
  readonly scope: Scope | undefined;
  readonly startedAt = now();
  readonly epochOffsetMs = epochOffsetMs();
  /** What the scope's body runs in. The span listener adds its span. */
  context: Context;
  span: Span | undefined;
  ending: Ending | undefined;
  /** What the body threw, for in-process observers. */
  error: unknown;
  endedAt = NaN;

  constructor(subject: ScopeSubject, context: Context) {
    this.subject = subject;
    this.scope = scopeIn(context);
    this.context = context;
    trackOpen(this);
    announce('scopeStarted', this);
  }

  end(ending: Ending, error?: unknown): void {
    if (this.ending) return;
    this.ending = ending;
    this.error = error;
    this.endedAt = now();
    trackEnded(this);
    announce('scopeEnded', this);
  }

  interrupt(ending: Ending): void {
    this.end(ending);
  }
}
