export type Undo = () => void;

// oxlint-disable-next-line typescript/no-explicit-any -- the methods of other libraries, whose types we do not import
export type Method = (this: any, ...args: any[]) => any;

/** Sets a method without making it show up in `Object.keys` or a logged object. */
export function defineHidden(holder: object, name: PropertyKey, value: Method): void {
  // Assigning is far cheaper, and a property that is already there stays as visible as it was.
  if (Object.hasOwn(holder, name) && Reflect.set(holder, name, value)) return;
  Object.defineProperty(holder, name, { value, writable: true, configurable: true });
}

/** Its undo leaves the method alone if other code has since wrapped it, whose patch would be lost too. */
export function replaceMethod(holder: object, name: string, method: Method): Undo {
  const original = Reflect.get(holder, name) as Method;
  defineHidden(holder, name, method);
  return () => void (Reflect.get(holder, name) === method && defineHidden(holder, name, original));
}

/** Gives a wrapper the name and the length of what it wraps. */
export function namedLike(original: Method, wrapper: Method): Method {
  return Object.defineProperties(wrapper, { name: { value: original.name }, length: { value: original.length } });
}

/** Does not catch the error and throw it again, since Node's crash report would then show our line. */
export function onThrow<T>(work: () => T, threw: () => unknown): T {
  let hasThrown = true;
  try {
    const result = work();
    hasThrown = false;
    return result;
  } finally {
    if (hasThrown) threw();
  }
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}
