// `hlo-opt test --fuzz`
import { fail, HloError, plural } from "../../ir/error.js";
import type { Module } from "../../ir/module.js";
import { builtInPasses } from "../../passes/registry.js";
import { passesIn, type Plugin } from "../../pipeline/plugins.js";
import type { AnyPassFactory } from "../../rewrite/pass.js";
import { fuzzPasses, type FuzzFailure, type FuzzReport } from "../../tools/fuzz/index.js";
import { reportFailure } from "../io/diagnostics.js";
import { formatTable, print } from "../io/output.js";
import { note, paint, showProgress } from "../io/terminal.js";
import { FAILURES_FOLDER, saveReproducer } from "./reproducers.js";

/** What the tests ran: each pass as they spell it, and by its name the modules that it was given. */
export interface Tested {
  readonly spellings: Set<string>;
  readonly modules: Map<string, Module[]>;
}

export interface FuzzRequest {
  readonly seconds: number;
  readonly seed: number | undefined;
  readonly passes: string | undefined;
  readonly plugins: readonly Plugin[];
  readonly tested: Tested;
  readonly folder: string | undefined;
}

/** A pass with a flag that makes it exact is held to more under that flag. */
function variantsOf({ definition: { name, options = {}, exact } }: AnyPassFactory): string[] {
  return typeof exact === "function" && options.exact?.fallback === false ? [name, `${name}{exact}`] : [name];
}

function defaultPasses({ plugins, tested }: FuzzRequest): string {
  const named = [...passesIn(plugins).flatMap(variantsOf), ...tested.spellings];
  // Without options, legalize has nothing to do.
  const builtIn = builtInPasses.flatMap(variantsOf).filter((pass) => pass !== "legalize");
  return (named.length > 0 ? named : builtIn).join();
}

function tableOf(reports: readonly FuzzReport[]): string {
  const rows = reports.map(({ pass, tried, changed, compared, fired, unfired, swept, failures }) => {
    const ruleCount = fired.length + unfired.length;
    const rules = ruleCount > 0 ? [`${fired.length} of ${ruleCount}`, swept.length || ""] : ["", ""];
    return [pass, tried, changed, compared, ...rules, failures.length || ""].map(String);
  });
  const heading = ["pass", "tried", "changed", "compared", "rules fired", "on all values", "failures"];
  return formatTable([heading, ...rows], "lrrrrrr");
}

export async function runFuzzer(request: FuzzRequest): Promise<void> {
  const { seconds, seed, plugins, tested, folder = FAILURES_FOLDER } = request;
  function onFailure({ pass, rule, message, test }: FuzzFailure): void {
    reportFailure(new HloError(message));
    if (test) note(`wrote ${saveReproducer(folder, [pass, rule], test)}`);
    else note("it did not happen a second time, so there is no test for it");
  }
  const reports = await fuzzPasses(request.passes ?? defaultPasses(request), {
    seconds,
    seed,
    plugins,
    testsByPass: tested.modules,
    sourceName: "--passes",
    onProgress: showProgress,
    onFailure,
  });
  print(tableOf(reports));
  for (const { pass, unfired } of reports) if (unfired.length > 0) print(`${pass} never fired ${unfired.join(", ")}`);

  const failures = reports.flatMap((report) => report.failures).length;
  if (failures > 0) return print(paint("red", `fuzzing found ${plural(failures, "failure")}`, process.stdout));
  const idle = reports.filter(({ compared }) => compared === 0).map(({ pass }) => pass);
  const advice = "give it more time, or a test to start from";
  if (idle.length > 0) fail(`no result of ${idle.join(", ")} could be compared; ${advice}`);
  print(paint("green", "fuzzing found no failure", process.stdout));
}
