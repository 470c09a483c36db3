/** A range in the program that a module was compiled from. What is unknown is 0 or empty. */
export interface CodeLocation {
  readonly file: string;
  readonly functionName: string;
  readonly line: number;
  readonly endLine: number;
  readonly column: number;
  readonly endColumn: number;
}

const outermostFrames = new WeakMap<CodeLocation, StackFrame>();

/** One frame of the stack at which an op was traced. Stacks of the same locations are one object. */
export class StackFrame {
  #inner: Map<CodeLocation, StackFrame> | undefined;

  private constructor(
    readonly location: CodeLocation,
    /** The frame that called it. */
    readonly parent: StackFrame | undefined,
  ) {}

  static of(location: CodeLocation, parent?: StackFrame): StackFrame {
    if (parent) parent.#inner ??= new Map();
    const siblings = (parent && parent.#inner) ?? outermostFrames;
    const frame = siblings.get(location) ?? new StackFrame(location, parent);
    siblings.set(location, frame);
    return frame;
  }

  /** @internal The frame of each row of a table. A `parent` is the index of a row, and any other number means none. */
  static ofTable(rows: readonly { readonly location: CodeLocation; readonly parent: number }[]): StackFrame[] {
    const frames: (StackFrame | undefined)[] = rows.map(() => undefined);
    const isSeen = new Uint8Array(rows.length);
    return rows.map((_, innermost) => {
      const pending: number[] = [];
      let ancestor = innermost;
      // A row is marked at once, so that a cycle of parents ends.
      while (isSeen[ancestor] === 0) {
        isSeen[ancestor] = 1;
        pending.push(ancestor);
        ancestor = rows[ancestor]!.parent;
      }
      let parent = frames[ancestor];
      for (const index of pending.reverse()) {
        parent = StackFrame.of(rows[index]!.location, parent);
        frames[index] = parent;
      }
      return frames[innermost]!;
    });
  }

  /** This stack on top of `caller`, unless it already passes through it. */
  under(caller: StackFrame): StackFrame {
    if (this === caller) return this;
    const locations = [this.location];
    for (let frame = this.parent; frame; frame = frame.parent) {
      if (frame === caller) return this;
      locations.push(frame.location);
    }
    return locations.reduceRight((parent, location) => StackFrame.of(location, parent), caller);
  }
}
