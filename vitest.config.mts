import { defineConfig } from 'vitest/config';

// `npm test` runs the first. The others need a package registry or minutes of time, and have scripts of their own.
const suite = (name: string, include: string, timeoutMs: number, more = {}) => ({
  test: {
    name,
    include: [include],
    testTimeout: timeoutMs,
    hookTimeout: timeoutMs,
    setupFiles: ['test/support/seed.ts'],
    ...more,
  },
});

export default defineConfig({
  test: {
    maxWorkers: 2,
    maxConcurrency: 2,
    projects: [
      suite('main', 'test/**/*.test.ts', 120_000, { exclude: ['test/{browser,e2e,live,package,stress}/**'] }),
      suite('browser', 'test/browser/*.test.ts', 120_000, { expect: { poll: { timeout: 60_000 } } }),
      suite('live', 'test/live/*.test.ts', 300_000, { globalSetup: 'test/live/support/setup.ts' }),
      suite('package', 'test/package/*.test.ts', 900_000),
      suite('stress', 'test/stress/*.test.ts', 600_000),
    ],
  },
});
