import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

function writeFiles(directory, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), typeof text === 'string' ? text : JSON.stringify(text));
  }
}

/** A directory with `files` in it, which goes when the test ends. */
export function scratchDirectory(files = {}, parent = tmpdir()) {
  mkdirSync(parent, { recursive: true });
  const directory = mkdtempSync(join(parent, 'streamscope-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  writeFiles(directory, files);
  return directory;
}
