// `npm start`: runs app.mjs under the real preload, against the bundled provider unless OPENAI_BASE_URL is set.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { startProvider } from './provider.mjs';

const provider = await startProvider();
const { OPENAI_BASE_URL, OTEL_EXPORTER_OTLP_ENDPOINT } = process.env;
const env = {
  STREAMSCOPE_REPORT: 'terminal',
  OTEL_SERVICE_NAME: 'streamscope-example',
  ...(!OTEL_EXPORTER_OTLP_ENDPOINT && { OTEL_TRACES_EXPORTER: 'none', OTEL_METRICS_EXPORTER: 'none' }),
  ...process.env,
  OPENAI_BASE_URL: OPENAI_BASE_URL || provider.url,
  DOWN_BASE_URL: `${provider.url}/down`,
};

console.log(
  `Five streams from ${OPENAI_BASE_URL ? 'OPENAI_BASE_URL' : 'the bundled provider'}, under --require streamscope/register:\n`,
);
const app = spawn(process.execPath, ['--require', 'streamscope/register', 'examples/app.mjs'], {
  cwd: join(import.meta.dirname, '..'),
  env,
  stdio: 'inherit',
});
const [code] = await once(app, 'exit');
provider.close();
process.exitCode = code ?? 1;
