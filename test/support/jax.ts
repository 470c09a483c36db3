// The tests that need real XLA use the JAX of HLO_OPT_PYTHON, or else of python3.
import { spawnSync } from "node:child_process";

export const PYTHON = process.env.HLO_OPT_PYTHON || "python3";

// A Python that was asked for must work, so that these tests cannot be skipped by a slip.
const LOOK_FOR_JAX = "import importlib.util, sys; sys.exit(importlib.util.find_spec('jax') is None)";
export const hasJax = Boolean(process.env.HLO_OPT_PYTHON) || spawnSync(PYTHON, ["-c", LOOK_FOR_JAX]).status === 0;

if (!hasJax) console.warn("Skipping the tests of real XLA: python3 has no JAX, and HLO_OPT_PYTHON is not set.");
