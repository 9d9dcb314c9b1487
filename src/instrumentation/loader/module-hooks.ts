import Module from 'node:module';
import { replaceMethod, type Undo } from '../../support/methods.ts';
import { isOlder } from '../../support/versions.ts';
import type { Library, ModuleExports } from '../library.ts';
import { CALLBACK_KEY, createMatcher, withCallback, type HookedFiles, type PackageFile } from './hooked-files.ts';

type OnLoaded = (file: PackageFile, exports: ModuleExports) => Library['wrapFunction'];

interface CommonJsInternals {
  _cache: Record<string, Module | undefined>;
  prototype: { load(this: Module, filename: string): void };
}

// The build puts the thread's bundled source here, so that it starts even inside an app's own bundle.
declare const BUNDLED_LOADER_THREAD: string;
/** The first version of each line in which synchronous hooks work beside asynchronous ones, such as those of tsx. */
const SOUND_SYNC_HOOKS: Readonly<Record<string, string>> = { 22: '22.22.3', 23: '24', 24: '24.11.1', 25: '25.1.0' };

/** Calls `onLoaded` just after a hooked file has run, and before whatever loaded it goes on. No other file is touched. */
export function hookModules(hooked: HookedFiles, onLoaded: OnLoaded): Undo {
  const match = createMatcher(hooked);
  const onCommonJs = ({ filename, exports }: Module): void => {
    const file = match(filename);
    if (file) onLoaded(file, exports);
  };

  const { _cache: cache, prototype } = Module as unknown as CommonJsInternals;
  const { load } = prototype;
  const restoreLoad = replaceMethod(prototype, 'load', function (filename) {
    load.call(this, filename);
    onCommonJs(this);
  });
  for (const loaded of Object.values(cache)) if (loaded?.loaded && loaded.filename) onCommonJs(loaded);

  Object.defineProperty(globalThis, Symbol.for(CALLBACK_KEY), { value: onLoaded, configurable: true });
  const hooks = hookEsModules(hooked, match);
  return () => {
    restoreLoad();
    hooks?.deregister();
    Reflect.deleteProperty(globalThis, Symbol.for(CALLBACK_KEY));
  };
}

function hookEsModules(hooked: HookedFiles, match: ReturnType<typeof createMatcher>): Module.ModuleHooks | undefined {
  try {
    // Node cannot take out a hook on its loader thread, but without the callback that hook does nothing.
    return hasSoundSyncHooks()
      ? Module.registerHooks({ load: (url, context, nextLoad) => withCallback(url, nextLoad(url, context), match) })
      : void Module.register(`data:text/javascript,${encodeURIComponent(BUNDLED_LOADER_THREAD)}`, { data: hooked });
  } catch (error) {
    // Jest loads modules itself and refuses hooks, which leaves its tests' calls to the socket.
    if (String(error).includes('in Jest')) return undefined;
    throw error;
  }
}

function hasSoundSyncHooks(): boolean {
  const version = process.versions.node;
  const first = SOUND_SYNC_HOOKS[version.split('.')[0]!] ?? '0';
  return typeof Module.registerHooks === 'function' && !isOlder(version, first);
}
