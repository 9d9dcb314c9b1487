// `npm audit` sees only what is installed, and our lock file is not shipped. So only exact versions, all the way down
// from "dependencies", put the version that is inlined into a user's tree.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

const manifestOf = (directory) => JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
const idOf = ({ name, version }) => `${name}@${version}`;

function locate(name, from) {
  const directory = join(from, 'node_modules', name);
  if (existsSync(directory)) return directory;
  return from === dirname(from) ? undefined : locate(name, dirname(from));
}

function pinnedBy(directory, pinned = new Set()) {
  for (const [name, range] of Object.entries(manifestOf(directory).dependencies ?? {})) {
    const installed = locate(name, directory);
    if (!installed || manifestOf(installed).version !== range || pinned.has(`${name}@${range}`)) continue;
    pinnedBy(installed, pinned.add(`${name}@${range}`));
  }
  return pinned;
}

/** Those of the packages in `directories` that the package at `root` does not pin. A peer's version is the app's choice. */
export function unpinned(root, directories) {
  const pinned = pinnedBy(resolve(root));
  const { peerDependencies = {} } = manifestOf(root);
  return [...directories]
    .map((directory) => manifestOf(resolve(root, directory)))
    .filter((manifest) => !pinned.has(idOf(manifest)) && !(manifest.name in peerDependencies))
    .map(idOf);
}
