// A `ReadableStream` made from a measured stream pulls outside its reader's context, so only its identity shows what it is.
import { wrapMethod } from './wrap.ts';

const views = new WeakSet<object>();
const watchedPrototypes = new WeakSet<object>();

export function markViewsOf(stream: object): void {
  wrapMethod(Object.getPrototypeOf(stream), 'toReadableStream', (original, self, args) => {
    const view = original.apply(self, args);
    views.add(view);
    return view;
  });
}

/** For a result that has its streams as getters, such as `textStream`. */
export function markStreamsOf(result: object): void {
  views.add(result);
  const prototype = Object.getPrototypeOf(result);
  if (watchedPrototypes.has(prototype)) return;
  watchedPrototypes.add(prototype);
  for (const [key, { get }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (!get || !/stream$/i.test(key)) continue;
    Object.defineProperty(prototype, key, {
      get() {
        const view: unknown = get.call(this);
        if (views.has(this) && view instanceof ReadableStream) views.add(view);
        return view;
      },
    });
  }
}

export function isMeasuredView(source: object): boolean {
  return views.has(source);
}
