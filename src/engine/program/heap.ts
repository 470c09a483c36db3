import { typeInfo } from "../../ir/element-type.js";
import { type ArrayLiteral, type Literal, TOKEN_LITERAL, arrayLiteral, bytesOf } from "../../ir/literal.js";
import { type ArrayShape, type Shape, byteSize, isArray } from "../../ir/shape.js";
import type { ArrayNode } from "../graph/nodes.js";
import { CANARY_BYTES } from "../plan/addresses.js";
import type { Place } from "../plan/buffers.js";

const CANARY = 0xa5;

const trespass = (side: string, { source }: ArrayNode): Error =>
  new Error(`a kernel wrote just ${side} the buffer of %${source.name}`);

/** A value of `shape` whose arrays come from `next`, in order. */
export function assemble(shape: Shape, next: (array: ArrayShape) => ArrayLiteral): Literal {
  if (shape.type === "tuple") {
    return { kind: "tuple", shape, elements: shape.elements.map((element) => assemble(element, next)) };
  }
  return isArray(shape) ? next(shape) : TOKEN_LITERAL;
}

/** A program's memory, seen from JavaScript. */
export class Heap {
  constructor(
    readonly buffer: ArrayBufferLike,
    private readonly preferHugePages?: (bytes: Uint8Array) => void,
  ) {}

  bytesAt(address: number, length: number): Uint8Array {
    return new Uint8Array(this.buffer, address, length);
  }

  write({ address }: Place, literal: ArrayLiteral): void {
    this.bytesAt(address, literal.data.byteLength).set(bytesOf(literal));
  }

  copy({ address }: Place, shape: ArrayShape): ArrayLiteral {
    const literal = arrayLiteral(shape);
    this.preferHugePages?.(bytesOf(literal));
    bytesOf(literal).set(this.bytesAt(address, literal.data.byteLength));
    return literal;
  }

  /** The array where it lies. Only a guarded one, which is not aligned, has to be copied. */
  view(place: Place, shape: ArrayShape): ArrayLiteral {
    const { Storage } = typeInfo[shape.type];
    if (place.address % Storage.BYTES_PER_ELEMENT !== 0) return this.copy(place, shape);
    return arrayLiteral(shape, new Storage(this.buffer, place.address, byteSize(shape) / Storage.BYTES_PER_ELEMENT));
  }

  setCanaries(places: readonly Place[]): void {
    for (const { address, bytes } of places) {
      this.bytesAt(address - CANARY_BYTES, bytes + 2 * CANARY_BYTES).fill(CANARY);
    }
  }

  checkCanaries(places: readonly Place[]): void {
    for (const { address, bytes, node } of places) {
      const isIntact = (start: number): boolean => this.bytesAt(start, CANARY_BYTES).every((byte) => byte === CANARY);
      if (!isIntact(address - CANARY_BYTES)) throw trespass("before", node);
      if (!isIntact(address + bytes)) throw trespass("after", node);
    }
  }
}
