import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/e2e/*.test.ts'],
    globalSetup: ['test/e2e/support/setup.ts'],
    // The files share one stack, and one of them stops parts of it.
    fileParallelism: false,
    // More apps at once would starve each other of CPU, which is an incident of its own.
    maxConcurrency: 2,
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
