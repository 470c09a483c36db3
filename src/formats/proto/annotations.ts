// What any instruction may carry beside its attributes.
import { BackendConfig } from "../../ir/annotations/backend-config.js";
import { FrontendAttributes } from "../../ir/annotations/frontend-attributes.js";
import type { AnnotationDraft } from "../../ir/annotations/index.js";
import { ensure } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import type { PrintOptions } from "../../ir/print/instruction.js";
import type { Shape } from "../../ir/shape.js";
import { withoutMetadata, type Sharding } from "../../ir/sharding/sharding.js";
import { readWhole } from "../../ir/text/cursor.js";
import { escapeBytes, unescapeBytes } from "../../ir/text/strings.js";
import { memoized } from "../../ir/remembered.js";
import { metadataReader, payloadOf, type MetadataWriter } from "./metadata.js";
import { readOrigin, readStatistics, writeOrigin, writeStatistics } from "./provenance.js";
import type { Proto } from "./schema.js";
import { readSharding, writeSharding } from "./shardings.js";
import { textIfUtf8 } from "./strings.js";

export const readFrontendAttributes = ({ map = [] }: Proto<"FrontendAttributes">): FrontendAttributes | undefined =>
  FrontendAttributes.of(Object.fromEntries(map.map(({ key = "", value = "" }) => [key, value])));

export function writeFrontendAttributes(attributes: FrontendAttributes): Proto<"FrontendAttributes"> {
  const proto = { map: attributes.keys.map((key) => ({ key, value: attributes.get(key) })) };
  const isWhole =
    proto.map.every(({ value }) => !value?.includes("\ufffd")) ||
    readFrontendAttributes(proto)?.text === attributes.text;
  ensure(isWhole, () => "a frontend attribute is not UTF-8, which a protobuf demands of it");
  return proto;
}

/** Gives the annotations of each instruction of a module, and equal ones one object. */
export function annotationReader(
  module: Proto<"Module">,
): (proto: Proto<"Instruction">, shape: Shape) => AnnotationDraft | undefined {
  const metadataOf = metadataReader(module);
  const shardingOf = memoized(readSharding);
  const attributesOf = memoized(readFrontendAttributes);
  const configOfText = memoized((text: string) => BackendConfig.of(text));
  const configOf = memoized((bytes: Uint8Array) => {
    const text = textIfUtf8(bytes);
    return text === undefined
      ? readWhole(`"${escapeBytes(bytes)}"`, (cursor) => BackendConfig.read(cursor))
      : configOfText(text);
  });

  return (proto, shape) => {
    const { backend_config_payload: payload } = proto;
    const config = payload
      ? payloadOf(payload, module.payloads ?? [])
      : (proto.backend_config ?? proto.custom_call_opaque);
    const metadata = proto.metadata && metadataOf(proto.metadata);
    const statistics = proto.statistics_viz && readStatistics(proto.statistics_viz);
    const attributes = proto.frontend_attributes?.map && attributesOf(proto.frontend_attributes);
    // Only what is there is set: a sugared async start prints its own annotations over those of the op inside.
    let draft: AnnotationDraft | undefined;
    if (proto.sharding) (draft ??= {}).sharding = shardingOf(proto.sharding);
    if (attributes) (draft ??= {}).frontend_attributes = attributes;
    if (statistics) (draft ??= {}).statistics = statistics;
    if (proto.original_value) (draft ??= {}).origin = readOrigin(proto.original_value, shape);
    if (metadata) (draft ??= {}).metadata = metadata;
    if (config?.length) (draft ??= {}).backend_config = configOf(config);
    return draft;
  };
}

/** Gives the fields that hold the annotations of each instruction of a module. */
export function annotationWriter(
  metadataWriter: MetadataWriter,
  options: PrintOptions,
): (instr: Instruction) => Proto<"Instruction"> {
  const keepsMetadata = options.metadata !== false;
  const shardingOf = memoized((sharding: Sharding) =>
    writeSharding(keepsMetadata ? sharding : withoutMetadata(sharding)),
  );
  const attributesOf = memoized(writeFrontendAttributes);
  const configOf = memoized(({ text }: BackendConfig) =>
    text.startsWith('"') ? unescapeBytes(text.slice(1, -1)) : new TextEncoder().encode(text),
  );
  return ({ notes }) => ({
    sharding: notes.sharding && shardingOf(notes.sharding),
    frontend_attributes: notes.frontend_attributes && attributesOf(notes.frontend_attributes),
    statistics_viz: notes.statistics === undefined ? undefined : writeStatistics(notes.statistics),
    original_value: notes.origin === undefined ? undefined : writeOrigin(notes.origin),
    metadata: keepsMetadata ? notes.metadata && metadataWriter.write(notes.metadata) : undefined,
    backend_config: notes.backend_config && configOf(notes.backend_config),
  });
}
