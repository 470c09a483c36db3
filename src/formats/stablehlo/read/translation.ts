import { ModuleAssembler } from "../../../assembler/module.js";
import { NO_ANNOTATIONS, type AnnotationValues } from "../../../ir/annotations/index.js";
import type { Computation } from "../../../ir/computation.js";
import { sanitizeName } from "../../../ir/names.js";
import { remembered } from "../../../ir/remembered.js";
import type { Attribute } from "./attributes.js";
import { metadataOf, type Location } from "./locations.js";
import type { Reading } from "./reading.js";
import { ShardingReader } from "./shardings.js";
import { Symbols, type Declared } from "./symbols.js";
import type { Placed } from "./syntax.js";

/** What the instructions at a location are given. */
export interface Origin {
  readonly annotations: AnnotationValues;
  /** What to call them: the last part of the framework's name, as in XLA. */
  readonly stem: string | undefined;
}

const NOWHERE: Origin = { annotations: NO_ANNOTATIONS, stem: undefined };
const LONGEST_STEM = 64;

/** What all the computations of a module share while they are made. */
export class Translation {
  readonly assembler: ModuleAssembler;
  readonly symbols: Symbols;
  readonly shardings: ShardingReader;
  readonly computations = new Map<Declared, Computation>();
  readonly #origins = new Map<Location, Origin>();
  readonly #counts = new Map<string, number>();

  constructor(
    readonly reading: Reading,
    readonly allowUnknown: boolean,
  ) {
    this.assembler = new ModuleAssembler(reading.cursor.source);
    this.symbols = new Symbols(reading);
    this.shardings = new ShardingReader(this.symbols.meshes);
  }

  /** Callees are translated first, so one that is not yet has a part in a cycle. */
  callee(reference: Attribute): Computation {
    const declared = this.symbols.find(reference);
    return this.computations.get(declared) ?? reference.fail(`@${declared.name} calls itself, which HLO cannot`);
  }

  originOf({ location: offset }: Placed): Origin {
    if (offset < 0) return NOWHERE;
    this.reading.cursor.offset = offset;
    const location = this.reading.locations.read();
    return remembered(this.#origins, location, () => {
      const metadata = metadataOf(location);
      return metadata ? { annotations: { metadata }, stem: stemOfName(location.opName) } : NOWHERE;
    });
  }

  /** `stem.1`, `stem.2` and so on. */
  nextName(stem: string): string {
    const count = (this.#counts.get(stem) ?? 0) + 1;
    this.#counts.set(stem, count);
    return `${stem}.${count}`;
  }
}

function stemOfName(opName: string): string | undefined {
  // Older JAX puts an op's parameters after its name, as in `add[x=1]`.
  const parameters = opName.includes("=") ? opName.indexOf("[") : -1;
  const path = parameters < 0 ? opName : opName.slice(0, parameters);
  const last = path.slice(path.lastIndexOf("/") + 1).slice(0, LONGEST_STEM);
  return last ? sanitizeName(last) : undefined;
}
