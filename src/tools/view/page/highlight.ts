// Colours one line of HLO text, and links each name in it to its definition.
import { describeSource, opNameOf } from "../../../ir/metadata.js";
import { span, type Child } from "./dom.js";
import type { Row } from "./rows.js";
import type { Version } from "./version.js";

/** The line of a wide tuple runs to megabytes. */
const MAX_LINE = 4000;
const METADATA = /, metadata=\{(?:"(?:[^"\\]|\\.)*"|[^"}])*\}/;
const TOKEN = new RegExp(
  [
    String.raw`(?<string>"(?:[^"\\]|\\.)*(?:"|$))`,
    String.raw`(?<name>%[\w.-]+)`,
    String.raw`(?<comment>/\*.*?\*/|(?<=\])\{[\d,]*(?::[^}]*)?\})`,
    String.raw`(?<keyword>\b(?:HloModule|ENTRY|ROOT)\b)`,
    String.raw`(?<shape>\b[a-z]\w*\[[\d,<=?]*\])`,
    String.raw`(?<opcode>(?<= )[a-z][\w-]*(?=\())`,
    String.raw`(?<attribute>[a-z][\w-]*=)`,
    String.raw`(?<plain>[\w.+-]+|[^])`,
  ].join("|"),
  "g",
);

export interface Highlighting {
  readonly version: Version;
  readonly selected: string;
  /** In lower case. */
  readonly query: string;
  readonly showsMetadata: boolean;
}

function visibleText(text: string, { showsMetadata }: Highlighting): string {
  const clipped = text.length > MAX_LINE ? `${text.slice(0, MAX_LINE)} …` : text;
  return showsMetadata ? clipped : clipped.replace(METADATA, "");
}

function nameNode(token: string, row: Row, preceding: string, { version, selected }: Highlighting): HTMLElement {
  const name = token.slice(1);
  const [instr, graph] = [version.instructions.get(name), version.computations.get(name)];
  // A computation and an instruction may share a name.
  const isCallee = graph && (!instr || row.name === undefined || preceding === "=");
  const target = isCallee ? graph.root : instr;
  const node = target ? version.linkTo(target, token) : span("", token);
  node.className = isCallee ? "callee" : name === selected ? "name current" : "name";
  return node;
}

export function highlight(row: Row, asked: Highlighting): Child[] {
  const hidesChange = row.counterpart && visibleText(row.counterpart, asked) === visibleText(row.text, asked);
  const how = hidesChange ? { ...asked, showsMetadata: true } : asked;
  const text = visibleText(row.text, how);
  const unchanged = row.counterpart === undefined ? undefined : new Set(visibleText(row.counterpart, how).match(TOKEN));
  const nodes: Child[] = [];
  for (const { 0: token, groups = {}, index } of text.matchAll(TOKEN)) {
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined) ?? "plain";
    const isNew = unchanged !== undefined && !unchanged.has(token);
    const isFound = how.query !== "" && token.toLowerCase().includes(how.query);
    const last = nodes.at(-1);
    if (kind === "plain" && !isNew && !isFound) {
      if (typeof last === "string") nodes[nodes.length - 1] = last + token;
      else nodes.push(token);
      continue;
    }
    const node = kind === "name" ? nameNode(token, row, text.charAt(index - 1), how) : span(kind, token);
    node.classList.toggle("differs", isNew);
    node.classList.toggle("found", isFound);
    nodes.push(node);
  }
  const [opName, source] = how.showsMetadata ? [] : originOf(row, how.version);
  const origin = source?.slice(source.lastIndexOf("/") + 1) ?? opName;
  return [...nodes, origin && span("origin", origin.slice(0, MAX_LINE))];
}

/** What the metadata says of the row's instruction. */
export function originOf(
  { name, mark }: Row,
  version: Version,
): [opName?: string | undefined, source?: string | undefined] {
  const instr = name === undefined || mark === "removed" ? undefined : version.instructions.get(name);
  return instr ? [opNameOf(instr), describeSource(version.module, instr)] : [];
}
