// Builds dist/. Packages are inlined, since one file loads far faster than hundreds. What few apps need is in files of its own.
import { build } from 'esbuild';
import { execFileSync } from 'node:child_process';
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { oneApi } from './one-api.mjs';
import { unpinned } from './pins.mjs';
import { quickPriceTable } from './price-table.mjs';

const require = createRequire(import.meta.url);
const { name, version } = require('../package.json');
const inlined = new Set();
// Inlined ES modules use this only to make a `require`.
const REQUIRE_BASE = { 'import.meta.url': '__filename' };
// The API holds the state that all OpenTelemetry code shares.
const EXTERNAL = [name, '@opentelemetry/api'];
const NOTHING = 'data:text/javascript,';

const SDK_NODE = dirname(require.resolve('@opentelemetry/sdk-node'));
/** What a file that is built apart may take from src/. Anything else may hold state, of which it would get a second copy. */
const STATELESS = /\.lazy\.ts$|^src.wire.framing.frames\.ts$/;
const lazyEntries = new Set();

/** Each `*.lazy.ts` becomes a file beside the main one, and all of them share one clock. */
const siblingFiles = {
  name: 'sibling-files',
  setup(esbuild) {
    esbuild.onResolve({ filter: /real-clock\.cjs$/ }, () => ({ path: './real-clock.js', external: true }));
    esbuild.onResolve({ filter: /\.lazy\.ts$/ }, ({ path, resolveDir, kind }) => {
      if (kind === 'entry-point') return undefined;
      lazyEntries.add(relative('.', resolve(resolveDir, path)));
      return { path: `./${lazyFileOf(path)}`, external: true };
    });
  },
};
const lazyFileOf = (path) => basename(path).replace(/ts$/, 'js');

async function bundle(entry, options) {
  const result = await build({
    entryPoints: [entry],
    bundle: true,
    platform: 'node',
    format: 'cjs',
    target: 'node20',
    // The ES modules of @smithy/core, of which the unused parts can be left out.
    conditions: ['module'],
    inject: [require.resolve('./real-globals.mjs')],
    metafile: true,
    // In files of their own, which Node reads only under --enable-source-maps.
    sourcemap: 'linked',
    legalComments: 'none',
    logLevel: 'warning',
    external: EXTERNAL,
    alias: {
      '#sdk-node/create-from-env': join(SDK_NODE, 'create-from-env.mjs'),
      '#sdk-node/utils': join(SDK_NODE, 'utils.mjs'),
      // An undeclared import of `debug`, for its colours, which would inline whatever our dev tools happen to bring.
      'supports-color': NOTHING,
      // For sdk-node's own exporters, which never run. An app's bundler would follow it, and under pnpm not find it.
      '@grpc/grpc-js': NOTHING,
    },
    ...options,
  });
  for (const { inputs } of Object.values(result.metafile.outputs)) {
    for (const input of Object.keys(inputs)) {
      const directory = /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0];
      if (directory) inlined.add(directory);
    }
  }
  return result;
}

async function threadSource(entry, format) {
  const { outputFiles } = await bundle(entry, {
    format,
    write: false,
    minify: true,
    sourcemap: false,
    external: [],
    inject: [],
  });
  return JSON.stringify(outputFiles[0].text);
}

function licenceOf(directory) {
  const manifest = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
  const file = readdirSync(directory).find((entry) => /^licen[cs]e/i.test(entry));
  return {
    title: `${manifest.name} ${manifest.version} (${manifest.license})`,
    text: readFileSync(join(directory, file), 'utf8'),
  };
}

function writeNotices() {
  const titlesByText = new Map();
  for (const { title, text } of [...inlined].toSorted().map(licenceOf)) {
    titlesByText.set(text, [...(titlesByText.get(text) ?? []), title]);
  }
  const sections = [...titlesByText].map(([text, titles]) => `${titles.join('\n')}\n\n${text}`);
  writeFileSync(
    'dist/THIRD-PARTY-NOTICES.txt',
    ['These packages are inlined in this directory.', ...sections].join('\n\n----\n\n'),
  );
}

rmSync('dist', { recursive: true, force: true });
await bundle('src/index.ts', {
  outfile: 'dist/index.js',
  plugins: [oneApi, siblingFiles],
  define: {
    ...REQUIRE_BASE,
    BUNDLED_LOADER_THREAD: await threadSource('src/instrumentation/loader/loader-thread.ts', 'esm'),
    BUNDLED_SENDER_THREAD: await threadSource('src/sdk/export/sender-thread.ts', 'cjs'),
  },
  // A second copy, such as one inside an app's bundle, hands out the first one's state.
  footer: { js: `module.exports = globalThis[Symbol.for('${name}@${version}')] ??= module.exports;` },
});
for (const entry of lazyEntries) {
  const plugins = [oneApi, siblingFiles, quickPriceTable];
  const { metafile } = await bundle(entry, { outfile: join('dist', lazyFileOf(entry)), plugins, define: REQUIRE_BASE });
  const shared = Object.keys(metafile.inputs).find((input) => input.startsWith('src/') && !STATELESS.test(input));
  if (shared) throw new Error(`${entry} is built apart, so it must not import ${shared}.`);
}
await bundle('scripts/real-clock.cjs', { outfile: 'dist/real-clock.js', inject: [] });
await bundle('src/register.ts', { outfile: 'dist/register.js', inject: [] });
await bundle('src/instrument.ts', { outfile: 'dist/instrument.js', inject: [] });
await bundle('src/next.ts', { outfile: 'dist/next.js', inject: [] });
await bundle('src/next-edge.ts', { outfile: 'dist/next-edge.js', inject: [] });
await bundle('src/cli/main.ts', {
  outfile: 'dist/cli.js',
  plugins: [siblingFiles],
  define: REQUIRE_BASE,
  external: [...EXTERNAL, 'cross-spawn', 'protobufjs', 'valibot'],
});
await bundle('src/cli/view/page/main.tsx', {
  outfile: 'dist/page/main.js',
  platform: 'browser',
  format: 'iife',
  target: 'es2023',
  minify: true,
  sourcemap: false,
  inject: [],
  external: [],
});
for (const file of ['index.html', 'icon.svg']) copyFileSync(join('src/cli/view/page', file), join('dist/page', file));
writeNotices();

const hidden = unpinned('.', inlined);
if (hidden.length > 0) {
  throw new Error(`A user's audit would miss inlined code. Pin these in "dependencies": ${hidden.join(', ')}`);
}

const tsc = join(dirname(require.resolve('typescript/package.json')), 'bin/tsc');
execFileSync(process.execPath, [tsc, '-p', 'tsconfig.build.json'], { stdio: 'inherit' });
