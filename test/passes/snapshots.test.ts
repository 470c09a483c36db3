import { builtInPasses } from "../../src/passes/registry.js";
import { snapshotTests } from "../../src/testing/index.js";

snapshotTests(new URL(".", import.meta.url), { plugins: builtInPasses });
