// Ties the app's promises and streams to the lifecycle. Every patch goes through these.
import type { Context } from '@opentelemetry/api';
import { tap, type Watcher } from '../stream/tap.ts';
import { now } from '../support/clock.ts';
import { guarded } from '../support/log.ts';
import { runIn } from '../support/otel.ts';
import { abandonWith } from './open-work.ts';
import type { Operation } from './operation.ts';

interface Failable {
  failed(error: unknown, at: number): void;
}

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
export function watchResult<T>(
  subject: Failable,
  promise: Promise<T>,
  onValue: (value: T, at: number) => void,
): Promise<T> {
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

/** Taps a stream whose operation starts at its first pull. One that is never pulled emits nothing. */
export function tapLazily<I extends AsyncIterator<unknown>>(iterator: I, start: (at: number) => Operation): I {
  return tap(iterator, new LazyOperation(iterator, start));
}

class LazyOperation implements Watcher {
  sourceContext: Context | undefined = undefined;
  private operation: Operation | undefined = undefined;
  private start: ((at: number) => Operation) | undefined;
  private readonly handle: object;

  constructor(handle: object, start: (at: number) => Operation) {
    this.handle = handle;
    this.start = start;
  }

  pulled(at: number): void {
    const { start } = this;
    this.start = this.sourceContext = undefined;
    if (start) {
      this.operation = start(at);
      this.operation.nestInReader();
      this.sourceContext = this.operation.context;
      abandonWith(this.handle, this.operation);
    }
    this.operation?.pulled(at);
  }

  received(chunk: unknown, at: number): void {
    this.operation?.received(chunk, at);
  }

  drained(at: number): void {
    this.operation?.drained(at);
  }

  failed(error: unknown, at: number): void {
    this.operation?.failed(error, at);
  }

  closed(at: number, thrown?: unknown): void {
    this.start = undefined;
    this.operation?.closed(at, thrown);
  }
}
