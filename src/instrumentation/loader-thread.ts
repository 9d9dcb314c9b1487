// The module that `module.register` runs on Node's loader thread.
import type { LoadHook } from 'node:module';
import { createMatcher, withCallback, type HookedFiles } from './hooked-files.ts';

let match: ReturnType<typeof createMatcher>;

export function initialize(hooked: HookedFiles): void {
  match = createMatcher(hooked);
}

export const load: LoadHook = async (url, context, nextLoad) => withCallback(url, await nextLoad(url, context), match);
