import type { Watcher } from '../core/response.ts';
import { tap } from './tap.ts';

/** A stream to read in place of `source`, which is locked from here on. Nothing is read ahead. */
export function tapReadable<T>(source: ReadableStream<T>, watcher: Watcher): ReadableStream<T> {
  const reader = source.getReader();
  // A stream's own iterator would make a cancel wait for the read under way, which on a stalled stream is for ever.
  const reads: AsyncIterator<T> = {
    next: () => reader.read() as Promise<IteratorResult<T>>,
    return: (reason) => reader.cancel(reason).then(() => ({ done: true, value: undefined })),
  };
  const chunks = tap(reads, watcher);
  let isCancelled = false;
  let controller: ReadableStreamDefaultController<T>;
  const passOn = ({ done, value }: IteratorResult<T>): void => {
    if (isCancelled) return;
    if (done) controller.close();
    else controller.enqueue(value);
  };
  const pull = (): Promise<void> => chunks.next().then(passOn, (error) => controller.error(error));
  pullOnError(reader, new WeakRef(pull));
  return new ReadableStream<T>(
    {
      start: (given) => void (controller = given),
      pull,
      async cancel(reason) {
        isCancelled = true;
        await chunks.return?.(reason);
      },
    },
    // No queue, so that nothing is read ahead.
    { highWaterMark: 0 },
  );
}

/** A reader learns of an error without a read. The reference is weak, or the connection would keep a dropped stream alive. */
function pullOnError(reader: ReadableStreamDefaultReader, pull: WeakRef<() => Promise<void>>): void {
  reader.closed.catch(() => pull.deref()?.());
}
