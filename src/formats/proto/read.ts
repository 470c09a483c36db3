import { BinaryReader } from "@bufbuild/protobuf/wire";
import { ensure, fail, HloError, restated, resultOrFault } from "../../ir/error.js";
import type { Literal } from "../../ir/literal.js";
import { withLineFeeds } from "../../ir/text/encoding.js";
import { Source } from "../../ir/text/source.js";
import { blamingCut, parsePastNoise } from "../../parser/attempts.js";
import type { ReadOptions, Snapshot } from "../format.js";
import { decodeMessage } from "./binary.js";
import { binaryContainer, textContainer, type Container } from "./containers.js";
import { readRunValue, readSerializedValue } from "./literals.js";
import { readModuleProto, type ModuleOptions } from "./read-module.js";
import type { MessageName, Proto, Remarks } from "./schema.js";
import { parseMessage, TextCursor } from "./text.js";

const CUT_SHORT = "this snapshot is cut short; copy or dump the whole file, as binary";

/** Every container, as the one that holds the most. */
function asSnapshot(container: Container, read: <N extends MessageName>(name: N) => Proto<N>): Proto<"HloSnapshot"> {
  if (container === "HloSnapshot") return read(container);
  return { hlo: container === "HloProto" ? read(container) : { hlo_module: read(container) } };
}

/** Runs `action`, and says of its fault what it concerns. */
function concerning<T>(what: string, { $offset = 0 }: Remarks, { source }: ModuleOptions, action: () => T): T {
  const result = resultOrFault(action);
  if (!(result instanceof HloError)) return result;
  const reword = (message: string): string => (what ? `${what}: ${message}` : message);
  throw restated(result, { reword, span: result.span ?? source?.locate($offset) });
}

/** `tail` has the values that follow a delimited snapshot. */
function convert(proto: Proto<"HloSnapshot">, options: ModuleOptions, tail?: Uint8Array): Snapshot {
  const { hlo_module: message = {}, partitions, version = 0 } = proto.hlo ?? {};
  const module = concerning("", message, options, () => {
    ensure(version === 0, () => `version ${version} of the snapshot format is unknown`);
    return readModuleProto(message, options);
  });
  const readValue = (what: string, value: Proto<"Literal">): Literal =>
    concerning(what, value, options, () => readRunValue(value));
  let taken = 0;
  const readFromTail = (descriptor: Proto<"LiteralDescriptor">, i: number): Literal =>
    concerning(`argument ${i}`, descriptor, options, () => {
      const { argument_size_bytes: size = 0, version: valueVersion = 0 } = descriptor;
      ensure(valueVersion === 0, () => `version ${valueVersion} of its format is unknown`);
      ensure(!!tail && size >= 0 && taken + size <= tail.length, () => CUT_SHORT);
      return readSerializedValue(tail.subarray(taken, (taken += size)));
    });
  const readInputs = ({ arguments: values, arguments_descriptors: descriptors = [] }: Proto<"Inputs">): Literal[] =>
    values?.map((value, i) => readValue(`argument ${i}`, value)) ?? descriptors.map(readFromTail);

  const inputs = partitions ?? (proto.arguments || proto.result ? [{ arguments: proto.arguments }] : undefined);
  const lists = inputs?.map(readInputs);
  ensure(taken === (tail?.length ?? 0), () => "this snapshot has bytes after its last argument");
  return { module, arguments: lists, result: proto.result && readValue("the result", proto.result) };
}

/** The message that its length leads, and what follows it. */
function splitDelimited(bytes: Uint8Array): [message: Uint8Array, tail: Uint8Array] {
  const reader = new BinaryReader(bytes);
  try {
    return [reader.bytes(), bytes.subarray(reader.pos)];
  } catch {
    return fail(CUT_SHORT, { kind: "syntax" });
  }
}

/** Reads an HloModuleProto, an HloProto, an HloSnapshot or an HloUnoptimizedSnapshot. It does not verify. */
export function readBinaryProto(bytes: Uint8Array, { sourceName, allowUnknown = false }: ReadOptions = {}): Snapshot {
  const result = resultOrFault(() => {
    const container = binaryContainer(bytes);
    const [message, tail] = container === "delimited" ? splitDelimited(bytes) : [bytes];
    const proto = asSnapshot(container === "delimited" ? "HloProto" : container, (name) =>
      decodeMessage(name, message),
    );
    return convert(proto, { allowUnknown }, tail);
  });
  if (result instanceof HloError) throw restated(result, { sourceName });
  return result;
}

/** What protobuf's `DebugString` puts first. */
const DEBUG_MARK = /goo\.gle\/\w+/y;

/** As `readBinaryProto`, from protobuf's text form. */
export function readTextProto(text: string, options: ReadOptions = {}): Snapshot {
  const { allowUnknown = false } = options;
  const source = new Source(withLineFeeds(text), options);
  const parse = (visible: string): Proto<"HloSnapshot"> => {
    const cursor = new TextCursor(source, visible);
    cursor.take(DEBUG_MARK);
    return asSnapshot(textContainer(cursor), (name) => parseMessage(name, cursor, allowUnknown));
  };
  const { result, visible } = parsePastNoise(source, "pbtxt", parse);
  if (result instanceof HloError) throw blamingCut(result, source, visible);
  return convert(result, { source, allowUnknown });
}
