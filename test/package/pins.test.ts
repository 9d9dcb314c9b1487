// The check that fails the build when a user's audit would miss inlined code.
import { expect, test } from 'vitest';
import { unpinned } from '../../scripts/pins.mjs';
import { scratchDirectory } from '../support/scratch.ts';

test('only exact versions, all the way down from the dependencies, count as pinned', () => {
  const installed = {
    'node_modules/exact': { name: 'exact', version: '1.0.0', dependencies: { deep: '1.0.0', twice: '^2.0.0' } },
    'node_modules/exact/node_modules/twice': { name: 'twice', version: '2.0.0' },
    'node_modules/twice': { name: 'twice', version: '1.0.0' },
    'node_modules/deep': { name: 'deep', version: '1.0.0', dependencies: { exact: '1.0.0' } },
    'node_modules/ranged': { name: 'ranged', version: '1.0.0', dependencies: { below: '1.0.0' } },
    'node_modules/below': { name: 'below', version: '1.0.0' },
    'node_modules/dev': { name: 'dev', version: '1.0.0' },
    'node_modules/peer': { name: 'peer', version: '1.0.0' },
  };
  const root = scratchDirectory({
    'package.json': {
      dependencies: { exact: '1.0.0', twice: '1.0.0', ranged: '^1.0.0' },
      devDependencies: { dev: '1.0.0' },
      peerDependencies: { peer: '^1.0.0' },
    },
    ...Object.fromEntries(Object.entries(installed).map(([path, manifest]) => [`${path}/package.json`, manifest])),
  });
  expect(unpinned(root, Object.keys(installed))).toEqual(['twice@2.0.0', 'ranged@1.0.0', 'below@1.0.0', 'dev@1.0.0']);
});
