// What a module's message says beside its computations.
import type { HeaderDraft } from "../../assembler/module.js";
import { FrontendAttributes } from "../../ir/annotations/frontend-attributes.js";
import { ensure, fail, HloError, resultOrFault } from "../../ir/error.js";
import { deviceCount } from "../../ir/groups.js";
import { LIMITS } from "../../ir/limits.js";
import { range } from "../../ir/lists.js";
import type { Header, Module } from "../../ir/module.js";
import type { Signature } from "../../ir/shape.js";
import { HeaderReader } from "../../parser/header.js";
import { ShapeReader } from "../../parser/shapes.js";
import { readFrontendAttributes, writeFrontendAttributes } from "./annotations.js";
import { parseDebugTable, parseRecoveryTable, printDebugTable, printRecoveryTable } from "./debug-tables.js";
import type { Proto } from "./schema.js";
import { readShape, writeShape } from "./shapes.js";
import { readSpelled } from "./spelled.js";

/** The fields of the `HloModule` line that a protobuf has no place for ride as frontend attributes of this prefix. */
const CARRIED = "hlo_opt.";

const RECOVERY = "origin_recovery_table";
const DEBUG = "debug_attributes";

/** The other way round: what only a protobuf says of a module, for when that module is written as one again. */
const unprinted = new WeakMap<Module, Proto<"Module">>();

export function keepUnprinted(module: Module, proto: Proto<"Module">): void {
  const { id, is_dynamic, device_type, device_assignment, use_auto_spmd_partitioning } = proto;
  const { cross_program_prefetches, spmd_output_sharding, spmd_parameters_shardings } = proto;
  const general = { id, is_dynamic, device_type, device_assignment, use_auto_spmd_partitioning };
  unprinted.set(module, { ...general, cross_program_prefetches, spmd_output_sharding, spmd_parameters_shardings });
}

function unprintedOf(module: Module): Proto<"Module"> {
  const kept = unprinted.get(module) ?? {};
  if (module.signatureChanges.length === 0) return kept;
  // These describe the old parameters and result.
  return { ...kept, cross_program_prefetches: [], spmd_output_sharding: undefined, spmd_parameters_shardings: [] };
}

function readCarried(attributes: FrontendAttributes | undefined, allowUnknown: boolean): Map<string, string> {
  const fields = new Map<string, string>();
  for (const key of attributes?.keys.filter((each) => each.startsWith(CARRIED)) ?? []) {
    const draft: HeaderDraft = {};
    readSpelled(key, attributes?.get(key) ?? "", (cursor) =>
      new HeaderReader(draft, new ShapeReader(cursor), allowUnknown).readField(key.slice(CARRIED.length), 0),
    );
    for (const [name, text] of draft.otherFields ?? []) fields.set(name, text);
  }
  return fields;
}

export function readHeader(
  proto: Proto<"Module">,
  allowUnknown: boolean,
  printInner: (module: Proto<"Module">) => string,
): HeaderDraft {
  const { parameters = [], result } =
    proto.host_program_shape ?? fail("the module has no host_program_shape; is the file cut short?");
  const { replica_count: replicaCount = 1, computation_count: partitionCount = 1 } = proto.device_assignment ?? {};
  ensure(Math.min(replicaCount, partitionCount) > 0, () => "device_assignment needs counts of at least 1");
  const attributes = readFrontendAttributes(proto.frontend_attributes ?? {});
  const otherFields = readCarried(attributes, allowUnknown);
  const recoveries = proto.original_value_recovery_table?.entries;
  if (recoveries) otherFields.set(RECOVERY, printRecoveryTable(recoveries, printInner));
  if (proto.debug_attributes) otherFields.set(DEBUG, printDebugTable(proto.debug_attributes));
  return {
    isScheduled: proto.schedule !== undefined,
    entryLayout: { parameters: parameters.map((shape) => readShape(shape)), result: readShape(result) },
    replicaCount,
    partitionCount,
    aliases: (proto.input_output_alias?.entries ?? []).map((alias) => ({
      outputIndex: alias.output_shape_index ?? [],
      parameter: alias.parameter_number ?? 0,
      parameterIndex: alias.parameter_shape_index ?? [],
      kind: alias.kind === "MUST_ALIAS" ? "must-alias" : "may-alias",
    })),
    donors: (proto.buffer_donor?.entries ?? []).map((donor) => ({
      parameter: donor.parameter_number ?? 0,
      parameterIndex: donor.parameter_shape_index ?? [],
    })),
    frontendAttributes: attributes?.filter((key) => !key.startsWith(CARRIED)),
    otherFields,
  };
}

export const writeSignature = ({ parameters, result }: Signature, names: readonly string[]): Proto<"ProgramShape"> => ({
  parameters: parameters.map(writeShape),
  result: writeShape(result),
  parameter_names: names,
});

/** The only place that a module's message has for its counts of replicas and partitions. */
function writeDevices(header: Header, earlier: Proto<"DeviceAssignment"> = {}): Proto<"DeviceAssignment"> | undefined {
  const { replicaCount, partitionCount } = header;
  if (earlier.replica_count === replicaCount && earlier.computation_count === partitionCount) return earlier;
  if (deviceCount(header) === 1) return undefined;
  ensure(
    deviceCount(header) <= LIMITS.devices,
    () => `the module has more devices than the limit of ${LIMITS.devices}`,
  );
  return {
    replica_count: replicaCount,
    computation_count: partitionCount,
    computation_devices: range(partitionCount).map((partition) => ({
      replica_device_ids: range(replicaCount).map((replica) => replica * partitionCount + partition),
    })),
  };
}

export function writeHeader(module: Module, parseInner: (text: string) => Proto<"Module">): Proto<"Module"> {
  const { header } = module;
  const kept = unprintedOf(module);
  const table = <T>(field: string, parse: (text: string) => T): T | undefined => {
    const text = header.otherFields.get(field);
    const value = text === undefined ? undefined : resultOrFault(() => parse(text));
    return value instanceof HloError ? fail(`the module's ${field}: ${value.message}`) : value;
  };
  const carried = [...header.otherFields].filter(([name]) => name !== RECOVERY && name !== DEBUG);
  const changes = Object.fromEntries(carried.map(([name, text]) => [CARRIED + name, text]));
  const attributes = FrontendAttributes.of(changes, header.frontendAttributes);
  const names = header.entryLayout.parameters.map((_, i) => `p${i}`);
  return {
    ...kept,
    host_program_shape: writeSignature(header.entryLayout, names),
    device_assignment: writeDevices(header, kept.device_assignment),
    input_output_alias: {
      entries: header.aliases.map(({ outputIndex, parameter, parameterIndex, kind }) => ({
        output_shape_index: outputIndex,
        parameter_number: parameter,
        parameter_shape_index: parameterIndex,
        kind: kind === "must-alias" ? "MUST_ALIAS" : "MAY_ALIAS",
      })),
    },
    buffer_donor: {
      entries: header.donors.map(({ parameter, parameterIndex }) => ({
        parameter_number: parameter,
        parameter_shape_index: parameterIndex,
      })),
    },
    frontend_attributes: attributes && writeFrontendAttributes(attributes),
    original_value_recovery_table: table(RECOVERY, (text) => parseRecoveryTable(text, parseInner)),
    debug_attributes: table(DEBUG, parseDebugTable),
  };
}
