// The hlo-opt command of a RUN line. It runs in this process, where the suite's plugins are.
import { join } from "node:path";
import { fail, HloError, restated, resultOrFault } from "../../ir/error.js";
import { printModule } from "../../ir/print/module.js";
import { builtInPasses } from "../../passes/registry.js";
import { passesIn } from "../../pipeline/plugins.js";
import type { Pass } from "../../rewrite/pass.js";
import { normalizeName, parsePipeline } from "../../rewrite/pipeline-syntax.js";
import type { Instrument } from "../../rewrite/pipeline.js";
import { describeFault } from "../../tools/diagnostic.js";
import { Dumper, framedDump } from "../../tools/xla/dumper.js";
import { splitInput } from "../../tools/xla/split-input.js";
import type { Job } from "../pass-runner.js";
import { readOptFlags, type OptFlags } from "./opt-flags.js";
import type { Program, Result, TestContext } from "./program.js";

function failed(fault: HloError, sourceName: string): Result {
  const report = describeFault(restated(fault, { sourceName }));
  return { stdout: "", stderr: `${report}\n`, failure: new HloError(`hlo-opt failed:\n${report}`) };
}

function jobFor(input: string, passes: readonly Pass[], flags: OptFlags): Job {
  const { topology, allowUnknown, skipsVerifier, debug } = flags;
  const disabled = new Set(debug.xla_disable_hlo_passes?.split(/\s*,\s*/).map(normalizeName));
  const isEnabled = (pass: Pass): boolean => !disabled.has(normalizeName(pass.name));
  const skipping: Instrument = (pass, _, run) => (isEnabled(pass) ? run() : undefined);
  return { input, passes: passes.filter(isEnabled), instruments: [skipping], topology, allowUnknown, skipsVerifier };
}

function transform(
  whole: string,
  source: string,
  passes: readonly Pass[],
  flags: OptFlags,
  context: TestContext,
): Result {
  const { runner, files } = context;
  const { debug, print, output = "-" } = flags;
  const folder = debug.xla_dump_to ?? "-";
  let stderr = "";
  const writeDump = (name: string, text: string): void => {
    if (folder === "-") stderr += `${framedDump(name, text)}\n`;
    else files.write(join(folder, name), text);
  };
  const warn = (message: string): void => {
    stderr += `warning: ${message}\n`;
  };
  const isDumped = debug.xla_dump_to || debug.xla_dump_hlo_pass_re;
  const pieces = flags.splitsInput ? splitInput(whole) : [{ text: whole, firstLine: 1 }];
  const outputs: string[] = [];
  for (const { text, firstLine } of pieces) {
    const job = { ...jobFor(text, passes, flags), sourceName: source, firstLine, warn };
    const module = resultOrFault(() => runner.read(job));
    if (module instanceof HloError) return failed(module, source);
    const dumper = isDumped ? new Dumper(module, outputs.length, debug, print, writeDump) : undefined;
    const isChanged = resultOrFault(() => runner.run(job, module, dumper && [dumper.instrument]));
    if (isChanged instanceof HloError) return failed(isChanged, source);
    dumper?.finish();
    const broken = resultOrFault(() => runner.vouchFor(job, module, isChanged));
    if (broken)
      fail(pieces.length > 1 ? `in the module after line ${firstLine - 1}: ${broken.message}` : broken.message);
    outputs.push(printModule(module, print));
  }
  if (output === "-") return { stdout: outputs.join("\n"), stderr };
  files.write(output, outputs.join("\n"));
  return { stdout: "", stderr };
}

export function hloOpt(words: readonly string[], context: TestContext): Program {
  const flags = readOptFlags(words);
  const { file } = flags;
  const available = [...builtInPasses, ...passesIn(context.runner.options.plugins)];
  return (stdin) => {
    if (file === undefined) {
      return { stdout: `${[...new Set(available.map(({ definition }) => definition.name))].sort().join()}\n` };
    }
    const passes = resultOrFault(() => parsePipeline(flags.passes, available));
    if (passes instanceof HloError) return failed(passes, "--passes");
    if (file !== "-") return transform(context.files.read(file), file, passes, flags, context);
    return transform(stdin ?? fail("nothing is piped into hlo-opt"), "<stdin>", passes, flags, context);
  };
}
