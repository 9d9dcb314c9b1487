// A `ReadableStream` made from a measured stream pulls outside its reader's context, so only its identity shows what it is.
import { wrapMethod } from './wrap.ts';

const views = new WeakSet<object>();

export function markViewsOf(stream: object): void {
  wrapMethod(
    Object.getPrototypeOf(stream),
    'toReadableStream',
    (original) =>
      function (...args) {
        const view = original.apply(this, args);
        views.add(view);
        return view;
      },
  );
}

export function isMeasuredView(source: object): boolean {
  return views.has(source);
}
