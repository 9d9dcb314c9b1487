import { build } from 'esbuild';
import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { ROOT, runApp } from '../support/run-app.ts';

const [MAJOR, MINOR] = process.versions.node.split('.').map(Number);
/** Whether Node publishes its HTTP/2 streams. */
export const SEES_HTTP2 = MAJOR > 24 || (MAJOR === 24 && MINOR >= 1) || (MAJOR === 22 && MINOR >= 17);

/** What `outcomes` gives for a stream and a whole response that were served and counted once. */
export const STREAMED = ['finished 5'];
export const WHOLE = ['whole 5'];

/** For each span of a call to `model`: how it ended, then its error's type or its output tokens. */
export function outcomes(run, model) {
  return run.callsTo(model).map(({ attributes }) => {
    const detail = attributes['error.type'] ?? attributes['gen_ai.usage.output_tokens'];
    return `${attributes['gen_ai.stream.end_reason'] ?? 'whole'} ${detail}`;
  });
}

/** Runs an app with and without the preload, which must make no difference to what it returns or sends. */
export async function runUnnoticed(app, options) {
  const [run, control] = await Promise.all([runApp(app, options), runApp(app, { ...options, preload: [] })]);
  // A CommonJS app that waits for ever exits with 0.
  expect(run.stdout).toContain('RESULT');
  expect(run.result).toEqual(control.result);
  expect(run.requests).toEqual(control.requests);
  expect(run.stderr).not.toContain('streamscope');
  return run;
}

/** The path of a minified bundle of some packages, for the `loadFrom` of this file's apps. */
export function bundleOf(...names) {
  const outfile = join(ROOT, '.scratch', `bundle-${randomUUID()}.mjs`);
  const imports = names.map((name, index) => `import * as module${index} from '${name}';`);
  const contents = `${imports.join('')} export default { ${names.map((name, index) => `'${name}': module${index}`)} };`;
  const banner = { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" };
  const stdin = { contents, resolveDir: ROOT };
  beforeAll(
    async () =>
      void (await build({ stdin, banner, outfile, bundle: true, minify: true, platform: 'node', format: 'esm' })),
  );
  afterAll(() => rmSync(outfile));
  return outfile;
}
