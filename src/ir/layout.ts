/** What follows the colon in `{1,0:T(8,128)E(4)S(1)}`. An absent field has XLA's default. */
export interface LayoutFields {
  /** `T(8,128)(2,1)`. A `*` merges its dimension into the next. */
  readonly tiles?: readonly (readonly (number | string)[])[] | undefined;
  /** `L(n)`: the array is padded to a multiple of so many elements. */
  readonly tailAlignment?: number | undefined;
  /** `#(u32)` and `*(u64)`, of a sparse array. */
  readonly indexType?: string | undefined;
  readonly pointerType?: string | undefined;
  /** `E(4)`: the elements are packed, at so many bits each. */
  readonly elementBits?: number | undefined;
  /** `S(1)` */
  readonly memorySpace?: number | undefined;
  /** `SC(0:4,8)`: the indices at which a dimension is split between memories. */
  readonly splits?: readonly { readonly dimension: number; readonly indices: readonly number[] }[] | undefined;
  /** `M(8)`: the bytes before the data that hold dynamic sizes. */
  readonly prefixBytes?: number | undefined;
}

/** Made by `layoutDetails`, which gives equal ones one object. */
export interface LayoutDetails extends LayoutFields {
  /** As XLA prints them. */
  readonly text: string;
}

/** How an array lies in memory. Only `bitcast` gives it a meaning. */
export interface Layout {
  readonly minorToMajor: readonly number[];
  readonly details?: LayoutDetails | undefined;
}

function printFields(fields: LayoutFields): string {
  const { tiles = [], splits = [] } = fields;
  const single = (value: number | string | undefined): (number | string)[] => (value === undefined ? [] : [value]);
  const parts: [mark: string, items: (number | string)[]][] = [
    ["T", tiles.map((tile) => tile.join())],
    ["L", single(fields.tailAlignment)],
    ["#", single(fields.indexType)],
    ["*", single(fields.pointerType)],
    ["E", single(fields.elementBits)],
    ["S", single(fields.memorySpace)],
    ["SC", splits.map(({ dimension, indices }) => `${dimension}:${indices.join()}`)],
    ["M", single(fields.prefixBytes)],
  ];
  return parts.map(([mark, items]) => (items.length > 0 ? `${mark}(${items.join(")(")})` : "")).join("");
}

const interned = new Map<string, LayoutDetails>();

/** The one object for these details; nothing if they are all XLA's defaults. */
export function layoutDetails(given: LayoutFields): LayoutDetails | undefined {
  const fields = {
    ...given,
    tailAlignment: given.tailAlignment === 1 ? undefined : given.tailAlignment,
    elementBits: given.elementBits || undefined,
    memorySpace: given.memorySpace || undefined,
    prefixBytes: given.prefixBytes || undefined,
  };
  const text = printFields(fields);
  if (text !== "" && !interned.has(text)) interned.set(text, { ...fields, text });
  return interned.get(text);
}
