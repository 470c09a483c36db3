// Shardings, in XLA's notation and in Shardy's. HLO holds Shardy's as frontend attributes, and some also as tiles.
import { HloError, resultOrFault } from "../../../ir/error.js";
import { at, range } from "../../../ir/lists.js";
import { leavesOf, type Shape } from "../../../ir/shape.js";
import type { Mesh } from "../../../ir/sharding/mesh.js";
import { tilesOfMesh } from "../../../ir/sharding/placement.js";
import { parseSharding } from "../../../ir/sharding/read.js";
import {
  arraySharding,
  leafShardings,
  spreadSharding,
  tupleSharding,
  type ArraySharding,
  type Sharding,
} from "../../../ir/sharding/sharding.js";
import { readShardings, readShardyMesh, type ShardySharding } from "../../../ir/sharding/shardy.js";
import { remembered } from "../../../ir/remembered.js";
import { readWhole } from "../../../ir/text/cursor.js";
import { unescapeBytes } from "../../../ir/text/strings.js";
import { decodeMessage } from "../../proto/binary.js";
import { readSharding } from "../../proto/shardings.js";
import type { Attribute } from "./attributes.js";

export const REPLICATED = arraySharding({ kind: "replicated" });

/** The `<…>` of one of Shardy's attributes, whose name the pretty form leaves out. */
export const withoutName = ({ spelling }: Attribute): string => spelling.slice(Math.max(spelling.indexOf("<"), 0));

/** `#sdy.sharding_per_value<[…]>`, from one sharding or from a list of them. */
export function perValue(attribute: Attribute): string {
  if (attribute.startsWith("#sdy.sharding_per_value")) return attribute.spelling;
  return `#sdy.sharding_per_value<${attribute.startsWith("[") ? attribute.spelling : `[${withoutName(attribute)}]`}>`;
}

/** A sharding for `shape`, which may hold more than the op's own results, as a loop's state does. */
export function fitted(sharding: Sharding, shape: Shape): Sharding {
  const leaves = leafShardings(sharding);
  if (shape.type !== "tuple") return leaves[0] ?? REPLICATED;
  if (sharding.kind !== "tuple") return spreadSharding(sharding, shape);
  const missing = leavesOf(shape).length - leaves.length;
  return missing > 0 ? tupleSharding([...leaves, ...range(missing).map(() => REPLICATED)]) : sharding;
}

/** Gives equal spellings one object. */
export class ShardingReader {
  readonly #known = new Map<string, Sharding | undefined>();

  constructor(readonly meshes: ReadonlyMap<string, Attribute>) {}

  /** `mhlo.sharding`, which is text or a protobuf. */
  read(attribute: Attribute): Sharding | undefined {
    return remembered(this.#known, attribute.written, () => {
      const text = attribute.string();
      if (text === "") return undefined;
      const isText = text.trimStart().startsWith("{") || !attribute.written.includes("\\");
      const sharding = resultOrFault(() =>
        isText ? parseSharding(text) : readSharding(decodeMessage("Sharding", unescapeBytes(attribute.escaped()))),
      );
      return sharding instanceof HloError ? attribute.fail(`in this sharding: ${sharding.message}`) : sharding;
    });
  }

  /** What Shardy's shardings amount to. Those in a syntax that is newer than we know stay Shardy's alone. */
  tilesOf(attribute: Attribute): Sharding | undefined {
    return remembered(this.#known, attribute.written, () => {
      const list = resultOrFault(() => readWhole(perValue(attribute), readShardings));
      if (list instanceof HloError) return undefined;
      const leaves = list.map((sharding) => attribute.read(() => this.#tiles(sharding, attribute)));
      return leaves.length === 1 ? at(leaves, 0) : tupleSharding(leaves);
    });
  }

  meshNamed(name: string, user: Attribute): Mesh {
    const declared = this.meshes.get(name) ?? user.fail(`there is no mesh @${name}`);
    return declared.read((cursor) => {
      cursor.eat("#sdy.mesh");
      return readShardyMesh(cursor);
    });
  }

  #tiles(sharding: ShardySharding, attribute: Attribute): ArraySharding {
    const mesh = typeof sharding.mesh === "string" ? this.meshNamed(sharding.mesh, attribute) : sharding.mesh;
    // A mesh with no axes is one device if it lists that, and otherwise says nothing.
    if (mesh.names.length === 0 && !mesh.order.iota) {
      return arraySharding({ kind: "maximal", device: at(mesh.order.ids(), 0) });
    }
    if ([...sharding.dimensions.flatMap(({ axes }) => axes), ...sharding.unreduced].length === 0) return REPLICATED;
    return arraySharding(tilesOfMesh({ ...sharding, kind: "mesh", mesh, manual: [] }));
  }
}
