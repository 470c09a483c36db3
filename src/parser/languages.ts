// The signs that tell one format from another. They are here because HLO's parser names what it cannot read.

/** The formats that are text. */
export type Language = "hlo" | "stablehlo" | "pbtxt";

/** How much of an input is looked at first. */
export const HEAD_LENGTH = 4096;

/** A computation of HLO may be called `module` too. */
const MLIR_MODULE = String.raw`(?:"builtin\.module"\(|(?:builtin\.)?module\s+(?:@|attributes\b)|module\s*\{(?!\s*(?:ROOT\s|%?[\w.-]+\s*=)))`;
/** After other words on its line, which may be a log's and only speak of a module. */
export const MLIR_MODULE_IN_LINE = String.raw`(?<![\w.-])(?=${MLIR_MODULE})[^\n{]{0,500}\{`;
export const MLIR_FUNCTION = String.raw`(?:"func\.func"\(|func\.func\s)`;
const MLIR_LINE = String.raw`#loc\d* = |%\S+ = "?(?:stablehlo|mhlo|chlo|vhlo)\.`;
const PROTO_MESSAGE = String.raw`(?:hlo|hlo_module|computations)[\s:]*[{<]\s*(?:name\s*:|hlo_module[\s:]*[{<])`;
const PROTO_FIELD = String.raw`entry_computation_name\s*:|name\s*:\s*"[^"\n]*"\s+(?:entry_computation_name|computations)\b`;

const startingLine = (...signs: string[]): RegExp => new RegExp(String.raw`^[^\S\r\n]*(?:${signs.join("|")})`, "m");

/** A line that only this language has. */
export const SIGNS: Readonly<Record<Language, RegExp>> = {
  hlo: /^[^\S\r\n]*(?:HloModule|ENTRY)\s/m,
  stablehlo: startingLine(MLIR_MODULE, MLIR_FUNCTION, MLIR_LINE),
  pbtxt: startingLine(PROTO_MESSAGE, PROTO_FIELD),
};
/** HLO comes first, so it is what counts in a log or a page that shows several. */
const LANGUAGES = ["hlo", "stablehlo", "pbtxt"] as const;

/** The language that a text starts in, after its comments. This does not look far. */
export function openingLanguage(text: string): Language | undefined {
  const head = text
    .slice(0, HEAD_LENGTH)
    .replace(/^[ \t]*(?:\/\/|# ).*/gm, "")
    .trimStart();
  return LANGUAGES.find((language) => head.search(SIGNS[language]) === 0);
}

/** The language that some line of a text is in. */
export const languageIn = (text: string): Language | undefined =>
  LANGUAGES.find((language) => SIGNS[language].test(text));

/**
 * Each of XLA's protobufs starts with its first field, however nested, which ends in the module's name. The tag of the
 * second or third field follows, which is a control character. Some snapshots have their length in front.
 */
const LENGTH = String.raw`[^\0-\x7f]{0,9}[\0-\x7f]`;
const PROTOBUF = new RegExp(String.raw`^(?:(?:${LENGTH})??(?:\n${LENGTH}){1,3}[^\0-\x1f]*)?[\x12\x1a]`);

/** `head` is the start of a file, read as UTF-8. */
export const isBinaryProto = (head: string): boolean => PROTOBUF.test(head);
