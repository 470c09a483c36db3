/** Bytes of WebAssembly's binary format. They nest, so that joining two pieces copies nothing. */
export type Code = number | readonly Code[];

export const TYPE_CODES = { i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c, v128: 0x7b } as const;

export function unsigned(value: number): Code {
  return value < 0x80 ? value : [(value & 0x7f) | 0x80, unsigned(value >>> 7)];
}

export function signed(value: number): Code {
  return value >= -0x40 && value < 0x40 ? value & 0x7f : [(value & 0x7f) | 0x80, signed(value >> 7)];
}

export function signed64(value: bigint): Code {
  const low = Number(value & 0x7fn);
  return value >= -0x40n && value < 0x40n ? low : [low | 0x80, signed64(value >> 7n)];
}

export function bytesOf(view: ArrayBufferView): number[] {
  return [...new Uint8Array(view.buffer, view.byteOffset, view.byteLength)];
}

export function flatten(code: Code, bytes: number[] = []): number[] {
  if (typeof code === "number") bytes.push(code);
  else {
    for (let i = 0; i < code.length; i++) {
      const piece = code[i]!;
      if (typeof piece === "number") bytes.push(piece);
      else flatten(piece, bytes);
    }
  }
  return bytes;
}

export function list(items: readonly Code[]): Code {
  return [unsigned(items.length), items];
}

export function sized(code: Code): Code {
  return list(flatten(code));
}

export function text(name: string): Code {
  return list(bytesOf(new TextEncoder().encode(name)));
}
