// Reads a checkpoint, trusting nothing in it: what it gives is a state that the module could be in.
import { isControl } from "../interp/dispatch.js";
import type { Frame, Machine } from "../interp/machine.js";
import type { Computation } from "../ir/computation.js";
import { isElementType, isFloat } from "../ir/element-type.js";
import { ensure } from "../ir/error.js";
import { deviceCount } from "../ir/groups.js";
import { at } from "../ir/lists.js";
import { arrayLiteral, bytesOf, TOKEN_LITERAL, tupleLiteral, type ArrayLiteral, type Literal } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import { arrayShape, byteSize, isArray, UNBOUNDED, type Shape } from "../ir/shape.js";
import { damaged, fingerprint, unpack } from "./checkpoint-file.js";
import { Cluster, type DeviceOptions } from "./cluster.js";
import { checkedGrid } from "./grid.js";

const MAX_TUPLE_DEPTH = 256;

const field = (owner: unknown, key: string): unknown =>
  typeof owner === "object" && owner !== null
    ? Reflect.get(owner, key)
    : damaged(`what should hold "${key}" is not an object`);
const list = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : damaged("a list is missing"));
const text = (value: unknown): string => (typeof value === "string" ? value : damaged("a name is missing"));
const count = (value: unknown): number =>
  typeof value === "number" && Number.isSafeInteger(value) && value >= 0 ? value : damaged("a count is missing");

function readInto<K, V>(
  map: Map<K, V>,
  pairs: unknown,
  key: (saved: unknown) => K,
  value: (saved: unknown) => V,
): Map<K, V> {
  for (const pair of list(pairs)) map.set(key(list(pair)[0]), value(list(pair)[1]));
  return map;
}

function readArrays(table: unknown, data: Uint8Array): ArrayLiteral[] {
  let end = 0;
  const arrays = list(table).map((entry) => {
    const type = text(field(entry, "type"));
    if (!isElementType(type)) damaged("an array has an unknown type");
    const shape = arrayShape(type, list(field(entry, "dims")).map(count));
    const start = end;
    end += byteSize(shape);
    if (!(end <= data.length)) damaged("its arrays are cut short");
    const array = arrayLiteral(shape);
    bytesOf(array).set(data.subarray(start, end));
    return array;
  });
  return end === data.length ? arrays : damaged("it has bytes that belong to no array");
}

function readValue(saved: unknown, arrays: readonly ArrayLiteral[], depth = 0): Literal {
  if (saved === "token") return TOKEN_LITERAL;
  if (typeof saved === "number") return arrays[saved] ?? damaged("a value names no array");
  if (depth > MAX_TUPLE_DEPTH) damaged("its tuples nest too deep");
  return tupleLiteral(list(saved).map((element) => readValue(element, arrays, depth + 1)));
}

/** Whether a running program can hold a value under a shape: its precision may differ, and its size be dynamic. */
function canHold(shape: Shape, value: Literal): boolean {
  if (shape.type === "buffer") return canHold(shape.array, value);
  if (shape.type === "tuple") {
    return (
      value.kind === "tuple" &&
      value.elements.length === shape.elements.length &&
      shape.elements.every((element, i) => canHold(element, at(value.elements, i)))
    );
  }
  if (!isArray(shape)) return value.kind === "token";
  const { type, dims } = value.shape;
  return (
    (type === shape.type || (isFloat(type) && isFloat(shape.type))) &&
    dims.length === shape.dims.length &&
    shape.dims.every((bound, d) => bound === UNBOUNDED || at(dims, d) <= bound)
  );
}

type ValueReader = (saved: unknown, shape: Shape, what: string) => Literal;

/** The computations that may be running above the machine's innermost frame. */
function possibleCallees({ frames, context }: Machine): readonly Computation[] {
  const caller = frames.at(-1);
  if (!caller) return [context.module.entry];
  const instr = caller.plan.steps[caller.position]?.instr;
  if (!instr) return [];
  if (instr.opcode === "while") return [caller.loopState ? instr.attrs.condition : instr.attrs.body];
  return isControl(instr) ? instr.callees : [];
}

function readFrame(saved: unknown, machine: Machine, read: ValueReader): Frame {
  const computation = possibleCallees(machine).find(({ name }) => name === field(saved, "computation"));
  const plan = machine.context.planOf(computation ?? damaged("a device is in a computation that nothing called"));
  const next = field(saved, "at");
  const position = next === null ? plan.steps.length : plan.steps.findIndex(({ instr }) => instr.name === next);
  if (position < 0) damaged("a device is at an unknown instruction");

  const byName = readInto(new Map<string, unknown>(), field(saved, "values"), text, (value) => value);
  const dead = new Set(plan.steps.slice(0, position).flatMap(({ lastUses }) => lastUses));
  const values = plan.steps.map(({ instr }, step) => {
    const isLive = step < position ? !dead.has(step) : instr.opcode === "parameter";
    if (isLive !== byName.has(instr.name))
      damaged(`the value of %${instr.name} is ${isLive ? "missing" : "out of place"}`);
    return isLive ? read(byName.get(instr.name), instr.shape, `%${instr.name}`) : undefined;
  });
  const current = plan.steps[position]?.instr;
  const state = field(saved, "loopState");
  const loopState =
    current?.opcode === "while" && state !== undefined
      ? read(state, current.shape, `the state of %${current.name}`)
      : undefined;
  return { plan, values, position, iteration: count(field(saved, "iteration")), loopState };
}

function readDevice(saved: unknown, machine: Machine, read: ValueReader): void {
  const { context } = machine;
  for (const frame of list(field(saved, "frames"))) machine.push(readFrame(frame, machine, read));
  if (machine.frames.length === 0)
    machine.result = read(field(saved, "result"), context.module.entry.root.shape, "a result");
  readInto(context.random.draws, field(saved, "rngDraws"), count, count);
  const advance = text(field(saved, "rngAdvance"));
  context.random.advance = /^\d{1,39}$/.test(advance) ? BigInt(advance) : damaged("the state of rng is not a number");
  context.infeedPosition = count(field(saved, "infeedPosition"));
}

export function restoreCluster(module: Module, bytes: Uint8Array, options: DeviceOptions): Cluster {
  const { state, data } = unpack(bytes);
  const owner = field(state, "module");
  ensure(field(owner, "fingerprint") === fingerprint(module), () => {
    const name = text(field(owner, "name"));
    return `the checkpoint belongs to ${name === module.name ? "a different version of this module" : `another module, ${JSON.stringify(name)}`}`;
  });
  const grid = checkedGrid(count(field(state, "replicas")), count(field(state, "partitions")));
  const devices = list(field(state, "devices"));
  const seed = field(state, "seed");
  const mail = field(state, "mail");
  if (devices.length !== deviceCount(grid)) damaged("it has the wrong number of devices");
  if (typeof seed !== "number") damaged("its seed is missing");

  const arrays = readArrays(field(state, "arrays"), data);
  const read: ValueReader = (saved, shape, what) => {
    const value = readValue(saved, arrays);
    return canHold(shape, value) ? value : damaged(`${what} has the wrong shape`);
  };
  const fillElided = field(state, "fillElided") === true;
  const elidedStreams = readInto(new Map<string, number>(), field(state, "elidedStreams") ?? [], text, count);
  const cluster = new Cluster(module, grid, { ...options, seed, fillElided, elidedStreams });
  cluster.machines.forEach((machine, device) => readDevice(devices[device], machine, read));
  readInto(cluster.mail.messages, field(mail, "messages"), text, (saved) => readValue(saved, arrays));
  readInto(cluster.mail.expected, field(mail, "expected"), text, text);
  readInto(cluster.mail.counters, field(mail, "counters"), text, count);
  return cluster;
}
