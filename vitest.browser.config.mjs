import { defineConfig } from "vitest/config";

// These need Chromium, on the PATH or named by CHROMIUM, so `npm test` leaves them out.
export default defineConfig({
  test: {
    include: ["test/browser/*.browser.ts"],
    fileParallelism: false,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000 } },
  },
});
