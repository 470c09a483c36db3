// The flags that XLA's own hlo-opt has, and its ways of spelling them.
import { InvalidArgumentError, Option, type Command } from "commander";
import type { PrintOptions } from "../../ir/print/instruction.js";
import type { DebugOptions } from "../../tools/xla/dumper.js";
import { UsageError } from "../io/diagnostics.js";
import { warn } from "../io/terminal.js";
import { usesXla, type EngineFlags } from "./engines.js";
import { regularExpression } from "./values.js";

export interface XlaOptions extends Omit<DebugOptions, "xla_disable_hlo_passes"> {
  readonly splitInputFile?: boolean;
  readonly platform?: string;
  readonly listStages?: boolean;
  readonly emitProto?: boolean;
}

const only =
  (words: readonly string[], why: string) =>
  (text: string): string => {
    if (words.includes(text.toLowerCase())) return text.toLowerCase();
    throw new InvalidArgumentError(`${why}; the choices are: ${words.join(", ")}.`);
  };

export const addXlaOptions = (command: Command): Command =>
  command
    .optionsGroup("As in XLA's hlo-opt (a switch also takes =true or =false):")
    .option("--split-input-file", "treat the pieces between '// -----' lines as separate modules")
    .option(
      "--platform <name>",
      "transforms, cpu or gpu; all have the same passes",
      only(["transforms", "cpu", "gpu", "cuda", "rocm"], "There is no such platform"),
    )
    .option("--stage <stage>", "what to print: hlo", only(["hlo"], "There is no backend to make that stage"))
    .option("--list-stages", "list the stages")
    .addOption(new Option("--emit-proto", "print an HloProto as text, and run no passes").conflicts(["to", "check"]))
    .option("--xla_dump_large_constants", "print constants in full (default: true)")
    .option("--xla_dump_hlo_as_long_text", "print % names, signatures and control dependencies (default: true)")
    .option("--xla_dump_disable_metadata", "leave out metadata")
    .option("--xla_dump_compact_gte", "print get-tuple-element as %tuple#index")
    .option("--xla_dump_to <folder>", "also write the module there, before and after the passes")
    .option(
      "--xla_dump_hlo_pass_re <regex>",
      "also dump before and after each pass whose name matches",
      regularExpression,
    )
    .optionsGroup("Options:");

export const printOptionsOf = (options: XlaOptions): PrintOptions => ({
  largeConstants: options.xla_dump_large_constants ?? true,
  metadata: !options.xla_dump_disable_metadata,
  longText: options.xla_dump_hlo_as_long_text ?? true,
  compactGte: options.xla_dump_compact_gte ?? false,
});

/** `words` as commander reads them: `--o` spelled out, `--switch=false` applied, and flags for XLA's backends set aside. */
export function translateXlaSpellings(command: Command, words: readonly string[]): string[] {
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  const others = new Map<string, string>();
  const translated = words.slice(0, end).flatMap((word) => {
    const [, name = "", value] = /^(--[\w-]+|-o)(?:=(.*))?$/s.exec(word) ?? [];
    if (name === "--o" || name === "-o") return value === undefined ? ["-o"] : ["-o", value];
    const option = command.options.find(({ long }) => long === name);
    if (!option && (name.startsWith("--xla_") || name === "--debug_options_file")) {
      if (name.startsWith("--xla_")) others.set(name.slice(2), value ?? "true");
      else warn(`${name} is ignored`);
      return [];
    }
    if (!option?.isBoolean() || value === undefined) return [word];
    // A switch may have variants that are flags of their own, such as --find-nan=first.
    const variants = command.options.flatMap(({ long }) =>
      long?.startsWith(`${name}=`) ? long.split("=").slice(1) : [],
    );
    if (variants.includes(value)) return [word];
    if (!/^(true|false|1|0)$/i.test(value)) {
      throw new UsageError(`${name} takes ${[...variants, "true"].join(", ")} or false, not "${value}"`);
    }
    command.setOptionValue(option.attributeName(), /^(true|1)$/i.test(value));
    return [];
  });
  command.setOptionValue("otherXlaFlags", others);
  return [...translated, ...words.slice(end)];
}

/** A hook for before any action. */
export function warnOfIgnoredXlaFlags(command: Command): void {
  const flags = command.opts<EngineFlags>();
  if (usesXla(flags)) return;
  for (const name of flags.otherXlaFlags?.keys() ?? []) warn(`--${name} is ignored`);
}
