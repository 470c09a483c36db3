// How the JavaScript engine says that an input has outgrown it. V8 gives these errors no code, only their words.
import { HloError } from "./error.js";

/** The fault of the input that such an error stands for; nothing for any other error. */
export function exhaustionOf(error: unknown): HloError | undefined {
  const tooLong = "the output is over Node's limit of 512 MB on a text";
  if (error instanceof Error && "code" in error && error.code === "ERR_STRING_TOO_LONG") return new HloError(tooLong);
  if (!(error instanceof RangeError)) return undefined;
  const { message } = error;
  if (message.startsWith("Invalid string length")) return new HloError(tooLong);
  if (message.startsWith("Maximum call stack")) {
    return new HloError("the module's calls nest deeper than Node's stack allows");
  }
  if (/^WebAssembly.*(allocate|memory)/.test(message)) {
    return new HloError("there is not enough memory for the wasm engine", { kind: "address-space" });
  }
  // A negative length is a bug.
  if (/allocation failed|array (buffer )?length(?!: -)/i.test(message)) {
    return new HloError("there is not enough memory", { kind: "out-of-memory" });
  }
  return undefined;
}
