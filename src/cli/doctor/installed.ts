import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { readManifest } from '../../instrumentation/loader/hooked-files.ts';

export interface InstalledPackage {
  readonly name: string;
  readonly version: string;
  readonly directory: string;
  /** From the app's directory. */
  readonly location: string;
  /** Whether the app's own import of its name gives this copy. */
  readonly isDirect: boolean;
}

/** Every package that code in `appDirectory` can reach: nested copies, parent folders and pnpm's store included. */
export function findInstalled(appDirectory: string): InstalledPackage[] {
  const found = new Map<string, InstalledPackage>();
  const scanned = new Set<string>();

  function scan(modules: string): void {
    if (scanned.has(modules) || !existsSync(modules)) return;
    scanned.add(modules);
    for (const path of packagePaths(modules)) {
      const directory = realpathSync(path);
      const { name, version = 'of unknown version' } = readManifest(directory);
      if (!name || found.has(directory)) continue;
      const isDirect = directoryOf(name, appDirectory) === directory;
      found.set(directory, { name, version, directory, location: relative(appDirectory, directory), isDirect });
      // A link to a checkout leads to that project's own tools, which the app never loads.
      const home = homeOf(directory);
      if (!home) continue;
      scan(join(directory, 'node_modules'));
      scan(home);
    }
  }

  for (let directory = appDirectory; ; directory = dirname(directory)) {
    scan(join(directory, 'node_modules'));
    if (directory === dirname(directory)) return [...found.values()];
  }
}

function directoryOf(name: string, from: string): string | undefined {
  const path = join(from, 'node_modules', name);
  if (existsSync(path)) return realpathSync(path);
  return from === dirname(from) ? undefined : directoryOf(name, dirname(from));
}

/** The `node_modules` that a package lies in. Under pnpm, its dependencies lie beside it there. */
function homeOf(directory: string): string | undefined {
  return [dirname(directory), dirname(dirname(directory))].find((candidate) => basename(candidate) === 'node_modules');
}

function packagePaths(modules: string): string[] {
  return readdirSync(modules)
    .filter((entry) => !entry.startsWith('.'))
    .flatMap((entry) => (entry.startsWith('@') ? packagePaths(join(modules, entry)) : [join(modules, entry)]))
    .filter((path) => existsSync(path));
}
