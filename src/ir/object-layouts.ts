// V8 compiles code for the layouts of the objects that it has met, and throws the code away when it meets another.
// On a large module that costs more than most passes do.

/** These lists have one layout and no spare room, where those from `map`, `slice` and `push` do not. */
export const listOfLength = <T>(length: number): T[] => new Array(length);

/** An empty list with the layout of those that hold items like `sample`. */
export const emptyListLike = <T>(sample: T): readonly T[] => listOfLength<T>(1).fill(sample).slice(1);
