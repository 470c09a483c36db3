// Linux's calls on pages of memory.
import type * as Koffi from "koffi";

const READ = 1;
const WRITE = 2;
const EXECUTE = 4;
const PRIVATE_AND_ANONYMOUS = 0x22;
const USE_HUGE_PAGES = 14;
export const HUGE_PAGE_BYTES = 2 ** 21;
const MAP_FAILED = 2n ** 64n - 1n;

export interface Pages {
  readonly address: bigint;
  readonly length: number;
}

export class Pager {
  private readonly map: (...args: number[]) => number | bigint;
  private readonly copy: (to: bigint, from: Uint8Array, length: number) => void;
  private readonly protect: (address: bigint, length: number, protection: number) => number;
  private readonly unmap: (address: bigint, length: number) => number;
  private readonly advise: (address: bigint, length: number, advice: number) => number;

  constructor(koffi: typeof Koffi) {
    const libc = koffi.load(null);
    this.map = libc.func("uint64_t mmap(uint64_t, size_t, int, int, int, int64_t)");
    this.copy = libc.func("void memcpy(uint64_t, const uint8_t *, size_t)");
    this.protect = libc.func("int mprotect(uint64_t, size_t, int)");
    this.unmap = libc.func("int munmap(uint64_t, size_t)");
    this.advise = libc.func("int madvise(uint64_t, size_t, int)");
  }

  /** The pages are writable first and executable after, and never both. Nothing, if the system refuses. */
  install(code: Uint8Array): Pages | undefined {
    const { length } = code;
    const address = BigInt(this.map(0, length, READ | WRITE, PRIVATE_AND_ANONYMOUS, -1, 0));
    if (address === MAP_FAILED) return undefined;
    this.copy(address, code, length);
    if (this.protect(address, length, READ | EXECUTE) === 0) return { address, length };
    this.release({ address, length });
    return undefined;
  }

  /** They are quicker both to touch for the first time and to walk through. */
  preferHuge({ address, length }: Pages): void {
    const skipped = Number(-address & BigInt(HUGE_PAGE_BYTES - 1));
    this.advise(address + BigInt(skipped), length - skipped, USE_HUGE_PAGES);
  }

  release({ address, length }: Pages): void {
    this.unmap(address, length);
  }
}
