// oxlint-disable-next-line typescript/no-explicit-any -- the methods of other libraries, whose types we do not import
export type Method = (this: any, ...args: any[]) => any;

/** Patches stay in place when the instrumentation is disabled, and pass calls straight through. */
export const patching = { enabled: false, wasDisabled: false };

// On the global object, so that a second copy of streamscope does not count each call again.
const wrappedMethods = ((globalThis as Record<symbol, unknown>)[Symbol.for('streamscope.wrapped')] ??=
  new WeakMap()) as WeakMap<object, Set<PropertyKey>>;

export function hasMethods(holder: unknown, ...names: string[]): boolean {
  return names.every((name) => typeof (holder as Record<string, unknown> | undefined)?.[name] === 'function');
}

/** The object in `holder`'s prototype chain that defines a method. */
export function ownerOf(holder: object | null, name: string): object | undefined {
  if (!holder) return undefined;
  return Object.hasOwn(holder, name) ? holder : ownerOf(Object.getPrototypeOf(holder), name);
}

/** Wraps a method of `prototype`, once. A method that this version of the library lacks is left alone. */
export function wrapMethod(prototype: object, name: string, wrap: (original: Method) => Method): void {
  const done = wrappedMethods.get(prototype);
  const original = (prototype as Record<string, unknown>)[name] as Method;
  if (done?.has(name) || typeof original !== 'function') return;
  wrappedMethods.set(prototype, (done ?? new Set<PropertyKey>()).add(name));

  defineHidden(prototype, name, switchable(original, wrap(original)));
}

/** Looks like `original`, and runs `wrapped` while the instrumentation is enabled. */
export function switchable(original: Method, wrapped: Method): Method {
  const method: Method = function (...args) {
    return (patching.enabled ? wrapped : original).apply(this, args);
  };
  return Object.defineProperties(method, { name: { value: original.name }, length: { value: original.length } });
}

/** Sets a method without making it show up in `Object.keys` or a logged object. */
export function defineHidden(holder: object, name: PropertyKey, value: Method): void {
  // Assigning is far cheaper, and a property that is already there stays as visible as it was.
  if (Object.hasOwn(holder, name) && Reflect.set(holder, name, value)) return;
  Object.defineProperty(holder, name, { value, writable: true, configurable: true });
}
