// Shardings must fit their shapes and the module's devices.
import { ensure, fail, plural } from "../error.js";
import type { Instruction } from "../instruction.js";
import { at, isDistinct } from "../lists.js";
import { Module } from "../module.js";
import { remembered } from "../remembered.js";
import { leavesOf, printShape, type Shape } from "../shape.js";
import {
  leafShardings,
  sameSharding,
  spreadSharding,
  type ArraySharding,
  type Sharding,
} from "../sharding/sharding.js";

/** Of the array, if the sharding says. */
function rankOf(sharding: ArraySharding): number | undefined {
  if (sharding.kind === "tiled") return sharding.tiles.length;
  return sharding.kind === "mesh" && sharding.dimensions.length > 0 ? sharding.dimensions.length : undefined;
}

/** The devices that it names one by one. */
function listedDevices(sharding: ArraySharding): readonly number[] {
  if (sharding.kind === "maximal" && !sharding.meshForm) return [sharding.device];
  return sharding.kind === "tiled" && !sharding.devices.iota ? sharding.devices.ids() : [];
}

/** Checks the shardings of one module, and the devices of each distinct one once. */
export class Shardings {
  /** The shapes that each sharding was found to fit. */
  readonly #fitted = new Map<Sharding, Set<Shape>>();

  constructor(readonly module: Module) {}

  check(instr: Instruction): void {
    const { sharding, shape } = instr;
    if (sharding && shape.type !== "token" && !this.#fitted.get(sharding)?.has(shape))
      this.#checkFirst(sharding, shape);
    if (instr.opcode === "while") {
      const { body, condition } = instr.attrs;
      ensureAlike(this.module, [instr, body.root, ...body.parameters, ...condition.parameters]);
    } else if (instr.opcode === "conditional") {
      ensureAlike(this.module, [instr, ...instr.attrs.branch_computations.map(({ root }) => root)]);
    }
  }

  #checkFirst(sharding: Sharding, shape: Shape): void {
    ensure(
      sharding.kind !== "tuple" || shape.type === "tuple",
      () => `the sharding is a list, but ${printShape(shape)} is not a tuple`,
    );
    if (!this.#fitted.has(sharding)) for (const leaf of leafShardings(sharding)) this.#checkDevices(leaf);
    const shapes = remembered(this.#fitted, sharding, () => new Set());
    checkFit(sharding, shape);
    shapes.add(shape);
  }

  #checkDevices(sharding: ArraySharding): void {
    const ids = listedDevices(sharding);
    const count = sharding.kind === "tiled" ? sharding.devices.count : undefined;
    ensure(isDistinct(ids), () => "the sharding names a device twice");
    ensure(count !== 1, () => "a tiled sharding needs more than one device");
    const devices = this.module.header.partitionCount;
    // A count of 1 may only mean that the header is silent.
    ensure(
      devices === 1 || ((count ?? devices) === devices && ids.every((id) => id < devices)),
      () => `the sharding's devices are not the module's ${devices} partitions`,
    );
  }
}

function checkFit(sharding: Sharding, shape: Shape): void {
  const leaves = leavesOf(shape);
  const given = leafShardings(spreadSharding(sharding, shape));
  ensure(
    given.length === leaves.length || (leaves.length === 0 && given.length === 1),
    () => `the sharding has ${plural(given.length, "element")}, but ${printShape(shape)} has ${leaves.length}`,
  );
  leaves.forEach((leaf, i) => {
    const rank = rankOf(at(given, i)) ?? leaf.dims.length;
    ensure(rank === leaf.dims.length, () => `the sharding tiles ${plural(rank, "dimension")} of ${printShape(leaf)}`);
  });
}

/** A loop's state, or a conditional's result, is one value wherever it shows. */
function ensureAlike(module: Module, values: readonly Instruction[]): void {
  // Tuples with no leaves have nothing to differ in.
  const [first, ...others] = values.filter(({ sharding, shape }) => sharding && leavesOf(shape).length > 0);
  const odd = others.find(({ sharding }) => !sameSharding(first?.sharding, sharding));
  if (!first || !odd) return;
  const notes = [first, odd].map((value) => ({
    message: `${value.name} has sharding=${value.sharding?.text}`,
    span: module.locate(value),
  }));
  fail(`the shardings of ${first.name} and ${odd.name} differ`, { notes });
}
