// The container of a checkpoint: magic, version, JSON, the arrays' bytes and a checksum. docs/multi-device.md defines it.
import { ensure, fail } from "../ir/error.js";
import { sum } from "../ir/lists.js";
import type { Module } from "../ir/module.js";
import { printModule } from "../ir/print/module.js";

const MAGIC = new TextEncoder().encode("HLOCKPT\n");
const VERSION = 1;
const VERSION_AT = 8;
const LENGTH_AT = 12;
const JSON_AT = 16;
const CHECKSUM_SIZE = 4;

/** 32-bit FNV-1a. */
function checksum(bytes: Uint8Array): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < bytes.length; i++) hash = Math.imul(hash ^ bytes[i]!, 0x01000193);
  return hash >>> 0;
}

/** Tells one module from another, however its file is laid out. */
export const fingerprint = (module: Module): number => checksum(new TextEncoder().encode(printModule(module)));

export function damaged(why: string): never {
  return fail(`the checkpoint is damaged: ${why}`);
}

export function pack(state: unknown, arrays: readonly Uint8Array[]): Uint8Array {
  const json = new TextEncoder().encode(JSON.stringify(state));
  const parts = [json, ...arrays];
  const bytes = new Uint8Array(JSON_AT + sum(parts.map((part) => part.length)) + CHECKSUM_SIZE);
  const view = new DataView(bytes.buffer);
  bytes.set(MAGIC);
  view.setUint32(VERSION_AT, VERSION, true);
  view.setUint32(LENGTH_AT, json.length, true);
  let end = JSON_AT;
  for (const part of parts) {
    bytes.set(part, end);
    end += part.length;
  }
  view.setUint32(end, checksum(bytes.subarray(0, end)), true);
  return bytes;
}

export function unpack(bytes: Uint8Array): { readonly state: unknown; readonly data: Uint8Array } {
  ensure(
    MAGIC.every((byte, i) => bytes[i] === byte),
    () => "this is not an hlo-opt checkpoint",
  );
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const end = bytes.length - CHECKSUM_SIZE;
  if (end < JSON_AT) damaged("it is cut short");
  const version = view.getUint32(VERSION_AT, true);
  ensure(
    version === VERSION,
    () => `the checkpoint has format version ${version}, and this hlo-opt reads version ${VERSION}`,
  );
  if (view.getUint32(end, true) !== checksum(bytes.subarray(0, end)))
    damaged("it is cut short or changed, as its checksum shows");
  const dataAt = JSON_AT + view.getUint32(LENGTH_AT, true);
  try {
    return {
      state: JSON.parse(new TextDecoder().decode(bytes.subarray(JSON_AT, dataAt))),
      data: bytes.subarray(dataAt, end),
    };
  } catch {
    return damaged("its state is not JSON");
  }
}
