// `npm start [-- --view [--port N]]`: runs app.mjs under the real preload, or under `streamscope view`.
// It asks the bundled provider unless OPENAI_BASE_URL is set.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { startProvider } from './provider.mjs';

const { view, port } = parseArgs({ options: { view: { type: 'boolean' }, port: { type: 'string' } } }).values;
const provider = await startProvider();
const { OPENAI_BASE_URL, OTEL_EXPORTER_OTLP_ENDPOINT } = process.env;
const env = {
  STREAMSCOPE_REPORT: 'terminal',
  OTEL_SERVICE_NAME: 'streamscope-example',
  ...(!OTEL_EXPORTER_OTLP_ENDPOINT && { OTEL_METRICS_EXPORTER: 'none' }),
  ...(!OTEL_EXPORTER_OTLP_ENDPOINT && !view && { OTEL_TRACES_EXPORTER: 'none' }),
  ...process.env,
  OPENAI_BASE_URL: OPENAI_BASE_URL || provider.url,
  DOWN_BASE_URL: `${provider.url}/down`,
  LIMITED_BASE_URL: `${provider.url}/limited`,
};
const launcher = view
  ? ['dist/cli.js', 'view', ...(port ? ['--port', port] : []), '--', process.execPath]
  : ['--require', 'streamscope/register'];

const source = OPENAI_BASE_URL ? 'OPENAI_BASE_URL' : 'the bundled provider';
console.log(`Eight streams from ${source}, under ${view ? 'streamscope view' : launcher.join(' ')}:\n`);
const child = spawn(process.execPath, [...launcher, 'examples/app.mjs'], {
  cwd: join(import.meta.dirname, '..'),
  env,
  stdio: 'inherit',
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill(signal));
const [code] = await once(child, 'exit');
provider.close();
process.exitCode = code ?? 1;
