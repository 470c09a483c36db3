// Values in the JSON that `run -o FILE.json` writes.
import { ensure, fail } from "../ir/error.js";
import { literalFromJSON } from "../ir/literal-json.js";
import { tupleLiteral, type Literal } from "../ir/literal.js";

const MAX_DEPTH = 200;
const FORM = 'a value in JSON is {"type", "dims", "data"} or {"tuple": […]}, as -o FILE.json writes it';

const isSize = (size: unknown): size is number => Number.isSafeInteger(size) && Number(size) >= 0;

function valueOf(json: unknown, depth: number): Literal {
  ensure(depth <= MAX_DEPTH, () => `its tuples nest deeper than the limit of ${MAX_DEPTH}`);
  if (typeof json !== "object" || json === null) return fail(FORM);
  // The results of several devices are a bare list.
  const elements = "tuple" in json ? json.tuple : json;
  if (Array.isArray(elements)) return tupleLiteral(elements.map((element) => valueOf(element, depth + 1)));
  if (!("type" in json && "dims" in json && "data" in json)) return fail(FORM);
  const { type, dims, data } = json;
  if (typeof type !== "string" || typeof data !== "string") return fail(FORM);
  if (!Array.isArray(dims) || !dims.every(isSize)) return fail('"dims" must be a list of whole numbers');
  return literalFromJSON({ type, dims, data });
}

export function readJSONValue(text: string): Literal {
  try {
    return valueOf(JSON.parse(text), 0);
  } catch (error) {
    if (error instanceof SyntaxError) fail(`it is not JSON: ${error.message}`);
    if (error instanceof DOMException) fail('"data" must be base64');
    throw error;
  }
}
