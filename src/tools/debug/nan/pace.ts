// How many iterations of a loop to try compiled next. It grows while all is well, and bisects towards trouble.

/** The iterations that are interpreted after trouble: one to find a NaN, and enough for it to spread. */
const FIRST_WAIT = 4;
/** A stretch is at most this share of a loop of known length, so that little is lost if it fails. */
const STRETCHES_PER_LOOP = 8;
const LONGEST_STRETCH = 2 ** 30;

export class Pace {
  #size: number;
  /** Something that must be interpreted happens before this iteration. */
  #troubleBefore: number | undefined;
  #interpretUntil = 0;
  #wait = FIRST_WAIT;
  #compiledSinceTrouble = 0;
  readonly #longest: number;

  /** A stretch of fewer than `shortest` iterations is quicker to interpret. */
  constructor(
    readonly shortest: number,
    trips: number | undefined,
  ) {
    this.#size = shortest;
    this.#longest = Math.min(Math.max(shortest, Math.ceil((trips ?? Infinity) / STRETCHES_PER_LOOP)), LONGEST_STRETCH);
  }

  /** The length of the stretch that starts at `iteration`; 0 to interpret that one. */
  sizeAt(iteration: number): number {
    if (iteration < this.#interpretUntil) return 0;
    if (this.#troubleBefore === undefined) return this.#size;
    const half = Math.floor((this.#troubleBefore - iteration) / 2);
    if (half >= this.shortest) return half;
    // Where trouble comes again and again, trying less and less often keeps the waste small.
    this.#wait = this.#compiledSinceTrouble > this.#wait ? FIRST_WAIT : this.#wait * 2;
    this.#interpretUntil = this.#troubleBefore + this.#wait - 1;
    this.#troubleBefore = undefined;
    this.#compiledSinceTrouble = 0;
    this.#size = this.shortest;
    return 0;
  }

  succeeded(count: number): void {
    this.#compiledSinceTrouble += count;
    this.#size = Math.min(this.#size * 4, this.#longest);
  }

  failed(end: number): void {
    this.#troubleBefore = end;
  }

  /** The loop has no iteration left. */
  ended(): void {
    this.#interpretUntil = Infinity;
  }
}
