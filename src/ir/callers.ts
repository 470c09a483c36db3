import type { Instruction } from "./instruction.js";
import type { Opcode } from "./ops/index.js";

/** The instructions that call one computation, counted by opcode so that asking takes no walk over them. */
export class Callers {
  readonly sites = new Set<Instruction>();
  readonly #counts = new Map<Opcode, number>();

  add(site: Instruction): void {
    if (this.sites.has(site)) return;
    this.sites.add(site);
    this.#count(site.opcode, 1);
  }

  delete(site: Instruction): void {
    if (this.sites.delete(site)) this.#count(site.opcode, -1);
  }

  hasOpcode(opcode: Opcode): boolean {
    return (this.#counts.get(opcode) ?? 0) > 0;
  }

  #count(opcode: Opcode, step: 1 | -1): void {
    this.#counts.set(opcode, (this.#counts.get(opcode) ?? 0) + step);
  }
}
