import Module from 'node:module';
import { loaderThreadSource } from '../../support/thread-sources.ts';
import {
  createMatcher,
  LOADED_CALLBACK_KEY,
  withCallback,
  type HookedFiles,
  type PackageFile,
} from './hooked-files.ts';
import type { Library, ModuleExports } from '../library.ts';

type OnLoaded = (file: PackageFile, exports: ModuleExports) => Library['wrapFunction'];

interface CommonJsInternals {
  _cache: Record<string, Module | undefined>;
  prototype: { load(this: Module, filename: string): void };
}

/** The first version of each line in which synchronous hooks work beside asynchronous ones, such as those of tsx. */
const SOUND_SYNC_HOOKS: Readonly<Record<string, string>> = { 22: '22.22.3', 23: '24', 24: '24.11.1', 25: '25.1.0' };

/** Calls `onLoaded` just after a hooked file has run, and before whatever loaded it goes on. No other file is touched. */
export function hookModules(hooked: HookedFiles, onLoaded: OnLoaded): void {
  const match = createMatcher(hooked);
  const onCommonJs = ({ filename, exports }: Module): void => {
    const file = match(filename);
    if (file) onLoaded(file, exports);
  };

  const { _cache: cache, prototype } = Module as unknown as CommonJsInternals;
  const { load } = prototype;
  prototype.load = function (filename) {
    load.call(this, filename);
    onCommonJs(this);
  };
  for (const loaded of Object.values(cache)) if (loaded?.loaded && loaded.filename) onCommonJs(loaded);

  Object.defineProperty(globalThis, Symbol.for(LOADED_CALLBACK_KEY), { value: onLoaded, configurable: true });
  if (hasSoundSyncHooks())
    Module.registerHooks({ load: (url, context, nextLoad) => withCallback(url, nextLoad(url, context), match) });
  else Module.register(`data:text/javascript,${encodeURIComponent(loaderThreadSource())}`, { data: hooked });
}

function hasSoundSyncHooks(): boolean {
  const version = process.versions.node;
  const first = SOUND_SYNC_HOOKS[version.split('.')[0]!] ?? '0';
  const rank = (text: string): number =>
    text.split('.').reduce((sum, part, place) => sum + Number(part) / 1000 ** place, 0);
  return typeof Module.registerHooks === 'function' && rank(version) >= rank(first);
}
