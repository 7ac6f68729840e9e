import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/node/*.test.ts'],
    reporters: ['verbose'],
    testTimeout: 300_000,
    hookTimeout: 300_000,
    maxConcurrency: 8,
    // The files share one node, and each installs the chart with values of its own.
    fileParallelism: false,
  },
});
