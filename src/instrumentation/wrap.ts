import { host } from '../core/host.ts';
import { guarded } from '../support/log.ts';
import { defineHidden, namedLike, type Method, type Undo } from '../support/methods.ts';

/** Stands in for a method, and is given all that it needs to call the original. */
export type Wrapper = (original: Method, self: ThisParameterType<Method>, args: Parameters<Method>) => unknown;

interface Patch {
  readonly wrapper: Wrapper;
  original?: Method;
  inPlace?: Method;
}

// On the global object, so that a second copy of streamscope does not count each call again.
const patches = ((globalThis as Record<symbol, unknown>)[Symbol.for('streamscope.patches')] ??=
  new WeakMap()) as WeakMap<object, Map<string, Patch>>;
// Weak, because an app may make a client, or load a module again, for each request.
const holders = new Set<WeakRef<object>>();
const collected = new FinalizationRegistry<WeakRef<object>>((holder) => holders.delete(holder));

export function hasMethods(holder: unknown, ...names: string[]): boolean {
  return names.every((name) => typeof (holder as Record<string, unknown> | undefined)?.[name] === 'function');
}

/** The object in `holder`'s prototype chain that defines a method. */
export function ownerOf(holder: object | null, name: string): object | undefined {
  if (!holder) return undefined;
  return Object.hasOwn(holder, name) ? holder : ownerOf(Object.getPrototypeOf(holder), name);
}

/** Wraps a method, once. One that this version of the library lacks is left alone. */
export function wrapMethod(holder: object, name: string, wrapper: Wrapper): void {
  if (patches.get(holder)?.has(name) || !hasMethods(holder, name)) return;
  const patch = { wrapper };
  const reference = new WeakRef(holder);
  patches.set(holder, (patches.get(holder) ?? new Map()).set(name, patch));
  holders.add(reference);
  collected.register(holder, reference);
  putInPlace(holder, name, patch);
}

/** Puts back the wrappers that its own undo has taken out. */
export function installWrappers(): Undo {
  forEachPatch(putInPlace);
  return () => forEachPatch(takeOut);
}

function putInPlace(holder: object, name: string, patch: Patch): void {
  if (patch.inPlace) return;
  patch.original = Reflect.get(holder, name) as Method;
  defineHidden(holder, name, (patch.inPlace = switchable(patch.original, patch.wrapper)));
}

/** Under another library's wrapper ours has to stay, and passes calls straight through. */
function takeOut(holder: object, name: string, patch: Patch): void {
  if (Reflect.get(holder, name) !== patch.inPlace) return;
  defineHidden(holder, name, patch.original!);
  patch.inPlace = undefined;
}

function forEachPatch(change: typeof takeOut): void {
  for (const holder of [...holders].flatMap((reference) => reference.deref() ?? [])) {
    for (const [name, patch] of patches.get(holder)!) guarded('changing a patch', () => change(holder, name, patch));
  }
}

/** Looks like `original`, and runs `wrapper` while the instrumentation is enabled. */
export function switchable(original: Method, wrapper: Wrapper): Method {
  return namedLike(original, function (...args) {
    return host.isEnabled ? wrapper(original, this, args) : original.apply(this, args);
  });
}
