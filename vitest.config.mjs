import { defineConfig } from "vitest/config";

// Files share a process: loading Chevrotain unbundled takes longer than most of them run.
export default defineConfig({
  test: { include: ["test/**/*.test.ts"], isolate: false, maxWorkers: "100%", testTimeout: 120_000 },
});
