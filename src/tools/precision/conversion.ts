// What a search may convert in a module, and the converters that do it.
import { cloneModule } from "../../ir/copy.js";
import { isFloat, typeInfo, type ElementType } from "../../ir/element-type.js";
import { ensure } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import type { Module } from "../../ir/module.js";
import { arraysIn } from "../../ir/shape.js";
import { elementTypeConverter } from "../../passes/precision/element-type-converter.js";
import { isCarrier } from "../../passes/precision/flow.js";
import {
  FLOAT_TYPES,
  isAffected,
  isConvertible,
  retypingOf,
  shapesAround,
  standsApart,
} from "../../passes/precision/retyping.js";
import { stepInstructions, type Selectors } from "../../passes/precision/selection.js";
import { runPipeline } from "../../rewrite/pipeline.js";
import { parsePipeline } from "../../rewrite/pipeline-syntax.js";
import { printSelectors, selectorsFor } from "./spelling.js";
import { Switches } from "./switches.js";
import type { Variant } from "./twin.js";
import { unitsOf, type Unit } from "./units.js";

/** A converted copy of the module, and the pipeline that makes it; "" if nothing changes. */
export interface Converted {
  readonly module: Module;
  readonly pipeline: string;
}

const bitsOf = (type: ElementType): number => typeInfo[type].bits;

const typesIn = (instr: Instruction): ElementType[] =>
  shapesAround(instr).flatMap((shape) => arraysIn(shape).map(({ type }) => type));

/** What runs is the text that the user is given, so that this repeats the result. */
const runConverter = (module: Module, text: string): boolean =>
  runPipeline(module, parsePipeline(text, [elementTypeConverter]));

export class Conversion {
  readonly from: readonly ElementType[];
  readonly to: ElementType;
  readonly units: readonly Unit[];
  /** What a selector could convert, but a search must not: random draws and async ops. */
  readonly #untouchable: readonly Instruction[];

  /** Lowers to `lower` if that is given. Otherwise it raises narrow types to f32, or with none of those f32 to f64. */
  constructor(
    readonly module: Module,
    readonly lower: ElementType | undefined,
  ) {
    ensure(lower === undefined || isFloat(lower), () => `${lower} is no float type`);
    module.settleNames();
    const steps = stepInstructions(module).filter((instr) => !isCarrier(module, instr));
    const used = new Set(steps.flatMap(typesIn));
    const floats = FLOAT_TYPES.filter((type) => used.has(type));
    const to = lower ?? (floats.some((type) => bitsOf(type) < 32) ? "f32" : "f64");
    this.to = to;
    this.from = floats.filter((type) => (lower ? bitsOf(type) > bitsOf(to) : bitsOf(type) < bitsOf(to)));
    ensure(!lower || this.from.length > 0, () => `nothing in the module computes in a type wider than ${to}`);
    const retyping = retypingOf(this.from, to, { accumulates: true });
    const convertible = steps.filter((instr) => isConvertible(retyping, instr));
    const apart = steps.filter((instr) => standsApart(instr) && isAffected(retyping, instr));
    this.units = unitsOf(
      module,
      convertible.filter((instr) => !instr.hasSideEffect),
    );
    this.#untouchable = [...apart, ...convertible.filter((instr) => instr.hasSideEffect)];
  }

  /** The units that are not as they were, if just these are to be narrow. */
  changedFor(narrow: readonly Unit[]): Unit[] {
    const isNarrow = new Set(narrow);
    return this.units.filter((unit) => isNarrow.has(unit) === (this.lower !== undefined));
  }

  convert(changed: readonly Unit[]): Converted {
    const module = cloneModule(this.module);
    if (changed.length === 0) return { module, pipeline: "" };
    const isChanged = new Set(changed);
    const others = this.units.filter((unit) => !isChanged.has(unit));
    const selectors = selectorsFor(this.module, changed, others, this.#untouchable);
    const pipeline = this.#pipelineFor(selectors);
    runConverter(module, pipeline);
    return { module, pipeline };
  }

  /** A copy in which each unit can be switched between its two types. */
  switchable(): Variant & { readonly switches: Switches } {
    const module = cloneModule(this.module);
    const byName = new Map(stepInstructions(module).map((instr) => [instr.name, instr]));
    const switches = new Switches(this.units.map(({ instr }) => byName.get(instr.name)!));
    module.settleNames();
    const only = switches.copies.map(({ narrow, wide }) => `%${(this.lower ? narrow : wide).name}`);
    if (only.length > 0) runConverter(module, this.#pipelineFor({ only, except: [] }));
    return { module, switches, kernels: switches.kernels };
  }

  #pipelineFor(selectors: Selectors): string {
    const options = `from=${this.from.join("+")},to=${this.to},keep${this.lower ? ",accumulate" : ""}`;
    return `element_type_converter{${options}${printSelectors(selectors)}}`;
  }
}
