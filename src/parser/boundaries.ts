// Where each module starts in a text that may have several. Its log prefixes and colours must be blank by now.
import { stringEnd } from "../ir/text/cursor.js";
import { MLIR_MODULE_IN_LINE } from "./languages.js";

export interface ModuleStart {
  readonly offset: number;
  readonly name: string | undefined;
}

/** Whether the start of a line is the end of a file that had no last line end. */
export const followsModule = (lead: string): boolean => /[})]$/.test(lead.trimEnd());

/** A log also speaks of "HloModule x" where it shows none. */
const HLO_BODY = /\bENTRY\s|\{[ \t\r]*$|^[ \t]*(?:ROOT )?%?[\w.-]+ = .*\w\(/m;

export function hloStarts(text: string): ModuleStart[] {
  const token = /\bHloModule\s+%?(?<name>[\w.-]*)|(?<string>=")|(?:"|\/\/).*|^[ \t]*\/\*[^]*?(?:\*\/|$(?![^]))/gm;
  const mentions: ModuleStart[] = [];
  for (let found = token.exec(text); found; found = token.exec(text)) {
    const { name, string } = found.groups ?? {};
    if (name !== undefined) mentions.push({ offset: found.index, name });
    if (string) token.lastIndex = Math.max(stringEnd(text, found.index + 1), token.lastIndex);
  }
  return mentions.filter(({ offset }, i) => HLO_BODY.test(text.slice(offset, mentions[i + 1]?.offset)));
}

const MLIR_TOKEN = new RegExp(
  [
    String.raw`^(?<lead>[ \t]*|[^\n"/]{1,400}?)(?=${MLIR_MODULE_IN_LINE})`,
    String.raw`^(?<closing>[ \t]*)\}`,
    String.raw`(?<alias>[#!][\w$.]+)(?<definition> += )?`,
    String.raw`(?<resourcesEnd>#-\})`,
    String.raw`\/\/.*`,
  ].join("|"),
  "gm",
);

function mlirName(text: string, offset: number): string | undefined {
  const [line = ""] = text.slice(offset, offset + 1000).split("\n", 1);
  const found = /^(?:[\w.]+\s+@|"[\w.]+"\(\) <\{sym_name = )(?:"([^"]*)"|([\w$.-]+))/.exec(line);
  return found?.[1] ?? found?.[2];
}

/**
 * MLIR prints aliases both before and after a module. Of those between two modules, the first has all up to the last
 * that it is waiting for, and the second starts with the next.
 */
export function mlirStarts(text: string): ModuleStart[] {
  const starts: ModuleStart[] = [];
  /** Whether each alias of the latest module is defined yet. */
  let aliases = new Map<string, boolean>();
  let unclaimed: { readonly offset: number; readonly names: string[] } | undefined;
  /** The column of the module that has not ended yet. One that is further in is a part of it. */
  let openColumn = Infinity;
  for (const { index, groups = {} } of text.matchAll(MLIR_TOKEN)) {
    const { lead, closing, alias, definition, resourcesEnd } = groups;
    if (lead !== undefined && (lead.length <= openColumn || followsModule(lead))) {
      const offset = index + lead.length;
      starts.push({ offset: unclaimed?.offset ?? offset, name: mlirName(text, offset) });
      aliases = new Map(unclaimed?.names.map((name) => [name, true]));
      unclaimed = undefined;
      openColumn = lead.length;
    } else if (closing !== undefined || resourcesEnd) {
      if (closing !== undefined && closing.length <= openColumn) openColumn = Infinity;
      unclaimed = undefined;
    } else if (alias && definition) {
      if (aliases.get(alias) === false) unclaimed = undefined;
      else (unclaimed ??= { offset: index, names: [] }).names.push(alias);
      aliases.set(alias, true);
    } else if (alias && !aliases.has(alias)) aliases.set(alias, false);
  }
  return starts;
}
