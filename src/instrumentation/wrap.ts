// On the global object, so that a second copy of streamscope does not count each call again.
import { host } from '../core/host.ts';
import { replaceMethod, type Method } from '../support/methods.ts';

const wrappedMethods = ((globalThis as Record<symbol, unknown>)[Symbol.for('streamscope.wrapped')] ??=
  new WeakMap()) as WeakMap<object, Set<PropertyKey>>;

/** Stands in for a method, and is given all that it needs to call the original. */
export type Wrapper = (original: Method, self: ThisParameterType<Method>, args: Parameters<Method>) => unknown;

export function hasMethods(holder: unknown, ...names: string[]): boolean {
  return names.every((name) => typeof (holder as Record<string, unknown> | undefined)?.[name] === 'function');
}

/** The object in `holder`'s prototype chain that defines a method. */
export function ownerOf(holder: object | null, name: string): object | undefined {
  if (!holder) return undefined;
  return Object.hasOwn(holder, name) ? holder : ownerOf(Object.getPrototypeOf(holder), name);
}

/** Wraps a method while the instrumentation is enabled. One that this version of the library lacks is left alone. */
export function wrapMethod(prototype: object, name: string, wrapper: Wrapper): void {
  const done = wrappedMethods.get(prototype);
  if (done?.has(name) || !hasMethods(prototype, name)) return;
  wrappedMethods.set(prototype, (done ?? new Set<PropertyKey>()).add(name));
  const holder = prototype as Record<string, Method>;
  // Under another library's wrapper, ours cannot be taken out. It stays, and passes calls straight through.
  let isBuried = false;
  host.patches.add(() => {
    if (isBuried) return () => {};
    const original = holder[name]!;
    const undo = replaceMethod(holder, name, switchable(original, wrapper));
    return () => {
      undo();
      isBuried = holder[name] !== original;
    };
  });
}

/** Looks like `original`, and runs `wrapper` while the instrumentation is enabled. */
export function switchable(original: Method, wrapper: Wrapper): Method {
  const method: Method = function (...args) {
    return host.patches.isOn ? wrapper(original, this, args) : original.apply(this, args);
  };
  return Object.defineProperties(method, { name: { value: original.name }, length: { value: original.length } });
}
