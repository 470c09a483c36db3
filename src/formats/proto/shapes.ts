import { isElementType } from "../../ir/element-type.js";
import { ensure, fail } from "../../ir/error.js";
import { layoutDetails, type Layout } from "../../ir/layout.js";
import { LIMITS } from "../../ir/limits.js";
import { isPermutation } from "../../ir/lists.js";
import { remembered } from "../../ir/remembered.js";
import {
  arrayShape,
  asArray,
  bufferShape,
  isArray,
  minorToMajor,
  OPAQUE,
  TOKEN,
  tupleShape,
  UNBOUNDED,
  type ArrayShape,
  type Shape,
} from "../../ir/shape.js";
import { ENUMS } from "./fields.js";
import { NO_SIZE, type EnumValue, type Proto } from "./schema.js";

type TypeName = EnumValue<"PrimitiveType">;

const TYPE_NAMES = new Map<string, TypeName>(ENUMS.PrimitiveType.map((name) => [name.toLowerCase(), name]));
const nameOfType = (type: string): TypeName =>
  TYPE_NAMES.get(type === "opaque" ? "opaque_type" : type) ?? fail(`a protobuf has no type ${type}`);

function readSparseType(name: TypeName | undefined): string | undefined {
  if (!name || name === "PRIMITIVE_TYPE_INVALID") return undefined;
  return name.startsWith("U") ? name.toLowerCase() : fail(`a layout's indices cannot be of type ${name}`);
}

function readLayout(proto: Proto<"Layout">, rank: number): Layout | undefined {
  const { minor_to_major: order = [] } = proto;
  if (order.length === 0 && rank > 0) return undefined;
  ensure(isPermutation(order, rank), () => `the layout {${order.join()}} does not order ${rank} dimensions`);
  const details = layoutDetails({
    tiles: proto.tiles?.map(({ dimensions = [] }) => dimensions.map((size) => (size === NO_SIZE ? "*" : size))),
    tailAlignment: proto.tail_padding_alignment_in_elements || undefined,
    indexType: readSparseType(proto.index_primitive_type),
    pointerType: readSparseType(proto.pointer_primitive_type),
    elementBits: proto.element_size_in_bits,
    memorySpace: proto.memory_space,
    splits: proto.split_configs?.map(({ dimension = 0, split_indices = [] }) => ({
      dimension,
      indices: split_indices,
    })),
    prefixBytes: proto.dynamic_shape_metadata_prefix_bytes,
  });
  return { minorToMajor: order, details };
}

function readArray(proto: Proto<"Shape">): ArrayShape {
  const { element_type, dimensions = [], is_dynamic_dimension, layout, $unknown } = proto;
  const type = element_type?.toLowerCase() ?? "";
  const rank = dimensions.length;
  ensure(isElementType(type), () => `a shape has no element type that is known${$unknown ? `, but ${$unknown}` : ""}`);
  ensure(rank <= LIMITS.nesting, () => `the rank is above the limit of ${LIMITS.nesting}`);
  ensure(
    (is_dynamic_dimension?.length ?? rank) === rank,
    () => "is_dynamic_dimension needs one flag for each dimension",
  );
  const dims = dimensions.map((size) => {
    ensure(size >= 0 || size === NO_SIZE, () => `a dimension cannot have the size ${size}`);
    return size === NO_SIZE ? UNBOUNDED : size;
  });
  const dynamic = dims.map((size, d) => size === UNBOUNDED || is_dynamic_dimension?.[d] === true);
  return arrayShape(type, dims, layout && readLayout(layout, rank), dynamic);
}

/** The decoder gives equal shapes one message, and so they are one shape. */
const known = new WeakMap<Proto<"Shape">, Shape>();

export function readShape(proto: Proto<"Shape"> | undefined, depth = 0): Shape {
  if (!proto) fail("a shape is missing");
  ensure(depth <= LIMITS.nesting, () => `shapes nest deeper than the limit of ${LIMITS.nesting}`);
  return remembered(known, proto, () => convertShape(proto, depth));
}

function convertShape(proto: Proto<"Shape">, depth: number): Shape {
  const { element_type: type, tuple_shapes: elements = [] } = proto;
  if (type === "TUPLE") return tupleShape(elements.map((element) => readShape(element, depth + 1)));
  if (type === "BUFFER") return bufferShape(asArray(readShape(elements[0], depth + 1)));
  return type === "TOKEN" ? TOKEN : type === "OPAQUE_TYPE" ? OPAQUE : readArray(proto);
}

function writeLayout(shape: ArrayShape): Proto<"Layout"> {
  const details = shape.layout?.details;
  const tileSize = (size: number | string): number =>
    typeof size === "number" ? size : size === "*" ? NO_SIZE : fail(`a protobuf cannot hold a tile of size ${size}`);
  return {
    minor_to_major: minorToMajor(shape),
    tiles: details?.tiles?.map((tile) => ({ dimensions: tile.map(tileSize) })),
    tail_padding_alignment_in_elements: details?.tailAlignment ?? 1,
    index_primitive_type: details?.indexType === undefined ? undefined : nameOfType(details.indexType),
    pointer_primitive_type: details?.pointerType === undefined ? undefined : nameOfType(details.pointerType),
    element_size_in_bits: details?.elementBits,
    memory_space: details?.memorySpace,
    split_configs: details?.splits?.map(({ dimension, indices }) => ({ dimension, split_indices: indices })),
    dynamic_shape_metadata_prefix_bytes: details?.prefixBytes,
  };
}

export function writeShape(shape: Shape): Proto<"Shape"> {
  const element_type = nameOfType(shape.type);
  if (shape.type === "tuple") return { element_type, tuple_shapes: shape.elements.map(writeShape) };
  if (shape.type === "buffer") return { element_type, tuple_shapes: [writeShape(shape.array)] };
  if (!isArray(shape)) return { element_type };
  return {
    element_type,
    dimensions: shape.dims.map((size) => (size === UNBOUNDED ? NO_SIZE : size)),
    layout: writeLayout(shape),
    is_dynamic_dimension: shape.dynamic ?? shape.dims.map(() => false),
  };
}
