// What an address names. Where the step lacks it, the page says so and selects nothing else.
import { suggestion } from "../../../ir/error.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import type { Child } from "./dom.js";
import { Links } from "./links.js";
import { link, type Route } from "./route.js";
import type { Steps } from "./steps.js";
import type { Version } from "./version.js";

export interface Selection {
  readonly instr: Instruction;
  /** Into the version that holds the instruction. */
  readonly links: Links;
}

interface Found {
  readonly selection?: Selection | undefined;
  readonly notice: readonly Child[];
}

function select(version: Version, { step, name, via = [] }: Route): Selection | undefined {
  const instr = version.find(name);
  if (!instr) return undefined;
  for (const site of via.flatMap((each) => version.instructions.get(each) ?? [])) version.entrances.choose(site);
  version.entrances.choose(instr);
  return { instr, links: new Links(step, version) };
}

export function findSelection(steps: Steps, route: Route): Found {
  const { step, name } = route;
  const version = steps.version(step);
  const selection = select(version, route);
  if (selection) return { selection, notice: [] };
  const linkTo = (other: number): Child => link({ ...route, step: other }, at(steps.all, other).title);

  const last = steps.nearestWith(name, step, -1);
  if (last !== undefined) {
    const remover = at(steps.beyond(last, 1), 0);
    return {
      selection: select(steps.version(last), route),
      notice: [`%${name} was removed by `, linkTo(remover), ". It is shown as it was in ", linkTo(last), "."],
    };
  }
  const first = steps.nearestWith(name, step, 1);
  if (first !== undefined) return { notice: [`%${name} is not in this step: `, linkTo(first), " adds it later."] };
  return { notice: [`No instruction is named %${name}${suggestion(name, version.instructions.keys()) || "."}`] };
}
