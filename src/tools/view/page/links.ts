import type { Instruction } from "../../../ir/instruction.js";
import { link, type Route } from "./route.js";
import type { Version } from "./version.js";

/** Leads to the instructions of `version` without leaving `step`, which is a later one if they have been removed. */
export class Links {
  constructor(
    readonly step: number,
    readonly version: Version,
  ) {}

  /** `site` is the call to enter by. */
  routeTo({ name, parent }: Instruction, site?: Instruction): Route {
    return { step: this.step, name, via: this.version.entrances.via(parent, site) };
  }

  to(instr: Instruction, text?: string, site?: Instruction): HTMLAnchorElement {
    return link(this.routeTo(instr, site), text);
  }

  /** The way into what `site` calls: a loop's body, or the last branch. */
  routeInto(site: Instruction): Route | undefined {
    const callee = site.callees.at(-1);
    return callee && this.routeTo(callee.root, site);
  }

  routeOutOf({ parent }: Instruction): Route | undefined {
    const call = this.version.entrances.pathTo(parent).at(-1);
    return call && this.routeTo(call.site);
  }
}
