import { guarded, warnOnce } from '../../support/log.ts';
import type { HookedFiles, PackageFile } from './hooked-files.ts';
import { LIBRARIES } from '../libraries.ts';
import type { Library, ModuleExports, PatchableClass, PatchTarget } from '../library.ts';
import { SDK_FILES, warnOfSecondSdk } from './other-sdks.ts';

export function hookedFiles(): HookedFiles {
  const filesOf = ({ entries, targets }: Library): string[] => [...entries, ...targets.flatMap(({ files }) => files)];
  return { ...SDK_FILES, ...Object.fromEntries(LIBRARIES.map((library) => [library.packageName, filesOf(library)])) };
}

export function patchLoadedFile(
  { packageName, version, file }: PackageFile,
  exports: ModuleExports,
): Library['wrapFunction'] {
  const library = LIBRARIES.find((candidate) => candidate.packageName === packageName);
  if (!library) return void warnOfSecondSdk(packageName);
  if (isTooOld(library, version)) return undefined;
  for (const target of library.targets) if (target.files.includes(file)) patchAt(exports, [target.exportName], target);
  if (library.entries.includes(file) && !patchPackage(library, exports)) {
    const [oldest, newest] = library.tested;
    warnOnce(
      `${packageName} ${version} has a shape that is not known, so calls through it may go unmeasured. Versions ${oldest} to ${newest} are supported.`,
    );
  }
  return library.wrapFunction;
}

export function isTooOld({ oldestMajor = 0 }: Library, version: string): boolean {
  return Number.parseInt(version) < oldestMajor;
}

/** Patches a package through its main exports. Says whether all that every version has was found. */
export function patchPackage({ targets }: Library, exports: ModuleExports): boolean {
  return targets.map((target) => patchAt(exports, target.path, target) || target.optional === true).every(Boolean);
}

function patchAt(exports: ModuleExports, path: readonly string[], target: PatchTarget): boolean {
  const patch = (root: unknown): boolean => {
    const found = path.reduce((holder, key) => (holder as ModuleExports | undefined)?.[key], root);
    return typeof found === 'function' && target.patch(found as PatchableClass, root as ModuleExports);
  };
  // A default import, or a CommonJS build seen from ESM, has the same names one level down.
  return guarded('patching a library', () => patch(exports) || patch(exports.default)) ?? false;
}
