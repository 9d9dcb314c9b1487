import type { Context } from '@opentelemetry/api';
import type { Watcher } from '../core/response.ts';
import { now } from '../support/clock.ts';
import { guarded, logFault } from '../support/log.ts';
import { defineHidden } from '../support/methods.ts';
import { runIn } from '../support/otel.ts';

type Tappable<T> = AsyncIterator<T> | (() => AsyncIterator<T>);

/**
 * An iterator to read in place of `source`. Given a function, it opens the source when it is first needed.
 * Each pull by the consumer is one pull of the source: nothing is read ahead.
 */
class Tap<T> implements AsyncIterableIterator<T> {
  declare [Symbol.asyncIterator]: () => this;
  // Private names, so that a logged iterator shows nothing of ours.
  #source: Tappable<T>;
  /** Looked up once, as `for await` does. */
  #next: AsyncIterator<T>['next'] | undefined;
  readonly #watcher: Watcher;

  constructor(source: Tappable<T>, watcher: Watcher) {
    this.#source = source;
    this.#watcher = watcher;
  }

  next(value?: unknown): Promise<IteratorResult<T>> {
    const watcher = this.#watcher;
    try {
      watcher.pulled(now());
    } catch (fault) {
      logFault('starting a stream', fault);
    }
    const context = watcher.sourceContext;
    return (context ? this.#pullIn(context, value) : this.#pull(value)).then(this.#onResult, this.#onError);
  }

  return(value?: unknown): Promise<IteratorResult<T>> {
    guarded('closing a stream', () => this.#watcher.closed(now()));
    return this.#open().return?.(value) ?? Promise.resolve({ done: true, value });
  }

  throw(error?: unknown): Promise<IteratorResult<T>> {
    guarded('closing a stream', () => this.#watcher.closed(now(), error));
    return this.#open().throw?.(error) ?? Promise.reject(error);
  }

  #open(): AsyncIterator<T> {
    const source = this.#source;
    return typeof source === 'function' ? (this.#source = source()) : source;
  }

  /** An iterator of the app's may throw, or return a plain value. */
  #pull(value: unknown): Promise<IteratorResult<T>> {
    try {
      const source = this.#open();
      return Promise.resolve((this.#next ??= source.next).call(source, value));
    } catch (error) {
      return Promise.reject(error);
    }
  }

  // Apart from `next`, so that a pull without a context allocates no closure.
  #pullIn(context: Context, value: unknown): Promise<IteratorResult<T>> {
    return runIn(context, () => this.#pull(value));
  }

  readonly #onResult = (result: IteratorResult<T>): IteratorResult<T> => {
    try {
      if (result.done) this.#watcher.drained(now());
      else this.#watcher.received(result.value, now());
    } catch (fault) {
      logFault('reading a chunk', fault);
    }
    return result;
  };

  readonly #onError = (error: unknown): never => {
    guarded('reading an error', () => this.#watcher.failed(error, now()));
    throw error;
  };
}

// It stands in for async generators, so it has their tag, their `Symbol.asyncIterator` and their disposal.
Object.setPrototypeOf(Tap.prototype, Object.getPrototypeOf(async function* () {}).prototype);
Reflect.deleteProperty(Tap.prototype, 'constructor');

export function tap<T>(source: Tappable<T>, watcher: Watcher): AsyncIterableIterator<T> {
  return new Tap(source, watcher);
}

/** For a generator that is itself the app's stream, and so must keep its class and identity. */
export function tapInPlace<G extends AsyncGenerator>(generator: G, watcher: Watcher): G {
  const methods = ['next', 'return', 'throw'] as const;
  const original = {} as AsyncGenerator;
  const tapped = new Tap(original, watcher);
  for (const method of methods) {
    original[method] = generator[method].bind(generator);
    defineHidden(generator, method, tapped[method].bind(tapped));
  }
  return generator;
}
