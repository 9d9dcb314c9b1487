import { now } from '../support/clock.ts';
import { guarded } from '../support/log.ts';
import { tap, type Watcher } from './tap.ts';

/** A stream to read in place of `source`, which is locked from here on. Nothing is read ahead. */
export function tapReadable<T>(source: ReadableStream<T>, watcher: Watcher): ReadableStream<T> {
  const reader = source.getReader();
  const chunks = tap(chunksOf(reader), watcher);
  return streamOver(chunks, (controller) => forwardError(reader, new WeakRef(controller), watcher));
}

/** A stream's own iterator would make a cancel wait for the read under way, which on a stalled stream is for ever. */
export function chunksOf<T>(reader: ReadableStreamDefaultReader<T>): AsyncIterator<T> {
  return {
    next: () => reader.read() as Promise<IteratorResult<T>>,
    return: (reason) => reader.cancel(reason).then(() => ({ done: true, value: undefined })),
  };
}

export function streamOver<T>(
  chunks: AsyncIterator<T>,
  start?: (controller: ReadableStreamDefaultController<T>) => void,
): ReadableStream<T> {
  let isCancelled = false;
  return new ReadableStream<T>(
    {
      start,
      pull: (controller) =>
        chunks.next().then(({ done, value }) => {
          if (isCancelled) return;
          if (done) controller.close();
          else controller.enqueue(value);
        }),
      async cancel(reason) {
        isCancelled = true;
        await chunks.return?.(reason);
      },
    },
    // No queue, so that nothing is read ahead.
    { highWaterMark: 0 },
  );
}

/** A pipe learns of an error without a read. The reference is weak, or the connection would keep a dropped stream alive. */
function forwardError(
  reader: ReadableStreamDefaultReader,
  controller: WeakRef<ReadableStreamDefaultController>,
  watcher: Watcher,
): void {
  reader.closed.catch((error: unknown) => {
    guarded('reading an error', () => watcher.failed(error, now()));
    controller.deref()?.error(error);
  });
}
