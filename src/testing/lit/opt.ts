// The hlo-opt command of a RUN line. It runs in this process, where the suite's plugins are.
import { join } from "node:path";
import { choosePart, ensureEntryApplies, partsOf, type Part } from "../../formats/parts.js";
import { writeModule } from "../../formats/write.js";
import { awaitedOrFault, fail, HloError, restated, resultOrFault } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import { builtInPasses } from "../../passes/registry.js";
import { passesIn } from "../../pipeline/plugins.js";
import type { Pass } from "../../rewrite/pass.js";
import { normalizeName, parsePipeline } from "../../rewrite/pipeline-syntax.js";
import type { Instrument } from "../../rewrite/pipeline.js";
import { describeFault } from "../../tools/diagnostic.js";
import { Dumper, framedDump } from "../../tools/xla/dumper.js";
import { asHloProto, ensureHoldsSeveral, joinModules } from "../../tools/xla/output.js";
import { splitInput } from "../../tools/xla/split-input.js";
import type { Job } from "../pass-runner.js";
import { readOptFlags, type OptFlags } from "./opt-flags.js";
import type { Program, Result, TestContext } from "./program.js";

function failed(fault: HloError, sourceName: string): Result {
  const report = describeFault(restated(fault, { sourceName }));
  return { stdout: "", stderr: `${report}\n`, failure: new HloError(`hlo-opt failed:\n${report}`) };
}

function jobFor(input: Part, passes: readonly Pass[], flags: OptFlags): Job {
  const { topology, allowUnknown, skipsVerifier, debug, module, entry } = flags;
  const disabled = new Set(debug.xla_disable_hlo_passes?.split(/\s*,\s*/).map(normalizeName));
  const isEnabled = (pass: Pass): boolean => !disabled.has(normalizeName(pass.name));
  const skipping: Instrument = (pass, _, run) => (isEnabled(pass) ? run() : undefined);
  const reading = { allowUnknown, skipsVerifier, module, entry };
  return { ...reading, input, passes: passes.filter(isEnabled), instruments: [skipping], topology };
}

function chosenParts(data: Uint8Array, sourceName: string, flags: OptFlags): Part[] {
  const { format, module, entry, splitsInput } = flags;
  const all = partsOf(data, { format, sourceName }, splitsInput ? splitInput : undefined);
  ensureEntryApplies(all, entry);
  const parts = module === undefined ? all : [at(all, choosePart(all, { module, sourceName }))];
  if (!(flags.emitsProto && splitsInput)) ensureHoldsSeveral(flags.to, parts.length);
  return parts;
}

async function transform(
  data: Uint8Array,
  source: string,
  passes: readonly Pass[],
  flags: OptFlags,
  context: TestContext,
): Promise<Result> {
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
  const parts = resultOrFault(() => chosenParts(data, source, flags));
  if (parts instanceof HloError) return failed(parts, source);
  const outputs: string[] = [];
  for (const part of parts) {
    const job = { ...jobFor(part, passes, flags), sourceName: source, warn };
    const module = await awaitedOrFault(runner.read(job));
    if (module instanceof HloError) return failed(module, source);
    const dumper = isDumped ? new Dumper(module, outputs.length, debug, print, writeDump) : undefined;
    const isChanged = resultOrFault(() => runner.run(job, module, dumper && [dumper.instrument]));
    if (isChanged instanceof HloError) return failed(isChanged, source);
    dumper?.finish();
    const broken = await awaitedOrFault(runner.vouchFor(job, module, isChanged));
    const place = parts.length > 1 ? `in the module after line ${part.firstLine - 1}: ` : "";
    if (broken) fail(place + broken.message);
    const written = await awaitedOrFault(writeModule(module, { ...print, format: flags.to }));
    if (written instanceof HloError) return failed(written, source);
    outputs.push(flags.emitsProto ? asHloProto(written) : written);
  }
  const text = joinModules(outputs, flags.to);
  if (output === "-") return { stdout: text, stderr };
  files.write(output, text);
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
    if (file !== "-") return transform(context.files.readBytes(file), file, passes, flags, context);
    return transform(Buffer.from(stdin ?? fail("nothing is piped into hlo-opt")), "<stdin>", passes, flags, context);
  };
}
