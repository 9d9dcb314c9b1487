// esbuild would require `@opentelemetry/api` once for each of some sixty files, and read each name through a getter.
// This plugin requires it once. It also gives the inlined SDK the logs API of 1.10, which an app's 1.9 lacks.
import { createRequire } from 'node:module';

const API = '@opentelemetry/api';
const names = Object.keys(createRequire(import.meta.url)(API));
const contents = `
  const logger = { emit() {}, enabled: () => false };
  const withoutLogs = { SeverityNumber: { UNSPECIFIED: 0 }, createNoopLogger: () => logger };
  export const { ${names.join(', ')} } = { ...withoutLogs, ...require('${API}') };`;

export const oneApi = {
  name: 'one-api',
  setup(esbuild) {
    esbuild.onResolve({ filter: /^@opentelemetry\/api$/ }, ({ namespace }) =>
      namespace === 'one-api' ? { path: API, external: true } : { path: 'api', namespace: 'one-api' },
    );
    esbuild.onLoad({ filter: /./, namespace: 'one-api' }, () => ({ contents }));
  },
};
