// What a module's annotations say of where its arrays lie, in Shardy's form or in XLA's, as axes.
import {
  allInstructions,
  at,
  DeviceAxes,
  ensure,
  fail,
  HloError,
  isArray,
  isSharded,
  leafShardings,
  leavesOf,
  plural,
  printShape,
  printPlacement,
  remembered,
  resultOrFault,
  shardingTree,
  shardyAttributesOf,
  shardyMeshesOf,
  tilesOfMesh,
  type Axes,
  type Axis,
  type AxisUse,
  type Instruction,
  type Mesh,
  type MeshPlacement,
  type Module,
  type Placement,
  type Shape,
  type ShardySharding,
  type TiledPlacement,
} from "../../toolkit/index.js";
import { unsplit } from "./splits.js";

/** Of one array. */
export interface Statement extends AxisUse {
  /** Those that its axes are of: the module's, unless they cannot spell it. */
  readonly system: DeviceAxes;
  /** For each dimension, whether propagation may add axes to it, and in which round it counts. */
  readonly open: readonly boolean[];
  readonly priorities: readonly number[];
  /** The axes that propagation must not add. */
  readonly replicated: Axes;
  /** The one device that has it, if only one does. */
  readonly device?: number | undefined;
}

/** For each leaf of a value; nothing where nothing is said. */
export type Statements = readonly (Statement | undefined)[];

const isTiled = (placement: Placement | undefined): placement is TiledPlacement => placement?.kind === "tiled";
const tilesOf = (placement: Placement): Placement => (placement.kind === "mesh" ? tilesOfMesh(placement) : placement);

/** GSPMD's open dimensions. */
function unspecifiedDims({ backendConfig }: Instruction): number[] {
  const [, list = ""] = /^"?unspecified_dims=\[([\d, ]*)\]/.exec(backendConfig?.text ?? "") ?? [];
  return list.match(/\d+/g)?.map(Number) ?? [];
}

export class Annotations {
  readonly system: DeviceAxes;
  readonly #meshes: ReadonlyMap<string, Mesh>;
  readonly #placements = new Map<ShardySharding, MeshPlacement>();
  readonly #statements = new Map<string, Statement>();

  constructor(readonly module: Module) {
    this.#meshes = shardyMeshesOf(module);
    const tiled = new Map<string, TiledPlacement>();
    const meshes = new Set(this.#meshes.values());
    const seen = new Set<unknown>();
    const isNew = (annotation: unknown): boolean => seen.size < seen.add(annotation).size;
    for (const instr of allInstructions(module).filter(isSharded)) {
      if (![instr.sharding, instr.frontendAttributes].map(isNew).includes(true)) continue;
      for (const placement of this.#at(instr, () => this.#placementsOn(instr))) {
        if (placement.kind === "mesh") meshes.add(placement.mesh);
        const key = printPlacement(placement);
        const tiles = tiled.get(key) ?? this.#at(instr, () => tilesOf(placement));
        if (isTiled(tiles)) tiled.set(key, tiles);
      }
    }
    const counts = [
      ...Array.from(tiled.values(), ({ devices }) => devices.count),
      ...Array.from(meshes, ({ order }) => order.count),
    ];
    const { partitionCount } = module.header;
    const count = partitionCount > 1 ? partitionCount : counts.reduce((a, b) => Math.max(a, b), 1);
    const fitting = [...tiled.values()].filter((each) => fits(each, count));
    this.system = DeviceAxes.over(
      count,
      fitting,
      [...meshes].find(({ order }) => order.count === count),
    );
  }

  /** What is to be propagated: Shardy's attribute says more than `sharding` does. */
  wishesOf(instr: Instruction): Statements {
    return this.#at(instr, () => this.#ofShardy(instr) ?? this.#ofXla(instr, unspecifiedDims(instr)) ?? []);
  }

  /** What has been settled: propagation writes `sharding`. */
  decisionsOf(instr: Instruction): Statements {
    return this.#at(instr, () => this.#ofXla(instr, []) ?? this.#ofShardy(instr) ?? []);
  }

  /** For an edge of Shardy's `shard_map`: how it cuts the whole arrays, and which axes are manual inside. */
  edgeOf(edge: Instruction, whole: Shape): { readonly statements: Statements; readonly manual: Axes } | undefined {
    return this.#at(edge, () => {
      const { inShardings, outShardings, manualAxes = [] } = shardyAttributesOf(edge);
      const shardings = inShardings ?? outShardings;
      if (!shardings) return undefined;
      const mesh = shardings[0] ? this.#placementOf(shardings[0]).mesh : this.system.mesh;
      const manual = mesh
        ? this.#axesOf(
            mesh,
            manualAxes.map((name) => ({ name })),
          )
        : [];
      return { statements: this.#ofList(shardings, whole), manual };
    });
  }

  #at<T>(instr: Instruction, read: () => T): T {
    const result = resultOrFault(read);
    if (result instanceof HloError) throw this.module.errorAt(instr, result);
    return result;
  }

  #placementsOn(instr: Instruction): Placement[] {
    const { shardings = [], inShardings = [], outShardings = [] } = shardyAttributesOf(instr);
    const own = instr.sharding ? leafShardings(instr.sharding) : [];
    return [...[...shardings, ...inShardings, ...outShardings].map((each) => this.#placementOf(each)), ...own];
  }

  #placementOf(sharding: ShardySharding): MeshPlacement {
    return remembered(this.#placements, sharding, () => {
      const given = sharding.mesh;
      const mesh = typeof given === "string" ? (this.#meshes.get(given) ?? fail(`there is no mesh @${given}`)) : given;
      const named = [...sharding.dimensions.flatMap(({ axes }) => axes), ...sharding.replicated, ...sharding.unreduced];
      for (const { name, part } of named) {
        const size = mesh.sizes[mesh.names.indexOf(name)] ?? fail(`the mesh has no axis "${name}"`);
        ensure(
          !part || size % (part.before * part.size) === 0,
          () => `its axis "${name}" of size ${size} has no such part`,
        );
      }
      return { ...sharding, kind: "mesh", mesh, manual: [] };
    });
  }

  #ofShardy(instr: Instruction): Statements | undefined {
    const { shardings } = shardyAttributesOf(instr);
    return shardings && this.#ofList(shardings, instr.shape);
  }

  #ofList(shardings: readonly ShardySharding[], shape: Shape): Statements {
    const leaves = leavesOf(shape);
    // An op with no result names its device this way.
    if (leaves.length === 0) return [];
    ensure(
      shardings.length === leaves.length,
      () => `it has ${plural(shardings.length, "sharding")} for ${printShape(shape)}`,
    );
    return leaves.map((leaf, i) => this.#statementOf(this.#placementOf(at(shardings, i)), leaf, []));
  }

  #ofXla({ sharding, shape }: Instruction, open: readonly number[]): Statements | undefined {
    const tree = sharding && shardingTree(sharding, shape);
    return tree?.map((each, leaf) => this.#statementOf(each, leaf, open, each.text)).leaves;
  }

  #statementOf(
    placement: Placement,
    leaf: Shape,
    open: readonly number[],
    text = printPlacement(placement),
  ): Statement | undefined {
    if (placement.kind === "unknown" || !isArray(leaf)) return undefined;
    const dimensions = placement.kind === "mesh" ? placement.dimensions : [];
    const priorities = leaf.dims.map((_, d) => dimensions[d]?.priority ?? 0);
    return remembered(this.#statements, `${text} ${priorities.join()} ${open.join()}`, () => ({
      ...this.#useOf(tilesOf(placement), leaf),
      open: leaf.dims.map((_, d) => dimensions[d]?.isOpen ?? open.includes(d)),
      priorities,
      replicated: placement.kind === "mesh" ? this.#axesOf(placement.mesh, placement.replicated) : [],
      device: placement.kind === "maximal" ? placement.device : undefined,
    }));
  }

  #useOf(tiles: Placement, leaf: Shape): AxisUse & Pick<Statement, "system"> {
    const { system } = this;
    if (!isTiled(tiles)) {
      const allIf = (kind: string): Axes => (tiles.kind === kind ? system.all : []);
      return { system, split: unsplit(leaf), manual: allIf("manual"), unreduced: allIf("unreduced") };
    }
    ensure(
      fits(tiles, system.count),
      () => `its sharding must name each of the module's ${plural(system.count, "device")} once`,
    );
    ensure(
      tiles.tiles.length === leaf.dims.length,
      () =>
        `its sharding has ${plural(tiles.tiles.length, "dimension")}, but ${printShape(leaf)} has ${leaf.dims.length}`,
    );
    const use = system.useIn(tiles);
    if (use) return { ...use, system };
    const own = DeviceAxes.of(tiles);
    return { ...own.useIn(tiles)!, system: own };
  }

  #axesOf(mesh: Mesh, axes: readonly Axis[]): Axes {
    if (axes.length === 0) return [];
    const dimensions = [{ axes, isOpen: false }];
    const tiles = tilesOfMesh({ kind: "mesh", mesh, dimensions, replicated: [], unreduced: [], manual: [] });
    if (!isTiled(tiles)) return [];
    return this.system.useIn(tiles)?.split.flat() ?? fail("its mesh orders the devices unlike the module's others");
  }
}

const fits = ({ devices }: TiledPlacement, count: number): boolean =>
  devices.count === count && (devices.iota !== undefined || devices.ids().every((id) => id < count));
