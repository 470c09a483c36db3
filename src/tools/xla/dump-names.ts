// What the names of the files in a folder of `--xla_dump_to` tell.
import { groupBy } from "../../ir/lists.js";

/** A file that holds a module at one point of its compilation. */
export interface Dump {
  readonly file: string;
  readonly kind: "input" | "pass" | "output";
  /** This and the rest are set for the dump of a pass. The steps of a module count from 0. */
  readonly step?: number;
  readonly pipeline?: string;
  /** The pass that ran last, or is under way; nothing at the start of a pipeline. */
  readonly pass?: string | undefined;
  /** The pass that was to run next in the same pipeline. */
  readonly next?: string | undefined;
}

/** The files of one module. */
export interface DumpSeries {
  /** XLA's number for the module. */
  readonly id: number;
  readonly name: string;
  /** What its files' names start with, as in `module_0004.jit_f`. */
  readonly title: string;
  /** In the order in which they were written. Of a text and a protobuf of one step, the protobuf. */
  readonly dumps: readonly Dump[];
  /** Those that may hold a result come first. */
  readonly snapshots: readonly string[];
  /** The file that lists the flags which XLA was given. */
  readonly flags: string | undefined;
}

type Role = Dump | { readonly file: string; readonly kind: "snapshot" | "unoptimized-snapshot" | "flags" };
type Entry = { readonly id: number; readonly name: string; readonly role: Role };

export const PIPELINE_START = "pipeline-start";
export const PIPELINE_END = "pipeline-end";

/** A time may lead. The module's name may have dots, and is left out where the file's would be too long. */
const fileNamed = (ending: string): RegExp =>
  new RegExp(String.raw`^(?:\d+\.)?module_(?<id>\d+)(?:\.(?<name>.+?))??\.${ending}(?:\.gz)?$`);
const MODULE = String.raw`\.(?:txt|hlo\.pb)`;

const FORMS: readonly (readonly [Role["kind"], RegExp])[] = [
  ["pass", fileNamed(String.raw`(?<step>\d{4,})\.(?<pipeline>.+)\.after_(?<pass>.+)\.before_(?<next>.+?)${MODULE}`)],
  // A pass may dump its own stages.
  ["pass", fileNamed(String.raw`(?<step>\d{4,})\.(?<pass>[^.]+)\.(?:after|before)_[^.]+${MODULE}`)],
  ["input", fileNamed(`before_optimizations?${MODULE}`)],
  ["output", fileNamed(String.raw`(?:(?:sm_[\d.]+\w*?_|[^.]+_))?after_optimizations?${MODULE}`)],
  ["snapshot", fileNamed(String.raw`(?:snapshot\.-?\d+|execution_\d+\.hlo_snapshot)\.pb`)],
  ["unoptimized-snapshot", fileNamed(String.raw`execution_\d+\.hlo_unoptimized_snapshot\.(?:pb|txt)`)],
  ["flags", fileNamed("debug_options")],
];

function entryOf(file: string): Entry[] {
  for (const [kind, form] of FORMS) {
    const { id, name = "", step, pipeline, pass, next } = form.exec(file)?.groups ?? {};
    if (id === undefined) continue;
    const role: Role =
      kind === "pass"
        ? {
            file,
            kind,
            step: Number(step),
            pipeline: pipeline ?? pass ?? "",
            pass: pass === PIPELINE_START ? undefined : pass,
            next: next === PIPELINE_END ? undefined : next,
          }
        : { file, kind };
    return [{ id: Number(id), name, role }];
  }
  return [];
}

const isDump = (role: Role): role is Dump => role.kind === "input" || role.kind === "pass" || role.kind === "output";
const placeOf = ({ kind, step }: Dump): number => step ?? (kind === "input" ? -1 : Number.MAX_SAFE_INTEGER);
const stemOf = ({ file }: Dump): string => file.replace(/\.(?:txt|hlo\.pb)(?:\.gz)?$/, "");

function seriesOf(id: number, name: string, roles: readonly Role[]): DumpSeries {
  const filesOf = (kind: Role["kind"]): string[] => roles.filter((role) => role.kind === kind).map(({ file }) => file);
  const dumps = [...groupBy(roles.filter(isDump), stemOf).values()]
    .flatMap((forms) => forms.find(({ file }) => /\.pb(?:\.gz)?$/.test(file)) ?? forms.slice(0, 1))
    .sort((a, b) => placeOf(a) - placeOf(b));
  return {
    id,
    name,
    title: `module_${String(id).padStart(4, "0")}${name && `.${name}`}`,
    dumps,
    snapshots: [...filesOf("snapshot"), ...filesOf("unoptimized-snapshot")],
    flags: filesOf("flags")[0],
  };
}

/** The modules that the files of a folder are dumps of, by XLA's number. Other files are passed over. */
export function dumpSeriesIn(files: readonly string[]): DumpSeries[] {
  const byId = groupBy(files.toSorted().flatMap(entryOf), ({ id }) => id);
  return [...byId]
    .sort(([a], [b]) => a - b)
    .flatMap(([id, entries]) => {
      const usualName = entries.find(({ name }) => name)?.name ?? "";
      const byName = groupBy(entries, ({ name }) => name || usualName);
      return Array.from(byName, ([name, own]) =>
        seriesOf(
          id,
          name,
          own.map(({ role }) => role),
        ),
      );
    })
    .filter(({ dumps }) => dumps.length > 0);
}

export const hasFilesOfXla = (files: readonly string[]): boolean => files.some((file) => entryOf(file).length > 0);

/** Two dumps that claim one place in the series, as when a program was run twice into one folder. */
export function clashIn({ dumps }: DumpSeries): readonly Dump[] | undefined {
  return [...groupBy(dumps, placeOf).values()].find(({ length }) => length > 1);
}
