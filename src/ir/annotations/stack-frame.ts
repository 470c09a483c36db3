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
