// Shared by the main thread and by the loader thread of older Node versions.
import { existsSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/** By package name: file paths from its root, in which `*` stands for a build's hash, and functions to replace. */
export type HookedFiles = Readonly<Record<string, { files: readonly string[]; functions?: readonly string[] }>>;

export interface PackageFile {
  readonly packageName: string;
  readonly version: string;
  readonly file: string;
  readonly functions: readonly string[];
}

export const CALLBACK_KEY = 'streamscope.loaded';

/** Tells a hooked file by its package's manifest, so that aliases and every installer's layout work alike. */
export function createMatcher(hooked: HookedFiles): (path: string) => PackageFile | undefined {
  const files = [...new Set(Object.values(hooked).flatMap((each) => each.files))];
  const patternOf = (file: string): string => file.replaceAll('.', '\\.').replace('*', '[\\w-]+');
  const anyFile = new RegExp(`/(${files.map(patternOf).join('|')})$`);
  return (nativePath) => {
    const path = sep === '/' ? nativePath : nativePath.replaceAll(sep, '/');
    if (!anyFile.test(path)) return undefined;
    for (const file of files) {
      const fileAt = path.search(new RegExp(`/${patternOf(file)}$`));
      if (fileAt === -1) continue;
      const { name, version } = readManifest(path.slice(0, fileAt + 1));
      if (name && Object.hasOwn(hooked, name) && hooked[name]!.files.includes(file))
        return { packageName: name, version: String(version), file, functions: hooked[name]!.functions ?? [] };
    }
    return undefined;
  };
}

export function readManifest(directory: string): { name?: string; version?: string } {
  const path = join(directory, 'package.json');
  try {
    // Most such directories have no manifest, and a failed read costs far more than this check.
    return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : {};
  } catch {
    return {};
  }
}

/**
 * The source of a hooked module, with a last line that hands us its exports once it has run.
 * CommonJS has source here only if a loader such as tsx has taken it away from the CommonJS loader.
 */
export function withCallback<Loaded extends { format?: string | null; source?: unknown }>(
  url: string,
  loaded: Loaded,
  match: (path: string) => PackageFile | undefined,
): Loaded {
  const isEsm = loaded.format === 'module';
  const isScript = (isEsm || loaded.format === 'commonjs') && loaded.source && url.startsWith('file:');
  const file = isScript ? match(fileURLToPath(url)) : undefined;
  if (!file) return loaded;
  const source =
    typeof loaded.source === 'string' ? loaded.source : new TextDecoder().decode(loaded.source as Uint8Array);
  const callWith = (exports: string): string =>
    `globalThis[Symbol.for('${CALLBACK_KEY}')]?.(${JSON.stringify(file)}, ${exports});`;
  if (source.includes(CALLBACK_KEY)) return loaded;
  const line = isEsm
    ? `import * as __streamscopeSelf from ${JSON.stringify(url)}; const __streamscopeWrap = ${callWith('__streamscopeSelf')}${rebindings(file, source)}`
    : callWith('module.exports');
  return { ...loaded, source: `${source}\n;${line}\n` };
}

function rebindings({ functions }: PackageFile, source: string): string {
  return functions
    .filter((name) => new RegExp(`^(async )?function ${name}\\(`, 'm').test(source))
    .map((name) => `if (__streamscopeWrap) ${name} = __streamscopeWrap('${name}', ${name});`)
    .join('');
}
