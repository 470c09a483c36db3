/** Bounds set well above real use, so that a hostile or broken input is refused before it exhausts the stack. */
export const LIMITS = {
  /** Tuples in tuples, an array's rank, and instructions or computations written inside others. */
  nesting: 200,
  /** The devices that an iota or a mesh stands for, in a sharding or in replica groups. */
  devices: 2 ** 22,
  /** The devices of an iota sharding that XLA would print as a list. */
  listedDevices: 2 ** 16,
  /** The elements of an array constant that is written as one number, as in `f32[8] constant(0)`. */
  impliedElements: 2 ** 26,
};
