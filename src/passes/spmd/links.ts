// A slot for each array of a module, and the links between them.
import {
  at,
  leafShardings,
  leavesOf,
  operandsOf,
  remembered,
  runsCallees,
  ShapeTree,
  shardyAttributesOf,
  type Axes,
  type Computation,
  type Factor,
  type Instruction,
} from "../../toolkit/index.js";
import { isCheap, isMarker, splittableFactors } from "./factors.js";
import { edgeAt, isEdge } from "./manual.js";
import { Propagator, Slot, type End } from "./propagator.js";
import { without } from "./splits.js";
import { WholeValues } from "./whole-values.js";
import type { Annotations } from "./statements.js";

type Slots = ShapeTree<Slot>;

const always = (): boolean => true;

/** Shardy's numbers for the ways that a barrier lets shardings pass. */
const FORWARD = 1;
const BACKWARD = 2;

export class Links {
  readonly slots = new Map<Instruction, Slots>();
  /** The axes that are manual where each instruction stands. */
  readonly manual = new Map<Instruction, Axes>();
  readonly propagator: Propagator;
  readonly wholeValues = new WholeValues();
  readonly #groups = new Map<string, Slot>();

  /** `graphs` are callers first, and each has one caller. */
  constructor(
    readonly annotations: Annotations,
    graphs: readonly Computation[],
  ) {
    this.propagator = new Propagator(annotations.system);
    for (const graph of graphs) for (const site of graph.callSites()) this.#share(site);
    for (const graph of graphs) {
      const [caller] = graph.callers();
      const around = (caller && this.manual.get(caller)) ?? [];
      for (const instr of graph.postOrder()) this.#add(instr, around);
    }
  }

  #slotsOf(instr: Instruction): Slots {
    return remembered(this.slots, instr, () => ShapeTree.of(instr.shape, ({ dims }) => new Slot(dims)));
  }

  /** A loop's state, and a conditional's result, is one value wherever it shows. */
  #share(site: Instruction): void {
    const roots = site.opcode === "conditional" ? site.callees.map(({ root }) => root) : [];
    const state =
      site.opcode === "while" ? [site.attrs.body.root, ...site.callees.flatMap(({ parameters }) => parameters)] : [];
    const { leaves } = this.#slotsOf(site);
    for (const member of [...roots, ...state]) {
      if (leavesOf(member.shape).length === leaves.length) this.slots.set(member, new ShapeTree(member.shape, leaves));
    }
  }

  #add(instr: Instruction, around: Axes): void {
    const { module } = this.annotations;
    const own = this.#slotsOf(instr).leaves;
    const wishes = this.annotations.wishesOf(instr);
    own.forEach((slot, i) => slot.state(wishes[i]));
    const inherited = operandsOf(instr)
      .map((operand) => this.manual.get(operand)!)
      .find((axes) => axes.length > 0);
    const stated = wishes[0]?.manual;
    this.manual.set(instr, stated?.length ? stated : (inherited ?? around));
    this.#joinGroups(instr);

    const operands = operandsOf(instr).map((operand) => this.#slotsOf(operand));
    const inputs = (): Slot[] => operands.flatMap(({ leaves }) => leaves);
    if (isEdge(module, instr)) this.#addEdge(instr, inputs(), inherited ?? around);
    else if (isMarker(module, instr)) this.#addMarker(instr, inputs());
    else if (instr.opcode === "tuple") this.#tie(own, inputs());
    else if (instr.opcode === "get-tuple-element") this.#tie(own, at(operands, 0).at(instr.attrs.index).leaves);
    else if (instr.hasTrait("identity") || instr.opcode === "while") this.#tie(own, at(operands, 0).leaves);
    else if (runsCallees(instr) && !instr.async) this.#addCall(instr, operands);
    else if (instr.opcode !== "parameter") this.#addOp(instr, inputs());
  }

  #tie(results: readonly Slot[], operands: readonly Slot[], { forward = true, backward = true } = {}): void {
    results.forEach((result, i) => {
      const operand = operands[i];
      if (!operand || operand === result || operand.dims.length !== result.dims.length) return;
      const factors = result.dims.map((size): Factor[] => [{ kind: "parallel", size }]);
      const ends = [
        { slot: result, factors, isSourceOnly: !forward },
        { slot: operand, factors, isSourceOnly: !backward },
      ];
      this.propagator.add({ ends, carries: always, level: 0 });
      this.wholeValues.add(result, [operand]);
      result.twins.push(operand);
      operand.twins.push(result);
    });
  }

  #addCall(site: Instruction, operands: readonly Slots[]): void {
    const parameters = site.callees.flatMap((callee) => callee.parameters);
    const args = site.opcode === "conditional" ? operands.slice(1) : operands;
    parameters.forEach((parameter, i) => this.#tie(this.#slotsOf(parameter).leaves, args[i]?.leaves ?? []));
    for (const { root } of site.callees) this.#tie(this.#slotsOf(site).leaves, this.#slotsOf(root).leaves);
  }

  #addMarker(marker: Instruction, inputs: readonly Slot[]): void {
    const target = marker.opcode === "custom-call" ? marker.attrs.custom_call_target : "";
    const allowed = Number.parseInt(marker.frontendAttributes?.get("xla.sdy.allowed_direction") ?? "3");
    const forward = target !== "ShardBarrierFrom" && (allowed & FORWARD) !== 0;
    const backward = target !== "ShardBarrierTo" && (allowed & BACKWARD) !== 0;
    this.#tie(this.#slotsOf(marker).leaves, inputs, { forward, backward });
    const { groupId } = shardyAttributesOf(marker);
    if (groupId !== undefined && inputs[0]) this.#join(`shardy ${groupId}`, inputs[0]);
  }

  #joinGroups(instr: Instruction): void {
    const { leaves } = this.#slotsOf(instr);
    (instr.sharding ? leafShardings(instr.sharding) : []).forEach(({ group }, i) => {
      if (group && leaves[i]) this.#join(`${group.kind} ${group.id}`, at(leaves, i));
    });
  }

  #join(group: string, slot: Slot): void {
    this.#tie([slot], [remembered(this.#groups, group, () => slot)]);
  }

  #addEdge(instr: Instruction, inputs: readonly Slot[], before: Axes): void {
    const { annotations } = this;
    const { enters, manual, outside, cuts } = edgeAt(annotations, instr, (each) => annotations.wishesOf(each));
    this.manual.set(instr, enters ? [...before, ...manual] : without(before, manual));
    const own = this.#slotsOf(instr).leaves;
    cuts.forEach((cut, i) => {
      const part = at(enters ? own : inputs, i);
      const whole = enters ? new Slot(at(inputs, i).dims) : at(own, i);
      whole.state(outside[i]);
      whole.barred = [...whole.barred, ...manual];
      part.barred = [...part.barred, ...manual];
      if (enters) this.#tie([whole], [at(inputs, i)]);
      const inner = part.dims.map((size): Factor[] => [{ kind: "parallel", size }]);
      const outer = inner.map((factors, d): Factor[] => {
        const size = annotations.system.sizeOf(at(cut, d));
        return size === 1 ? factors : [{ kind: "whole", size }, ...factors];
      });
      const ends = [
        { slot: whole, factors: outer },
        { slot: part, factors: inner },
      ];
      this.propagator.add({ ends, carries: ({ kind }) => kind === "parallel", level: 0 });
    });
  }

  /** Ops that keep their sizes go first. A broadcast tells its result, and a sum its operands, only when nothing else does. */
  #addOp(instr: Instruction, inputs: readonly Slot[]): void {
    const factors = splittableFactors(this.annotations.module, instr);
    if (!factors) return;
    const passesThrough = isCheap(instr);
    for (const result of passesThrough || inputs.length === 0 ? this.#slotsOf(instr).leaves : []) {
      this.wholeValues.add(result, inputs);
      result.isMadeUp =
        !result.statement && !instr.sharding && inputs.every(({ isMadeUp, dims }) => isMadeUp || dims.length === 0);
    }
    if (inputs.length === 0) return;
    const results = this.#slotsOf(instr).leaves.map((slot, i): End => ({ slot, factors: at(factors.results, i) }));
    const operands = inputs.map((slot, i): End => ({ slot, factors: at(factors.operands, i) }));
    const ends = [...results, ...operands];
    const isKept = ({ kind }: Factor): boolean => kind === "parallel" || kind === "shifted";
    const has = (kind: Factor["kind"]): boolean =>
      ends.some((end) => end.factors.some((parts) => parts.some((factor) => factor.kind === kind)));
    const { propagator } = this;
    if (instr.opcode === "broadcast") {
      propagator.add({
        ends: [...results.map((end) => ({ ...end, isSourceOnly: true })), ...operands],
        carries: always,
        level: 1,
      });
      propagator.add({ ends, carries: always, level: 2 });
    } else {
      propagator.add({ ends, carries: isKept, level: passesThrough && !has("shifted") ? 0 : 1 });
      if (has("reduced"))
        propagator.add({ ends, carries: (factor) => isKept(factor) || factor.kind === "reduced", level: 2 });
    }
    if (instr.hasTrait("updates-part"))
      this.#tie(
        results.map(({ slot }) => slot),
        inputs,
      );
  }
}
