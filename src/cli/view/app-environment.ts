import { join } from 'node:path';
import { variable } from '../../config/environment.ts';

/** What makes the page complete and live. A value of the user's own is kept. */
const DEFAULTS = {
  STREAMSCOPE_STREAM_CHUNK_CAPTURE: 'full',
  STREAMSCOPE_STALL_AFTER_MS: '2000',
  OTEL_BSP_SCHEDULE_DELAY: '100',
};

/** The environment in which a command sends all of its traces to `url`, and no OTLP anywhere else. */
export function appEnvironment(url: string): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('OTEL_EXPORTER_OTLP_'));
  const defaults = Object.entries(DEFAULTS).filter(([name]) => !variable(name));
  // A signal's own variables win over the general ones, and dotenv would add them from the app's `.env`.
  const endpoints = ['traces', 'metrics', 'logs'].flatMap((signal) => [
    [`OTEL_EXPORTER_OTLP_${signal.toUpperCase()}_ENDPOINT`, `${url}/v1/${signal}`],
    [`OTEL_EXPORTER_OTLP_${signal.toUpperCase()}_PROTOCOL`, 'http/protobuf'],
  ]);
  const preload = `--require ${JSON.stringify(join(__dirname, 'register.js'))}`;
  return {
    ...Object.fromEntries([...inherited, ...defaults, ...endpoints]),
    NODE_OPTIONS: `${preload} ${process.env.NODE_OPTIONS ?? ''}`.trim(),
    OTEL_SDK_DISABLED: 'false',
    OTEL_TRACES_EXPORTER: 'otlp',
    OTEL_TRACES_SAMPLER: 'always_on',
  };
}
