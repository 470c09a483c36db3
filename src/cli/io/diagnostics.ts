// How a failure is told, and the exit codes: 1 for bad input or a failed check, 2 for wrong usage.
import { getSystemErrorMap } from "node:util";
import { CommanderError } from "commander";
import { HloError, type ErrorKind } from "../../ir/error.js";
import { exhaustionOf } from "../../ir/exhaustion.js";
import { describeFault } from "../../tools/diagnostic.js";
import { clearProgress, note, paint } from "./terminal.js";

/** Flags that make no sense, alone or together. */
export class UsageError extends Error {}

/** The library knows no flags, so the one that helps is named here. */
const REMEDIES: Readonly<Record<ErrorKind, string | undefined>> = {
  invalid: undefined,
  syntax: undefined,
  pipeline: undefined,
  crash: undefined,
  unsupported: undefined,
  "unknown-op": "--allow-unknown carries it along",
  "several-modules": "--module picks one",
  "no-entry": "--entry picks one",
  "unknown-target": "--plugin loads a file that declares a target, and 'hlo-opt run --fill-unknown' makes up values",
  "elided-constant": "--fill-elided gives it random values",
  "too-few-replicas": "replica_count or --replicas sets more",
  "too-few-partitions": "num_partitions or --partitions sets more",
  "replicas-disagree": "-o 'out{device}.npz' writes what each device has",
  "size-limit": "--max-file-size raises it",
  timeout: "--timeout sets the limit",
  "memory-limit": "--max-memory raises it",
  "address-space": "--engine=xla, which needs JAX, and --engine=interp have no such limit",
  "out-of-memory": undefined,
  "out-of-reach": "--outputs restricts which count",
  "no-jax": "--python or HLO_OPT_PYTHON names a Python that has JAX",
  "xla-refusal": undefined,
  "xla-abort": undefined,
};

export function withRemedy(message: string, kind: ErrorKind = "invalid"): string {
  const remedy = REMEDIES[kind];
  if (!remedy) return message;
  return `${message}${message.endsWith("?") ? "" : ";"} ${remedy}`;
}

/** Why a system call failed, as in "no such file or directory"; nothing for any other error. */
export const systemReason = (error: unknown): string | undefined =>
  error instanceof Error && "errno" in error && typeof error.errno === "number"
    ? getSystemErrorMap().get(error.errno)?.[1]
    : undefined;

/** Prints an error and sets the exit code. What is not the input's fault is thrown on, as it is a bug. */
export function reportFailure(error: unknown): void {
  clearProgress();
  process.exitCode = error instanceof UsageError ? 2 : 1;
  // Commander has printed its own message, or the help.
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else note(describeFault(faultOf(error), { paint, messageOf: ({ message, kind }) => withRemedy(message, kind) }));
}

function faultOf(error: unknown): HloError {
  if (error instanceof HloError) return error;
  const reason = error instanceof UsageError ? error.message : systemReason(error);
  const fault = reason === undefined ? exhaustionOf(error) : new HloError(reason);
  if (!fault) throw error;
  return fault;
}
