// Reads what an instruction's metadata says about the program that it came from.
import type { Instruction } from "./instruction.js";
import type { Module } from "./module.js";
import { escapeString, unescapeString } from "./strings.js";

/** A place in the program that a module was compiled from. */
export interface SourcePosition {
  readonly file: string;
  /** 0 if unknown. */
  readonly line: number;
  readonly functionName?: string | undefined;
}

/** Strings match whole, so that a key is never found inside one; and lazily, which takes no stack. */
const FIELD = /([\w.-]+)=(?:"(.*?(?<!\\)(?:\\\\)*)"|(-?\d+))/g;

const fieldsOf = (metadata = ""): RegExpExecArray[] => [...metadata.matchAll(FIELD)];

function field({ annotations }: Instruction, key: string): string | undefined {
  for (const [, name, string, number] of fieldsOf(annotations.metadata)) {
    if (name === key) return number ?? unescapeString(string ?? "");
  }
  return undefined;
}

/** The framework's name for the operation, such as `jit(loss)/dot_general`. */
export const opNameOf = (instr: Instruction): string | undefined => field(instr, "op_name");

/** Where the operation was written: from its metadata, or from the innermost frame in the stack-frame tables. */
export function sourcePositionOf(module: Module, instr: Instruction): SourcePosition | undefined {
  const file = field(instr, "source_file");
  if (file) return { file, line: Number(field(instr, "source_line") ?? 0) };
  const tables = module.header.stackFrames;
  const row = <T>(rows: readonly T[] | undefined, id = 0): T | undefined => rows?.[id - 1];
  const frame = row(tables?.stackFrames, Number(field(instr, "stack_frame_id") ?? 0));
  const location = row(tables?.fileLocations, frame?.get("file_location_id"));
  const fileName = row(tables?.fileNames, location?.get("file_name_id"));
  if (fileName === undefined) return undefined;
  const functionName = row(tables?.functionNames, location?.get("function_name_id"));
  return {
    file: unescapeString(fileName),
    line: location?.get("line") ?? 0,
    functionName: functionName && unescapeString(functionName),
  };
}

/** `file:line`, or the file alone if the line is unknown. */
export function describeSource(module: Module, instr: Instruction): string | undefined {
  const position = sourcePositionOf(module, instr);
  return position && (position.line > 0 ? `${position.file}:${position.line}` : position.file);
}

/** The id is usually the last field, and then no string can hide it. */
function findFrameId(metadata: string): RegExpExecArray | undefined {
  FIELD.lastIndex = Math.max(metadata.lastIndexOf(" stack_frame_id="), 0);
  const last = metadata.includes('"', FIELD.lastIndex) ? undefined : FIELD.exec(metadata);
  FIELD.lastIndex = 0;
  return last?.[1] === "stack_frame_id" ? last : fieldsOf(metadata).find(([, key]) => key === "stack_frame_id");
}

/** The metadata with another `stack_frame_id`, or with none for 0. `undefined` if nothing is left. */
export function renumberStackFrame(metadata: string, renumber: (id: number) => number): string | undefined {
  const found = metadata.includes("stack_frame_id=") ? findFrameId(metadata) : undefined;
  if (!found) return metadata;
  const id = renumber(Number(found[3]));
  if (id === Number(found[3])) return metadata;
  const before = metadata.slice(0, found.index);
  const after = metadata.slice(found.index + found[0].length);
  if (id > 0) return `${before}stack_frame_id=${id}${after}`;
  const rest = before === "{" ? before + after.trimStart() : before.trimEnd() + after;
  return rest === "{}" ? undefined : rest;
}

/** A sharding as it is compared, and as it prints without metadata. */
export function withoutShardingMetadata(sharding: string): string {
  if (!sharding.includes("metadata=")) return sharding;
  let kept = "";
  let from = 0;
  let depth = 0;
  for (const { 0: mark, index } of sharding.matchAll(/,? metadata=\{|".*?(?<!\\)(?:\\\\)*"|[{}]/g)) {
    if (depth > 0) {
      depth += mark.endsWith("{") ? 1 : mark === "}" ? -1 : 0;
      from = index + mark.length;
    } else if (mark.endsWith("={")) {
      kept += sharding.slice(from, index);
      depth = 1;
    }
  }
  return kept + sharding.slice(from);
}

/** The instruction's metadata with its file and line spelled out, for a module without the stack-frame tables. */
export function selfContainedMetadata(module: Module, instr: Instruction): string | undefined {
  const position = field(instr, "source_file") ? undefined : sourcePositionOf(module, instr);
  const spelled = position ? `source_file="${escapeString(position.file)}" source_line=${position.line}` : "";
  const replace = (whole: string, name: string): string => (name === "stack_frame_id" ? spelled : whole);
  return instr.annotations.metadata?.replace(FIELD, replace).replace(/ \}$/, "}");
}
