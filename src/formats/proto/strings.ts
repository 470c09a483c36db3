// An HLO string holds any bytes, but a protobuf's `string` only UTF-8.
import { fail } from "../../ir/error.js";
import { unescapeBytes } from "../../ir/text/strings.js";

const strict = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export function textIfUtf8(bytes: Uint8Array): string | undefined {
  try {
    return strict.decode(bytes);
  } catch {
    return undefined;
  }
}

export const textOfBytes = (bytes: Uint8Array): string =>
  textIfUtf8(bytes) ?? fail("this string is not UTF-8, which a protobuf demands of it");

/** What the text between a string's quotes stands for. */
export const textOfEscaped = (written: string): string =>
  written.includes("\\") ? textOfBytes(unescapeBytes(written)) : written;
