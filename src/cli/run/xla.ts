// The command's one XLA process, from the flags.
import type { Module } from "../../ir/module.js";
import type { XlaExecutable, XlaOptions } from "../../xla/index.js";
import { XlaSession } from "../../xla/session.js";
import type { DeviceFlags } from "../flags/devices.js";
import type { EngineFlags } from "../flags/engines.js";
import type { RunOptions } from "../flags/run.js";
import { warn } from "../io/terminal.js";

type Options = EngineFlags & RunOptions & DeviceFlags;

let session: XlaSession | undefined;

function sessionOptionsOf(options: Options): XlaOptions {
  const { python, platform, coordinator, processes = 1, processId = 0, timeout } = options;
  const { otherXlaFlags = [], xla_disable_hlo_passes, xla_allow_excess_precision: allowsExcess } = options;
  const flags = {
    ...Object.fromEntries(otherXlaFlags),
    ...(xla_disable_hlo_passes && { xla_disable_hlo_passes }),
    ...(allowsExcess !== undefined && { xla_allow_excess_precision: String(allowsExcess) }),
  };
  const cluster = coordinator === undefined ? undefined : { coordinator, processes, processId };
  return { python, platform, flags, cluster, timeout };
}

export function compileForXla(
  module: Module,
  options: Options & { readonly isRerun?: boolean },
): Promise<XlaExecutable> {
  const { seed, fillElided, fillUnknown, replicas, partitions, timeout, isRerun } = options;
  session ??= new XlaSession(sessionOptionsOf(options));
  return session.compile(module, {
    seed,
    fillElided,
    fillUnknown,
    replicas,
    partitions,
    timeout,
    warn: isRerun ? undefined : warn,
  });
}

export const closeXla = async (): Promise<void> => session?.close();
