// Wrappers on Node's own HTTP objects. Unlike a library's patches they stay until `shutdown()`, for the open requests.
import { host } from '../../core/host.ts';
import { defineHidden, namedLike, type Method } from '../../support/methods.ts';

/** Makes a wrapper that calls `beneath[name]`. That is looked up each time, so a later patch, as by `node:domain`, is not shut out. */
export type Interceptor<Name extends string> = (beneath: Readonly<Record<Name, Method>>) => Method;

const intercepted = new WeakSet<object>();
/** Those beneath another library's cannot be taken out. They find no open request, and serve again after `start()`. */
const buriedWrappers = new WeakMap<object, Set<string>>();

export function isIntercepted(holder: object): boolean {
  return intercepted.has(holder);
}

export function interceptOnce(holder: object, interceptors: Record<string, Interceptor<string>>): void {
  if (intercepted.has(holder)) return;
  intercepted.add(holder);
  const buried = buriedWrappers.get(holder) ?? new Set();
  buriedWrappers.set(holder, buried);
  host.installed(() => intercepted.delete(holder));
  for (const [name, intercept] of Object.entries(interceptors)) {
    if (buried.has(name)) continue;
    const original = Reflect.get(holder, name) as Method;
    const isOwn = Object.hasOwn(holder, name);
    const method = namedLike(original, intercept(isOwn ? { [name]: original } : Object.getPrototypeOf(holder)));
    defineHidden(holder, name, method);
    host.installed(() => {
      if (Reflect.get(holder, name) !== method) buried.add(name);
      else if (isOwn) defineHidden(holder, name, original);
      else Reflect.deleteProperty(holder, name);
    });
  }
}
