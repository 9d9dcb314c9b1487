import type { Context } from '@opentelemetry/api';
import { now } from '../support/clock.ts';
import { logFault } from '../support/log.ts';
import { runIn } from '../support/otel.ts';

/** Is told what passes through an iterator, and when. It can change none of it. */
export interface Watcher {
  /** If set after `pulled`, it is active while the source works on that pull. */
  readonly sourceContext: Context | undefined;
  pulled(at: number): void;
  received(chunk: unknown, at: number): void;
  drained(at: number): void;
  failed(error: unknown, at: number): void;
  /** The consumer called `return()`, or `throw()` with `thrown`. */
  closed(at: number, thrown?: unknown): void;
}

type Step<T> = (value?: unknown) => Promise<IteratorResult<T>>;

/**
 * Watches an iterator in place, so that it keeps its class and identity. Each pull by the consumer is one
 * pull of the source: nothing is read ahead.
 */
export function tap<I extends AsyncIterator<unknown>>(iterator: I, watcher: Watcher): I {
  const { next, return: leave, throw: raise } = iterator as Record<keyof AsyncIterator<unknown>, Step<unknown>>;

  function onResult(result: IteratorResult<unknown>): IteratorResult<unknown> {
    try {
      if (result.done) watcher.drained(now());
      else watcher.received(result.value, now());
    } catch (fault) {
      logFault('reading a chunk', fault);
    }
    return result;
  }

  function onError(error: unknown): never {
    try {
      watcher.failed(error, now());
    } catch (fault) {
      logFault('reading an error', fault);
    }
    throw error;
  }

  function onClose(thrown?: unknown): void {
    try {
      watcher.closed(now(), thrown);
    } catch (fault) {
      logFault('closing a stream', fault);
    }
  }

  override(iterator, 'next', (value) => {
    try {
      watcher.pulled(now());
    } catch (fault) {
      logFault('starting a stream', fault);
    }
    const context = watcher.sourceContext;
    return (context ? pullIn(context, next, iterator, value) : next.call(iterator, value)).then(onResult, onError);
  });
  if (leave) override(iterator, 'return', (value) => (onClose(), leave.call(iterator, value)));
  if (raise) override(iterator, 'throw', (error) => (onClose(error), raise.call(iterator, error)));
  return iterator;
}

/** An iterator of our own over an iterable of the app's, which may be frozen, shared or loosely written. */
export function iteratorOver<T>(iterable: AsyncIterable<T>): AsyncIterableIterator<T> {
  let source: AsyncIterator<T> | undefined;
  const open = (): AsyncIterator<T> => (source ??= iterable[Symbol.asyncIterator]());
  return {
    next(value?: unknown): Promise<IteratorResult<T>> {
      try {
        return Promise.resolve(open().next(value));
      } catch (error) {
        return Promise.reject(error);
      }
    },
    return: async (value) => (await open().return?.(value)) ?? { done: true, value },
    throw: async (error) => (await open().throw?.(error)) ?? Promise.reject(error),
    [Symbol.asyncIterator](): AsyncIterableIterator<T> {
      return this;
    },
  };
}

// Apart from `next`, so that a pull without a context allocates no closure.
function pullIn<T>(context: Context, next: Step<T>, iterator: object, value: unknown): Promise<IteratorResult<T>> {
  return runIn(context, () => next.call(iterator, value));
}

function override(iterator: object, method: string, value: Step<unknown>): void {
  Object.defineProperty(iterator, method, { value, writable: true, configurable: true });
}
