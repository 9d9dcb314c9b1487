import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { LIBRARIES } from '../../instrumentation/libraries.ts';
import type { Library } from '../../instrumentation/library.ts';
import { isTooOld, patchPackage } from '../../instrumentation/loader/patcher.ts';
import { isOlder } from '../../support/versions.ts';
import { noted, passed, warning, type Finding } from './finding.ts';
import type { InstalledPackage } from './installed.ts';
import type { NextApp, Project } from './project.ts';
import { checkSocketClients, describeSocketLimits } from './socket-clients.ts';

export async function checkClients(installed: readonly InstalledPackage[], project: Project): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const library of LIBRARIES) {
    for (const copy of installed.filter(({ name }) => name === library.packageName))
      findings.push(await checkClient(library, copy, project));
  }
  findings.push(...checkSocketClients(installed));
  if (findings.length === 0) findings.push(noted("No known client is installed here. Is this the app's directory?"));
  return [...findings, ...describeSocketLimits(installed)];
}

/** Loads the client and really patches it, since its shape decides and not its version. */
async function checkClient(library: Library, copy: InstalledPackage, { next, bundler }: Project): Promise<Finding> {
  const { name, version, directory, location } = copy;
  const [oldest, newest] = library.tested;
  const title = `${name} ${version} (${location})`;
  if (isTooOld(library, version)) return passed(`${title} is measured at the socket, with no operation or tool spans.`);
  if (next && !isExternal(copy, next)) {
    const more = `For the consumer's figures too, add ${name} to serverExternalPackages.`;
    return passed(`${title} is bundled by Next.js, ${inBundle(library)}.${copy.isDirect ? ` ${more}` : ''}`);
  }
  const entry = library.entries.map((file) => join(directory, file)).find((path) => existsSync(path));
  let isPatched: boolean;
  try {
    isPatched = entry !== undefined && patchPackage(library, await import(pathToFileURL(entry).href));
  } catch (error) {
    const { code, name: type } = error as NodeJS.ErrnoException;
    return warning(`${title} could not be loaded (${code ?? type}).`, "Reinstall the app's dependencies.");
  }
  const fix = `Install a version from ${oldest} to ${newest}.`;
  if (!isPatched) return warning(`${title} has a shape that is not known, so only the socket sees its calls.`, fix);
  if (isOlder(version, oldest)) {
    return warning(`${title} is older than any tested version.`, `Upgrade it to ${oldest} or later.`);
  }
  if (bundler) {
    const more = "For the consumer's figures too, keep it external, or pass it to patch().";
    return passed(`${title} may be bundled by ${bundler}, ${inBundle(library)}. ${more}`);
  }
  const caveat = isOlder(newest, version) ? ', though newer than any tested version' : '';
  return passed(`${title} is patched${next ? '' : ' unless it is bundled'}${caveat}.`);
}

function inBundle(library: Library): string {
  return library.install
    ? 'and so measured through its telemetry hooks'
    : 'and so its calls are measured at the socket';
}

/** Next.js leaves out only the copy that the app itself would load. */
function isExternal(copy: InstalledPackage, { externals }: NextApp): boolean {
  return externals.includes(copy.name) && copy.isDirect;
}
