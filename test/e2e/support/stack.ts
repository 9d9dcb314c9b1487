// The running stack: its addresses, its containers, and apps that export to it.
import { inject, vi } from 'vitest';
import { runApp } from '../../support/run-app.ts';
import { COMPOSE_FILES, run } from './docker.ts';

const { project, env } = inject('stack');

export const urlOf = (portName) => `http://127.0.0.1:${env[`STACK_${portName}_PORT`]}`;

export const compose = (...args) =>
  run('docker', ['compose', ...COMPOSE_FILES.flatMap((file) => ['--file', file]), '--project-name', project, ...args], {
    env,
  });

/** Retries until `check` stops throwing, and gives its result. */
export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 250 });

export async function getJson(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(20_000) });
  if (!response.ok) throw new Error(`${response.status} from ${url}: ${await response.text()}`);
  return response.json();
}

export function runService(service, app, options = {}) {
  const exporting = {
    OTEL_SERVICE_NAME: service,
    OTEL_EXPORTER_OTLP_ENDPOINT: urlOf('OTLP_HTTP'),
    OTEL_EXPORTER_OTLP_PROTOCOL: undefined,
    // On a busy machine, the default could pass before the last export is through.
    STREAMSCOPE_EXIT_TIMEOUT_MS: '30000',
  };
  return runApp(app, { ...options, env: { ...exporting, ...options.env } });
}
