import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { closedPort, ROOT, runNode } from './support/run-app.ts';
import { scratchDirectory } from './support/scratch.ts';

const doctor = (options) => runNode(() => [join(ROOT, 'dist/cli.js'), 'doctor'], options);
const installed = (path, name, version) => ({ [`node_modules/${path}/package.json`]: { name, version } });

test('a healthy set-up passes, lists its clients, hides its secrets and sends a span', async () => {
  const env = {
    OTEL_EXPORTER_OTLP_HEADERS: 'authorization=hunter2',
    OTEL_RESOURCE_ATTRIBUTES: 'service.name=shop,token=hunter2',
    STREAMSCOPE_CONTENT: 'Redacted',
  };
  const run = await doctor({ env });
  expect(run.stdout).toContain('STREAMSCOPE_CONTENT = redacted\n');
  expect(run.stdout).toMatch(/ok +openai 7\.\S+ \(node_modules\/openai\) is patched/);
  expect(run.stdout).toMatch(
    /ok +openai 4\.\S+ \(node_modules\/@llm-ports\/adapter-openai\/node_modules\/openai\) is patched/,
  );
  expect(run.stdout).toMatch(/ok +groq-sdk .* is measured at the socket/);
  expect(run.stdout).toMatch(/ok +ai 5\.\S+ .* is measured at the socket/);
  expect(run.stdout.includes('does not show HTTP/2')).toBe(process.version.startsWith('v20.'));
  expect(run.stdout).toContain(`took a test span, in trace ${run.spans[0].traceId}`);
  expect(run.stdout).not.toContain('hunter2');
  expect([run.exit, run.exports[0].headers.authorization]).toEqual([0, 'hunter2']);
});

test.each([
  ['22.16.0', true],
  ['22.17.0', false],
  ['24.0.2', true],
  ['24.1.0', false],
])('on Node %s, it is %s that Bedrock gets a warning about HTTP/2', async (version, isWarned) => {
  const pretend = `data:text/javascript,Object.defineProperty(process.versions, 'node', { value: '${version}' })`;
  const run = await runNode(() => ['--import', pretend, join(ROOT, 'dist/cli.js'), 'doctor']);
  expect(run.stdout.includes('Use Node 24.1 or later, or Node 22 from 22.17.')).toBe(isWarned);
});

test('each problem comes with its fix, and a failure sets the exit code', async () => {
  const cwd = scratchDirectory({
    ...installed('openai', 'openai', '99.0.0'),
    'node_modules/openai/index.js': '',
    ...installed('@opentelemetry/api', '@opentelemetry/api', '1.11.0'),
    ...installed('tool/node_modules/@opentelemetry/api', '@opentelemetry/api', '1.10.0'),
    ...installed('tool', 'tool', '1.0.0'),
    ...installed('@openai/agents-realtime', '@openai/agents-realtime', '1.0.0'),
    ...installed('openlit', 'openlit', '1.0.0'),
  });
  const env = {
    OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `http://127.0.0.1:${await closedPort()}/v1/metrics`,
    STREAMSCOPE_CONTNET: 'full',
    OTEL_SDK_DISABLED: 'true',
  };
  const run = await doctor({ cwd, env, collect: (_, response) => response.writeHead(401).end() });
  const problems = [...run.stdout.matchAll(/^ {2}(warn|FAIL) {2}(.*)\n +Fix: (.*)/gm)].map(([, ...parts]) =>
    parts.join(' | '),
  );
  expect(problems).toEqual(
    [
      /^FAIL \| STREAMSCOPE_CONTNET .* STREAMSCOPE_CONTENT/,
      /^FAIL \| OTEL_SDK_DISABLED/,
      /^warn \| .* OTEL_SERVICE_NAME/,
      /^warn \| openai 99\.0\.0 .* only the socket sees its calls.* Install a version/,
      /^warn \| @openai\/agents-realtime .* WebSockets.* not measured.* observeStream/,
      /^FAIL \| @opentelemetry\/api .*1\.11\.0.*1\.10\.0/,
      /^warn \| openlit .* counted twice/,
      /^FAIL \| .* HTTP status 401.* OTEL_EXPORTER_OTLP_HEADERS/,
      /^FAIL \| .* ECONNREFUSED.* Start a collector/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(run.exit).toBe(1);
});

test('an unknown command shows the usage', async () => {
  const run = await runNode(() => [join(ROOT, 'dist/cli.js'), 'docter']);
  expect([run.exit, run.stderr]).toEqual([2, expect.stringContaining('Usage: streamscope doctor')]);
});

test('a standard variable that is not honoured is named as such', async () => {
  const honoured = {
    OTEL_EXPORTER_OTLP_TRACES_TIMEOUT: '9000',
    OTEL_BLRP_SCHEDULE_DELAY: '10',
    OTEL_LOG_LEVEL: 'none',
  };
  const run = await doctor({ env: { ...honoured, OTEL_CONFIG_FILE: 'otel.yaml', OTEL_BLRP_MAX_QUEUE_SIZE: '5' } });
  expect(run.stdout.match(/(?<=does not honour )\w+/g)).toEqual(['OTEL_BLRP_MAX_QUEUE_SIZE', 'OTEL_CONFIG_FILE']);
});

const NEXT_APP = {
  'package.json': { dependencies: { next: '16' } },
  ...installed('@vercel/otel', '@vercel/otel', '2.3.0'),
};
const IMPORTS = `import { registerOTel } from '@vercel/otel'; import { register as measure } from 'streamscope/next';`;

/** What the doctor says of an app that has these files and the real `openai`. */
async function diagnose(files, env = {}) {
  const cwd = scratchDirectory({ ...installed('tool', 'tool', '1.0.0'), ...files });
  symlinkSync(join(ROOT, 'node_modules/openai'), join(cwd, 'node_modules/openai'));
  return (await doctor({ cwd, env })).stdout;
}

test('a client that Next.js bundles is not called patched, and one that it leaves out is', async () => {
  const bundled = await diagnose({ 'next.config.js': `// serverExternalPackages: ['openai']` });
  expect(bundled).toMatch(/ok +openai .* is bundled by Next\.js.* at the socket.* serverExternalPackages/);
  expect(bundled).toMatch(/warn +There is no instrumentation file.*\n.*export \{ register \} from 'streamscope\/next'/);
  expect(bundled).not.toContain('patched');

  const external = await diagnose({
    'next.config.ts': `export default { assetPrefix: 'https://cdn', serverExternalPackages: ['pg', "openai"] };`,
    'src/instrumentation.ts': `export { register } from 'streamscope/next';`,
    ...installed('tool/node_modules/openai', 'openai', '6.0.0'),
  });
  expect(external).toMatch(/ok +src\/instrumentation\.ts loads streamscope\/next/);
  expect(external).toMatch(/ok +openai 7.* is patched\./);
  expect(external).toMatch(/ok +openai 6.* is bundled by Next\.js.* at the socket\.\n/);
});

test('nor is a client of an app whose scripts run a bundler', async () => {
  const text = await diagnose({ 'package.json': { scripts: { build: 'esbuild app.ts --bundle' } } });
  expect(text).toMatch(/ok +openai .* may be bundled by esbuild/);
  expect(text).not.toContain('patched');
});

test.for([
  [
    `export function register() { registerOTel(); }`,
    /warn +@vercel\/otel has no meter provider.*\n.*streamscope\/next/,
  ],
  [`${IMPORTS} export function register() { registerOTel(); measure(); }`, /ok +@vercel\/otel starts first/],
  [`${IMPORTS} export function register() { measure(); registerOTel(); }`, /warn +@vercel\/otel starts second/],
] as const)('beside @vercel/otel, the advice fits the instrumentation file: %#', async ([source, advice]) => {
  const text = await diagnose({ ...NEXT_APP, 'instrumentation.js': source });
  expect(text).toMatch(advice);
  expect(text).not.toContain('Fix: If it does, preload');
});

test('gRPC in a Next.js app gets a warning', async () => {
  const env = {
    OTEL_EXPORTER_OTLP_METRICS_PROTOCOL: 'grpc',
    OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `http://127.0.0.1:${await closedPort()}`,
  };
  expect(await diagnose(NEXT_APP, env)).toMatch(/warn +gRPC .* standalone/);
});

test('the test export reads quoted variables as the preload does', async () => {
  const run = await doctor({ env: { OTEL_SERVICE_NAME: '"shop"', OTEL_EXPORTER_OTLP_HEADERS: '"x-team=search"' } });
  expect(run.spans[0].resource['service.name']).toBe('shop');
  expect(run.exports.map(({ headers }) => headers['x-team'])).toEqual(['search', 'search']);
});
