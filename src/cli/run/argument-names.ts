// Decides which array of a .npz or .safetensors file goes to which parameter, or says why that is in doubt.
import { ensure, fail, plural } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { arraysIn, isArray, printShape } from "../../ir/shape.js";
import type { Archive } from "./value-files.js";

type Parameter = Instruction<"parameter">;

export interface Assignment {
  /** The key for each array that the parameters hold, depth first. */
  readonly keys: readonly string[];
  /** What the user should know about the choice. */
  readonly remark?: string | undefined;
}

const MAX_KEYS_SHOWN = 8;
const REMEDY = "name each array after its parameter, or save them without names in the parameters' order";

export const describeParameter = ({ attrs, name }: Parameter): string => `parameter ${attrs.number} (%${name})`;

function describePath(parameter: Parameter): string {
  const path = parameter.metadata?.opName;
  return path ? `parameter ${parameter.attrs.number} (${path})` : describeParameter(parameter);
}

function listKeys(keys: readonly string[]): string {
  const shown = keys.slice(0, MAX_KEYS_SHOWN).map((key) => JSON.stringify(key));
  return shown.join(", ") + (keys.length > shown.length ? ` and ${keys.length - shown.length} more` : "");
}

/** The name without the number that XLA adds to it. */
const stemOf = ({ name }: Parameter): string => name.replace(/\.\d+$/, "");

/** One spelling for `p['a'][0].w`, `p/a/0/w`, `p.a.0.w` and the name that XLA makes of them, `p__a___0__w`. */
const spelling = (path: string): string => (path.match(/[A-Za-z\d]+/g) ?? []).join("_");

/** The steps of a parameter's path among the function's arguments. */
function stepsOf(parameter: Parameter): string[] {
  const path = parameter.metadata?.opName;
  if (path) return path.split(/[.[/]/);
  // In a name all punctuation is `_`, so any may start a step, except inside the last key of `p['ln_b']`, `p__ln_b__`.
  const stem = stemOf(parameter);
  const lastKey = stem.endsWith("__") ? stem.slice(0, -2).lastIndexOf("__") : -1;
  return lastKey < 0 ? stem.split("_") : [...stem.slice(0, lastKey).split("_"), stem.slice(lastKey)];
}

/** The keys that spell the longest end of the parameter's path. */
function keysFor(parameter: Parameter, bySpelling: ReadonlyMap<string, readonly string[]>): readonly string[] {
  const steps = stepsOf(parameter);
  const ends = steps.map((_, start) => spelling(steps.slice(start).join("/")));
  return ends.map((end) => (end === "" ? undefined : bySpelling.get(end))).find((keys) => keys !== undefined) ?? [];
}

/** The key of each parameter that one is named after. */
function matchByName(file: string, keys: readonly string[], parameters: readonly Parameter[]): Map<Parameter, string> {
  const all = new Set(keys);
  const bySpelling = new Map<string, string[]>();
  for (const key of keys) {
    const alike = bySpelling.get(spelling(key)) ?? [];
    alike.push(key);
    bySpelling.set(spelling(key), alike);
  }
  const matches = new Map<Parameter, string>();
  const owners = new Map<string, Parameter>();
  for (const parameter of parameters.filter(({ shape }) => isArray(shape))) {
    const exact = [parameter.name, parameter.metadata?.opName, stemOf(parameter)].find((name) => name && all.has(name));
    const candidates = exact === undefined ? keysFor(parameter, bySpelling) : [exact];
    const [key] = candidates;
    if (key === undefined) continue;
    if (candidates.length > 1) {
      fail(`in ${file}, any of ${listKeys(candidates)} could be ${describePath(parameter)}; keep one of them`);
    }
    const rival = owners.get(key);
    if (rival) {
      const both = `${describePath(rival)} or ${describePath(parameter)}`;
      fail(`in ${file}, ${listKeys([key])} could be ${both}; give each an array with more of its path as the name`);
    }
    owners.set(key, parameter);
    matches.set(parameter, key);
  }
  return matches;
}

/** Whether it is a named member of an argument, such as a dict, whose order is the framework's and not the user's. */
function isMember(parameter: Parameter): boolean {
  const path = parameter.metadata?.opName;
  return path ? /\['|\.[A-Za-z_]/.test(path) : /[^_]__.*[^_]__/.test(stemOf(parameter));
}

/** Whether nothing tells if it is a member. */
const isNameless = (parameter: Parameter): boolean =>
  !isArray(parameter.shape) || (!parameter.metadata?.opName && /^Arg_\d+$/.test(stemOf(parameter)));

/** Arrays of one shape can swap unnoticed, and JAX takes a dict's in the order of their keys, not as they were saved. */
function ensureOrderIsPlain(file: string, { keys, keepsOrder }: Archive, parameters: readonly Parameter[]): void {
  const latest = new Map<string, { readonly key: string; readonly parameter: Parameter }>();
  const slots = parameters.flatMap((parameter) => arraysIn(parameter.shape).map((shape) => ({ parameter, shape })));
  for (const [i, { parameter, shape }] of slots.entries()) {
    const key = at(keys, i);
    const type = `${shape.type}[${shape.dims.join()}]`;
    const earlier = latest.get(type);
    latest.set(type, { key, parameter });
    if (!earlier) continue;
    const both = [earlier.parameter, parameter];
    if (keepsOrder && !both.some(isMember) && !(both.every(isNameless) && earlier.key > key)) continue;
    const places = [...new Set(both.map(describePath))].join(" and ");
    const doubt = `${listKeys([earlier.key])} and ${listKeys([key])} name no parameter, and fit ${places} either way round`;
    if (!keepsOrder) fail(`in ${file}, ${doubt}; name each array after its parameter, or arr_0, arr_1 and so on`);
    fail(`in ${file}, ${doubt}; JAX sorts a dict by its keys, so the order saved may be wrong: ${REMEDY}`);
  }
}

function ensureCount(file: string, keys: readonly string[], owners: readonly Parameter[]): void {
  if (keys.length === owners.length) return;
  const counts = `the module takes ${plural(owners.length, "array")}, but ${file} holds ${keys.length}`;
  const missing = owners[keys.length];
  if (missing) fail(`${counts}: ${describeParameter(missing)}, ${printShape(missing.shape)}, is missing`);
  fail(`${counts}; jit drops unused arguments, and spare arrays are skipped only if the others have parameters' names`);
}

export function assignKeys(file: string, archive: Archive, parameters: readonly Parameter[]): Assignment {
  const { keys } = archive;
  const owners = parameters.flatMap((parameter) => arraysIn(parameter.shape).map(() => parameter));
  const matches = matchByName(file, keys, parameters);
  const unmatched = owners.find((parameter) => !matches.has(parameter));
  if (!unmatched) {
    const used = new Set(matches.values());
    const spare = keys.filter((key) => !used.has(key));
    const remark = `No parameter takes ${listKeys(spare)} of ${file}; jit drops the arguments that are not used.`;
    return { keys: [...used], remark: spare.length > 0 ? remark : undefined };
  }
  // The arrays in a tuple have no names, so there the order counts, and the names that there are must agree with it.
  const agreesWithOrder = owners.every((parameter, i) => (matches.get(parameter) ?? keys[i]) === keys[i]);
  const hasTuple = owners.some(({ shape }) => !isArray(shape));
  ensure(
    matches.size === 0 || (hasTuple && agreesWithOrder),
    () => `${file} goes by the parameters' names, but has no array for ${describePath(unmatched)}: ${REMEDY}`,
  );
  ensureCount(file, keys, owners);
  if (keys.length === 1 || keys.every((key, i) => key === `arr_${i}`)) return { keys };
  ensureOrderIsPlain(file, archive, parameters);
  const order = archive.keepsOrder ? "the order saved" : "the order of their names";
  return { keys, remark: `The arrays in ${file} are not named after the parameters, so they go in ${order}.` };
}
