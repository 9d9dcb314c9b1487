import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { LIBRARIES } from '../../instrumentation/libraries.ts';
import type { Library } from '../../instrumentation/library.ts';
import { isTooOld, patchPackage } from '../../instrumentation/loader/patcher.ts';
import { compareVersions, type Finding } from './finding.ts';
import type { InstalledPackage } from './installed.ts';

export async function checkClients(installed: readonly InstalledPackage[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const library of LIBRARIES) {
    for (const copy of installed.filter(({ name }) => name === library.packageName))
      findings.push(await checkClient(library, copy));
  }
  if (findings.length > 0) return findings;
  const fix = "Run this in the app's directory. A bundled client needs patch(), and any other stream observeStream().";
  return [{ level: 'warn', text: 'No supported client is installed here.', fix }];
}

/** Loads the client and really patches it, since its shape decides and not its version. */
async function checkClient(
  library: Library,
  { name, version, directory, location }: InstalledPackage,
): Promise<Finding> {
  const [oldest, newest] = library.tested;
  const title = `${name} ${version} (${location})`;
  if (isTooOld(library, version)) {
    const text = `${title} is too old to be patched, so its calls are measured only under a Registry.`;
    return { level: 'warn', text, fix: `If the app calls it directly, upgrade it to ${oldest} or later.` };
  }
  const entry = library.entries.map((file) => join(directory, file)).find((path) => existsSync(path));
  let isPatched: boolean;
  try {
    isPatched = entry !== undefined && patchPackage(library, await import(pathToFileURL(entry).href));
  } catch (error) {
    const { code, name: type } = error as NodeJS.ErrnoException;
    return {
      level: 'warn',
      text: `${title} could not be loaded (${code ?? type}).`,
      fix: "Reinstall the app's dependencies.",
    };
  }
  if (!isPatched)
    return {
      level: 'fail',
      text: `${title} is not patched: its shape is not known.`,
      fix: `Install a version from ${oldest} to ${newest}.`,
    };
  if (compareVersions(version, oldest) < 0) {
    return {
      level: 'warn',
      text: `${title} is patched, but is older than any tested version.`,
      fix: `Upgrade it to ${oldest} or later.`,
    };
  }
  return {
    level: 'ok',
    text: `${title} is patched${compareVersions(version, newest) > 0 ? ', though newer than any tested version' : ''}.`,
  };
}
