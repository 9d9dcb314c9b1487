import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { ROOT } from './run-app.ts';

export const exec = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 26 });
export const install = (cwd, ...packages) =>
  exec(cwd, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', '--loglevel=error', ...packages);

/** Packs the package for one file of tests, and gives a function that tells where. */
export function packedTarball() {
  let directory;
  let tarball;
  beforeAll(() => {
    directory = mkdtempSync(join(tmpdir(), 'streamscope-pack-'));
    tarball = join(directory, exec(ROOT, 'npm', 'pack', '--pack-destination', directory).trim().split('\n').at(-1));
  });
  afterAll(() => rmSync(directory, { recursive: true, force: true }));
  return () => tarball;
}
