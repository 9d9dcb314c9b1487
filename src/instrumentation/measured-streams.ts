// The streams that libraries make from one that is measured already, which `observeStream` must not count again.
// A `ReadableStream` pulls outside its reader's context, so it can be recognised only by its identity.
import { host } from '../core/host.ts';
import { namedLike } from '../support/methods.ts';
import { wrapMethod } from './wrap.ts';

const measured = new WeakSet<object>();
const watchedPrototypes = new WeakSet<object>();

/** For a Stainless stream or helper, which has `toReadableStream()`. */
export function markReadablesOf(stream: object): void {
  wrapMethod(Object.getPrototypeOf(stream), 'toReadableStream', (original, self, args) => {
    const readable = original.apply(self, args);
    measured.add(readable);
    return readable;
  });
}

/** For a result that has its streams as getters, such as `textStream`. */
export function markStreamsOf(result: object): void {
  measured.add(result);
  const prototype = Object.getPrototypeOf(result);
  if (watchedPrototypes.has(prototype)) return;
  watchedPrototypes.add(prototype);
  host.installed(() => void watchedPrototypes.delete(prototype));
  for (const [key, { get }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (get && /stream$/i.test(key)) watchGetter(prototype, key, get);
  }
}

function watchGetter(prototype: object, key: string, original: () => unknown): void {
  function get(this: object): unknown {
    const stream = original.call(this);
    if (measured.has(this) && stream instanceof ReadableStream) measured.add(stream);
    return stream;
  }
  Object.defineProperty(prototype, key, { get: namedLike(original, get) });
  host.installed(() => {
    // Under another library's getter ours has to stay.
    if (Object.getOwnPropertyDescriptor(prototype, key)?.get === get)
      Object.defineProperty(prototype, key, { get: original });
  });
}

export function isMeasuredStream(source: object): boolean {
  return measured.has(source);
}
