// The flags of hlo-opt that a RUN line may use. They mean what they do on the command line.
import { Topology } from "../../analysis/topology.js";
import type { Format, ReadOptions } from "../../formats/format.js";
import { FORMAT_WORDS, formatOfName, moduleChoice } from "../../formats/names.js";
import { ensure, fail } from "../../ir/error.js";
import type { PrintOptions } from "../../ir/print/instruction.js";
import type { DebugOptions } from "../../tools/xla/dumper.js";
import { Flags } from "./flags.js";

const SYNTAX = {
  switches: [
    "O",
    "split-input-file",
    "list-passes",
    "emit-proto",
    "no-verify",
    "allow-unknown",
    // The kit does what these two ask for in any case.
    "verify-each",
    "check",
    "xla_dump_large_constants",
    "xla_dump_hlo_as_long_text",
    "xla_dump_disable_metadata",
    "xla_dump_compact_gte",
  ],
  valued: [
    "o",
    "output",
    "passes",
    "topology",
    "platform",
    "stage",
    "format",
    "module",
    "entry",
    "to",
    "xla_dump_to",
    "xla_dump_hlo_pass_re",
    "xla_disable_hlo_passes",
  ],
  keeps: /^xla_[cg]pu_/,
} as const;

export interface OptFlags extends Pick<ReadOptions, "format" | "module" | "entry"> {
  /** Nothing, for `--list-passes`. */
  readonly file: string | undefined;
  readonly output: string | undefined;
  readonly to: Exclude<Format, "pb">;
  readonly emitsProto: boolean;
  readonly passes: string;
  readonly topology: Topology | undefined;
  readonly splitsInput: boolean;
  readonly skipsVerifier: boolean;
  readonly allowUnknown: boolean;
  readonly print: PrintOptions;
  readonly debug: DebugOptions;
}

function regularExpression(source: string): RegExp {
  try {
    return new RegExp(source);
  } catch {
    return fail(`"${source}" is no regular expression`);
  }
}

export function readOptFlags(words: readonly string[]): OptFlags {
  ensure(!words.some((word) => word.startsWith("--plugin")), () => "give --plugin to hlo-opt test, not to a RUN line");
  const flags = new Flags("hlo-opt", words, SYNTAX);
  const choice = (name: "platform" | "stage", choices: readonly string[]): void => {
    const value = flags.value(name)?.toLowerCase();
    ensure(value === undefined || choices.includes(value), () => `--${name}=${value} is not supported`);
  };
  choice("platform", ["transforms", "cpu", "gpu", "cuda", "rocm"]);
  choice("stage", ["hlo"]);
  const formatFor = (name: "format" | "to"): Format | undefined => {
    const word = flags.value(name);
    if (word === undefined) return undefined;
    return FORMAT_WORDS.get(word.toLowerCase()) ?? fail(`--${name}=${word} is not supported`);
  };
  const output = flags.value("o") ?? flags.value("output");
  const emitsProto = flags.isOn("emit-proto") ?? false;
  ensure(!emitsProto || !flags.value("to"), () => "--emit-proto and --to cannot be used together");
  const to = emitsProto ? "pbtxt" : (formatFor("to") ?? formatOfName(output));
  ensure(to !== "pb", () => "a RUN line writes only text; use --to=pbtxt");
  const module = flags.value("module");

  const isListing = flags.isOn("list-passes") === true;
  ensure(isListing || flags.operands.length === 1, () => "hlo-opt takes one file, such as %s, and no subcommand");
  ensure(!flags.isOn("O") || !flags.value("passes"), () => "-O and --passes cannot be used together");
  const passes = flags.isOn("O") ? "optimize" : (flags.value("passes") ?? "");
  const platform = flags.value("platform") ?? "transforms";
  ensure(
    isListing || passes !== "" || platform === "transforms",
    () => `there is no ${platform} backend; name --passes`,
  );

  const passPattern = flags.value("xla_dump_hlo_pass_re");
  const debug: DebugOptions = {
    xla_dump_compact_gte: flags.isOn("xla_dump_compact_gte"),
    xla_dump_large_constants: flags.isOn("xla_dump_large_constants"),
    xla_dump_hlo_as_long_text: flags.isOn("xla_dump_hlo_as_long_text"),
    xla_dump_disable_metadata: flags.isOn("xla_dump_disable_metadata"),
    xla_disable_hlo_passes: flags.value("xla_disable_hlo_passes"),
    xla_dump_to: flags.value("xla_dump_to"),
    xla_dump_hlo_pass_re: passPattern === undefined ? undefined : regularExpression(passPattern),
    otherXlaFlags: flags.others,
  };
  // All that a backend's flag does here is to show in the dump.
  const [ignored] = flags.others.keys();
  ensure(!ignored || debug.xla_dump_to !== undefined, () => `--${ignored} is not supported: there is no backend`);
  const topology = flags.value("topology");
  return {
    file: isListing ? undefined : flags.operands[0],
    format: formatFor("format"),
    module: module === undefined ? undefined : moduleChoice(module),
    entry: flags.value("entry"),
    output,
    to,
    emitsProto,
    passes: emitsProto ? "" : passes,
    topology: topology === undefined ? undefined : Topology.parse(topology),
    splitsInput: flags.isOn("split-input-file") ?? false,
    skipsVerifier: flags.isOn("no-verify") ?? false,
    allowUnknown: flags.isOn("allow-unknown") ?? false,
    print: {
      largeConstants: debug.xla_dump_large_constants ?? true,
      metadata: !debug.xla_dump_disable_metadata,
      longText: debug.xla_dump_hlo_as_long_text ?? true,
      compactGte: debug.xla_dump_compact_gte ?? false,
    },
    debug,
  };
}
