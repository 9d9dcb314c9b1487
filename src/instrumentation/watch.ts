// Ties the app's promises and streams to the core.
import type { Context } from '@opentelemetry/api';
import type { Attempt } from '../core/attempt.ts';
import type { Operation } from '../core/operation.ts';
import type { Watcher } from '../core/response.ts';
import { now } from '../support/clock.ts';
import { guarded } from '../support/log.ts';
import { runIn } from '../support/otel.ts';

interface Failable {
  failed(error: unknown, at: number): void;
}

type OnValue<T> = (value: T, at: number) => void;

export function reportError(subject: Failable, error: unknown): void {
  guarded('reading an error', () => subject.failed(error, now()));
}

/** Runs the library's own code in our context. What it throws ends the subject, and is thrown on. */
export function runWatched<T>(subject: Failable, context: Context, work: () => T): T {
  try {
    return runIn(context, work);
  } catch (error) {
    reportError(subject, error);
    throw error;
  }
}

/** The promise that the app gets in place of `promise`: the same outcome, so an unhandled rejection stays unhandled. */
export function watchResult<T>(subject: Failable, promise: Promise<T>, onValue: OnValue<T>): Promise<T> {
  return promise.then(
    (value) => {
      guarded('reading a response', () => onValue(value, now()));
      return value;
    },
    (error: unknown) => {
      reportError(subject, error);
      throw error;
    },
  );
}

/** Watches a stream whose operation starts at its first pull. One that is never pulled emits nothing. */
export class LazyOperation implements Watcher {
  sourceContext?: Context;
  private operation?: Operation;
  /** Present if this stream is also the attempt's own source, with no library in between. */
  private attempt?: Attempt;

  constructor(private start: ((at: number) => Operation) | undefined) {}

  pulled(at: number): void {
    const { start } = this;
    this.start = undefined;
    if (start) {
      this.operation = start(at);
      this.operation.nestInReader();
      this.attempt = this.operation.attempt;
      // Only the tap holds this watcher, so they are collected together.
      this.operation.abandonWith(this);
    }
    this.sourceContext = this.attempt?.sourceContext ?? (start && this.operation?.context);
    this.attempt?.pulled(at);
    this.operation?.pulled(at);
  }

  received(chunk: unknown, at: number): void {
    this.attempt?.received(chunk, at);
    this.operation?.received(chunk, at);
  }

  drained(at: number): void {
    this.attempt?.drained(at);
    this.operation?.drained(at);
  }

  failed(error: unknown, at: number): void {
    this.attempt?.failed(error, at);
    this.operation?.failed(error, at);
  }

  closed(at: number, thrown?: unknown): void {
    this.start = undefined;
    this.operation?.closed(at, thrown);
  }
}
