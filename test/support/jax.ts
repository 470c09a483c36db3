// The tests that need real XLA use the JAX of HLO_OPT_PYTHON, or else of python3.
import { spawnSync } from "node:child_process";
import { describe } from "vitest";

export const PYTHON = process.env.HLO_OPT_PYTHON || "python3";

// A Python that was asked for must work, so that these tests cannot be skipped by a slip.
const LOOK_FOR_JAX = "import importlib.util, sys; sys.exit(importlib.util.find_spec('jax') is None)";
const hasJax = Boolean(process.env.HLO_OPT_PYTHON) || spawnSync(PYTHON, ["-c", LOOK_FOR_JAX]).status === 0;

/** `describe`, for tests that are skipped where there is no JAX. */
export function describeWithJax(name, body) {
  if (!hasJax) console.warn(`Skipping "${name}": python3 has no JAX, and HLO_OPT_PYTHON names no other Python.`);
  describe.skipIf(!hasJax)(name, body);
}
