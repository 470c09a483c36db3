// Colours one line of HLO text, and links each name in it to its definition.
import { describeSource } from "../../../ir/annotations/metadata.js";
import { span, type Child } from "./dom.js";
import type { Links } from "./links.js";
import { link } from "./route.js";
import { isMoved, type Row } from "./rows.js";
import type { Version } from "./version.js";

const MAX_ORIGIN = 4000;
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
  readonly links: Links;
  readonly selected: string | undefined;
  /** In lower case. */
  readonly query: string;
  readonly showsMetadata: boolean;
}

/** Cut between words, since a part of a name may be another name. */
function visibleText(text: string, width: number, { showsMetadata }: Highlighting): string {
  const clipped = text.length > width ? text.slice(0, width).replace(/%[\w.-]*$/, "") : text;
  return showsMetadata ? clipped : clipped.replace(METADATA, "");
}

function nameNode(token: string, row: Row, preceding: string, { links, selected }: Highlighting): HTMLElement {
  const { step, version } = links;
  const name = token.slice(1);
  const instr = version.instructions.get(name);
  const graph = version.computations.get(name);
  // A computation and an instruction may share a name.
  const isCallee = graph && (!instr || row.name === undefined || preceding === "=");
  const target = isCallee ? graph.root : instr;
  const site = version.instructions.get(row.subject);
  const gone = (): HTMLElement => (row.mark === "removed" ? link({ step, name }) : span("", token));
  const node = target ? links.to(target, token, site) : gone();
  node.className = isCallee ? "callee" : name === selected ? "name current" : "name";
  return node;
}

/** The first `width` characters of the row. */
export function highlight(row: Row, width: number, asked: Highlighting): Child[] {
  const other = isMoved(row) ? undefined : row.counterpart;
  const hidesChange = other && visibleText(other, width, asked) === visibleText(row.text, width, asked);
  const how = hidesChange ? { ...asked, showsMetadata: true } : asked;
  const text = visibleText(row.text, width, how);
  const unchanged = other === undefined ? undefined : new Set(visibleText(other, width, how).match(TOKEN));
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
  const [opName, source] = how.showsMetadata ? [] : originOf(row, how.links.version);
  const origin = source?.slice(source.lastIndexOf("/") + 1) ?? opName;
  return [...nodes, origin && span("origin", origin.slice(0, MAX_ORIGIN))];
}

/** What the metadata says of the row's instruction. */
export function originOf(
  { name, mark }: Row,
  version: Version,
): [opName?: string | undefined, source?: string | undefined] {
  const instr = name === undefined || mark === "removed" ? undefined : version.instructions.get(name);
  return instr ? [instr.metadata?.opName, describeSource(instr)] : [];
}
