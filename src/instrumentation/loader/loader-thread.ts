// The module that `module.register` runs on Node's loader thread.
import { readFileSync } from 'node:fs';
import type { LoadHook, ResolveHook } from 'node:module';
import { fileURLToPath } from 'node:url';
import { createMatcher, withCallback, type HookedFiles } from './hooked-files.ts';

let match: ReturnType<typeof createMatcher>;
const commonJsUrls = new Set<string | undefined>();
/** Under a loader such as tsx, `require` comes through these hooks, with a resolved URL, and skips the CommonJS loader. */
const requiredUrls = new Set<string>();

export function initialize(hooked: HookedFiles): void {
  match = createMatcher(hooked);
}

export const resolve: ResolveHook = (specifier, context, nextResolve) => {
  if (commonJsUrls.has(context.parentURL) && specifier.startsWith('file:')) requiredUrls.add(specifier);
  return nextResolve(specifier, context);
};

export const load: LoadHook = async (url, context, nextLoad) => {
  const loaded = await nextLoad(url, context);
  if (loaded.format !== 'commonjs') return withCallback(url, loaded, match);
  commonJsUrls.add(url);
  const needsSource = !loaded.source && requiredUrls.has(url) && match(fileURLToPath(url));
  return withCallback(url, needsSource ? { ...loaded, source: readFileSync(new URL(url)) } : loaded, match);
};
