// The settings of a call whose backend config is a protobuf message, written as JSON.
import { isJsonObject, type Json, type JsonObject } from "../ir/annotations/backend-config.js";
import { fail } from "../ir/error.js";
import { mustBe, refuse, type Call } from "./library-calls.js";

/** What a backend notes about any instruction, beside the message that is the call's own. */
const SCHEDULING = [
  "operation_queue_id",
  "wait_on_operation_queues",
  "force_earliest_schedule",
  "reification_cost",
  "device_type",
  "outer_dimension_partitions",
];
const UNSET_WORD = /^(?:0?|DEFAULT|\w+_(?:INVALID|UNSET|UNSPECIFIED))$/;
const SPECIAL_NUMBER = /^(?:NaN|-?Infinity)$/;

const snakeCase = (key: string): string => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const isList = (value: Json): value is readonly Json[] => Array.isArray(value);

/** XLA prints every field, and one that a later release adds changes nothing while it has its default. */
function isUnset(value: Json | undefined): boolean {
  if (typeof value === "string") return UNSET_WORD.test(value);
  if (isJsonObject(value)) return Object.values(value).every(isUnset);
  return !value || (isList(value) && value.length === 0);
}

/** A 64-bit integer is written as a string, and so is a float that is not finite. */
function asFloat(key: string, value: Json): number {
  if (typeof value === "number" || typeof value === "bigint") return Number(value);
  const isNumeral = typeof value === "string" && (SPECIAL_NUMBER.test(value) || Number.isFinite(Number(value || NaN)));
  return isNumeral ? Number(value) : mustBe(key, "a number");
}

function asInteger(key: string, value: Json): number {
  const number = asFloat(key, value);
  return Number.isSafeInteger(number) ? number : mustBe(key, "an integer");
}

function asChoice<Name extends string>(key: string, value: Json, names: readonly Name[]): Name {
  if (typeof value !== "string" && typeof value !== "number") return mustBe(key, `one of ${names.join(", ")}`);
  const chosen = names.find((name, number) => name === value || String(number) === String(value));
  return chosen ?? refuse(`"${key}" in its backend config has the unknown value ${JSON.stringify(value)}`);
}

/** A field that is left out has protobuf's default. One that is set, and that nothing reads, stops the call. */
export class JsonSettings {
  readonly #fields: ReadonlyMap<string, Json | undefined>;
  readonly #seen = new Set<string>();
  readonly #messages: JsonSettings[] = [];

  private constructor(object: JsonObject) {
    this.#fields = new Map(Object.entries(object).map(([key, value]) => [snakeCase(key), value]));
  }

  /** What `read` makes of the message under the key `wrapper`, or of the whole config, as older releases write it. */
  static read<T>(instr: Call, wrapper: string | undefined, read: (settings: JsonSettings) => T): T {
    const json = instr.backendConfig ? instr.backendConfig.json : {};
    const whole = new JsonSettings(json ?? fail("its backend config is not a JSON object"));
    whole.ignore(...SCHEDULING);
    const config = read(wrapper !== undefined && whole.has(wrapper) ? whole.message(wrapper) : whole);
    whole.#ensureAllSeen();
    return config;
  }

  has(key: string): boolean {
    return (this.#fields.get(key) ?? null) !== null;
  }

  /** Whether it has another value than the default, whatever its type. */
  isSet(key: string): boolean {
    return !isUnset(this.#get(key));
  }

  /** For fields that change no result, such as the autotuner's choices. */
  ignore(...keys: readonly string[]): void {
    for (const key of keys) this.#seen.add(key);
  }

  float(key: string, fallback = 0): number {
    return asFloat(key, this.#get(key) ?? fallback);
  }

  integer(key: string): number {
    return asInteger(key, this.#get(key) ?? 0);
  }

  boolean(key: string): boolean {
    const value = this.#get(key) ?? false;
    return typeof value === "boolean" ? value : mustBe(key, "true or false");
  }

  string(key: string): string {
    const value = this.#get(key) ?? "";
    return typeof value === "string" ? value : mustBe(key, "a string");
  }

  /** A value of an enum, given by name or by number. `names` are in the order of their numbers. */
  choice<const Name extends string>(key: string, names: readonly Name[]): Name {
    return asChoice(key, this.#get(key) ?? 0, names);
  }

  floats(key: string): number[] {
    return this.#list(key).map((value) => asFloat(key, value));
  }

  integers(key: string): number[] {
    return this.#list(key).map((value) => asInteger(key, value));
  }

  choices<const Name extends string>(key: string, names: readonly Name[]): Name[] {
    return this.#list(key).map((value) => asChoice(key, value, names));
  }

  message(key: string): JsonSettings {
    const value = this.#get(key) ?? {};
    const message = isJsonObject(value) ? new JsonSettings(value) : mustBe(key, "an object");
    this.#messages.push(message);
    return message;
  }

  #get(key: string): Json | undefined {
    this.#seen.add(key);
    return this.#fields.get(key);
  }

  /** A lone value is a list of one, since some fields were not repeated at first. */
  #list(key: string): readonly Json[] {
    const value = this.#get(key) ?? [];
    return isList(value) ? value : [value];
  }

  #ensureAllSeen(): void {
    for (const [key, value] of this.#fields)
      if (!this.#seen.has(key) && !isUnset(value)) refuse(`its backend config sets the unknown field "${key}"`);
    for (const message of this.#messages) message.#ensureAllSeen();
  }
}

export interface DotDimensions {
  readonly lhs_batch_dims: readonly number[];
  readonly lhs_contracting_dims: readonly number[];
  readonly rhs_batch_dims: readonly number[];
  readonly rhs_contracting_dims: readonly number[];
}

export function readDotDimensions(settings: JsonSettings, key: string): DotDimensions {
  if (!settings.has(key)) fail(`its backend config lacks "${key}"`);
  const numbers = settings.message(key);
  return {
    lhs_batch_dims: numbers.integers("lhs_batch_dimensions"),
    lhs_contracting_dims: numbers.integers("lhs_contracting_dimensions"),
    rhs_batch_dims: numbers.integers("rhs_batch_dimensions"),
    rhs_contracting_dims: numbers.integers("rhs_contracting_dimensions"),
  };
}
