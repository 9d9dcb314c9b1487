import { guarded, warnOnce } from '../../support/log.ts';
import type { Undo } from '../../support/methods.ts';
import { isOlder } from '../../support/versions.ts';
import { LIBRARIES } from '../libraries.ts';
import type { Library, ModuleExports, PatchableClass, PatchTarget } from '../library.ts';
import { ROUTER_LIBRARIES } from '../server/routers.ts';
import type { PackageFile } from './hooked-files.ts';
import { hookModules } from './module-hooks.ts';
import { SDK_FILES, warnOfSecondSdk } from './other-sdks.ts';

const HOOKED = [...LIBRARIES, ...ROUTER_LIBRARIES];

/** Patches each library as it loads. */
export function watchLibraries(): Undo {
  const hooked = HOOKED.map(({ packageName, entries, targets, functions }) => [
    packageName,
    { files: [...entries, ...targets.flatMap(({ files }) => files)], functions },
  ]);
  return hookModules({ ...SDK_FILES, ...Object.fromEntries(hooked) }, patchLoadedFile);
}

export function patchByHand(packageName: string, exports: ModuleExports): void {
  const library = LIBRARIES.find((candidate) => candidate.packageName === packageName);
  if (!library) {
    const known = LIBRARIES.map((each) => each.packageName).join(', ');
    throw new TypeError(`streamscope: there is no patch for "${packageName}"; the packages are ${known}`);
  }
  if (patchPackage(library, exports)) return;
  warnOnce(
    `patch("${packageName}") did not find the classes that it patches. Pass it the result of: import * as library from '${packageName}'`,
  );
}

function patchLoadedFile({ packageName, version, file }: PackageFile, exports: ModuleExports): Library['wrapFunction'] {
  const library = HOOKED.find((candidate) => candidate.packageName === packageName);
  if (!library) return void warnOfSecondSdk(packageName);
  if (isTooOld(library, version)) return undefined;
  for (const target of library.targets) {
    if (target.files.includes(file)) patchAt(exports, target.exportName ?? target.path.split('.').at(-1)!, target);
  }
  if (library.entries.includes(file) && !patchPackage(library, exports)) {
    const [oldest, newest] = library.tested;
    warnOnce(
      `${packageName} ${version} has a shape that is not known, so only the socket may see its calls. Versions ${oldest} to ${newest} are supported.`,
    );
  }
  return library.wrapFunction;
}

export function isTooOld({ oldestPatched }: Library, version: string): boolean {
  return oldestPatched !== undefined && isOlder(version, oldestPatched);
}

/** Patches a package through its main exports. Says whether all that every version has was found. */
export function patchPackage({ targets }: Library, exports: ModuleExports): boolean {
  return targets.map((target) => patchAt(exports, target.path, target) || target.optional === true).every(Boolean);
}

function patchAt(exports: ModuleExports, path: string, target: PatchTarget): boolean {
  const patch = (root: unknown): boolean => {
    const found = path.split('.').reduce<unknown>((holder, key) => (holder as ModuleExports | undefined)?.[key], root);
    return typeof found === 'function' && target.patch(found as PatchableClass, root as ModuleExports);
  };
  // A default import, or a CommonJS build seen from ESM, has the same names one level down.
  return guarded('patching a library', () => patch(exports) || patch(exports.default)) ?? false;
}
