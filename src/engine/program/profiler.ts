import type { KernelProfile } from "../executable.js";
import type { Section } from "./generate.js";

/** Charges the time between two marks to the section that the first one named. */
export class Profiler {
  private readonly calls: Float64Array;
  private readonly milliseconds: Float64Array;
  private current: number | undefined;
  private since = 0;

  constructor(private readonly sections: readonly Section[]) {
    this.calls = new Float64Array(sections.length);
    this.milliseconds = new Float64Array(sections.length);
  }

  reset(): void {
    this.calls.fill(0);
    this.milliseconds.fill(0);
    this.current = undefined;
  }

  mark(section: number | undefined): void {
    const now = performance.now();
    if (this.current !== undefined) this.milliseconds[this.current]! += now - this.since;
    if (section !== undefined) this.calls[section]!++;
    this.current = section;
    this.since = now;
  }

  report(): KernelProfile[] {
    const lines = this.sections.map(({ kernel, target, sources }, i) => ({
      kernel,
      target,
      instructions: sources.map(({ name }) => name),
      fellBack: kernel === "interpreter",
      calls: this.calls[i]!,
      seconds: this.milliseconds[i]! / 1000,
    }));
    return lines.filter(({ calls }) => calls > 0);
  }
}
