// What python/hlo_opt/_engine.py is asked, and what it answers. Modules and arrays travel beside these, as bytes.

/** How one of several processes, each on its own machine, finds the others. */
export interface Cluster {
  /** `HOST:PORT`, at which process 0 listens. */
  readonly coordinator: string;
  readonly processes: number;
  /** Counted from 0. */
  readonly processId: number;
}

export type Partitioner = "shardy" | "gspmd";

export interface Requests {
  readonly start: { platform: string | undefined; cpuDevices: number; cluster: Cluster | undefined };
  /** With StableHLO text, as JAX takes no HLO, and its converter refuses more than ours. Without a partitioner, the module is one device's program. */
  readonly compile: {
    program: number;
    platform: string;
    replicas: number;
    partitions: number;
    partitioner: Partitioner | undefined;
  };
  /** With each array of the arguments, as it is on each device of this process in turn. */
  readonly run: { program: number; runs: number; arguments: { dtype: string; dims: readonly number[] }[] };
  readonly release: { program: number };
  readonly stop: object;
}

export interface Answers {
  readonly start: { platform: string; devices: number };
  /** With an OpSharding for each of `parameterShardings` parameters, and then for each result. */
  readonly compile: { seconds: number; parameterShardings: number };
  /** With each array of the result, as it is on each device of all processes in turn. */
  readonly run: { seconds: number[]; dims: number[][] };
  readonly release: object;
  readonly stop: object;
}

/** What any request may get instead. */
export interface Refusal {
  readonly error?: string;
  readonly isImport?: boolean;
}
