// The instructions that native code is made of, with their encodings.
import type { Form } from "./machine.js";

type Details = Pick<Form, "map" | "digit" | "w" | "evexW">;

function legacy(name: string, layout: string, access: Form["access"], opcode: number, details: Details = {}): Form {
  return { name, layout, access, scheme: "legacy", opcode, ...details };
}

const CONDITION_CODES = { b: 2, ae: 3, e: 4, ne: 5, be: 6, a: 7 };
export type Condition = keyof typeof CONDITION_CODES;

export const jumpIf = (condition: Condition): Form =>
  legacy(`j${condition}`, "J", "read", 0x80 + CONDITION_CODES[condition], { map: 1 });
export const moveIf = (condition: Condition): Form =>
  legacy(`cmov${condition}`, "RM", "modify", 0x40 + CONDITION_CODES[condition], { map: 1 });

/** On 32 bits, unless the name says 64. */
export const general = {
  move: legacy("mov", "RM", "write", 0x8b),
  move64: legacy("mov", "RM", "write", 0x8b, { w: 1 }),
  moveNumber: legacy("mov", "Md", "write", 0xc7, { digit: 0 }),
  store: legacy("mov", "MR", "write", 0x89),
  lea: legacy("lea", "RM", "write", 0x8d),
  lea64: legacy("lea", "RM", "write", 0x8d, { w: 1 }),
  add64: legacy("add", "RM", "modify", 0x03, { w: 1 }),
  sub: legacy("sub", "RM", "modify", 0x2b),
  and: legacy("and", "RM", "modify", 0x23),
  andNumber64: legacy("and", "Md", "modify", 0x81, { digit: 4, w: 1 }),
  or: legacy("or", "RM", "modify", 0x0b),
  multiply: legacy("imul", "RM", "modify", 0xaf, { map: 1 }),
  multiplyNumber: legacy("imul", "RMd", "write", 0x69),
  /** Multiplies by rax, into rdx and rax. */
  multiplyLong64: legacy("mul", "M", "read", 0xf7, { digit: 4, w: 1 }),
  compare: legacy("cmp", "RM", "read", 0x3b),
  compareNumber: legacy("cmp", "Md", "read", 0x81, { digit: 7 }),
  push64: legacy("push", "M", "read", 0xff, { digit: 6 }),
  pop64: legacy("pop", "M", "write", 0x8f, { digit: 0 }),
  jump: legacy("jmp", "J", "read", 0xe9),
  jumpTo64: legacy("jmp", "M", "read", 0xff, { digit: 4 }),
  call: legacy("call", "J", "read", 0xe8),
  return: legacy("ret", "", "read", 0xc3),
  cpuid: legacy("cpuid", "", "read", 0xa2, { map: 1 }),
  /** Its second byte is fixed, and reads as a digit of 2 with rax. */
  xgetbv: legacy("xgetbv", "m", "read", 0x01, { map: 1, digit: 2 }),
};

const PREFIXES = { "": 0, "66": 1, F3: 2 };
const MAPS = { "0F": 1, "0F38": 2, "0F3A": 3 };

function vex(
  name: string,
  layout: string,
  prefix: keyof typeof PREFIXES,
  map: keyof typeof MAPS,
  opcode: number,
  details: Details & { readonly access?: Form["access"] } = {},
): Form {
  return { name, layout, access: "write", scheme: "vex", opcode, prefix: PREFIXES[prefix], map: MAPS[map], ...details };
}

const ALSO_512 = { evexW: 0 };

export const vector = {
  move: vex("vmovups", "RM", "", "0F", 0x10, ALSO_512),
  store: vex("vmovups", "MR", "", "0F", 0x11, ALSO_512),
  fromGeneral: vex("vmovd", "RM", "66", "0F", 0x6e),
  broadcast8: vex("vpbroadcastb", "RM", "66", "0F38", 0x78),
  broadcast16: vex("vpbroadcastw", "RM", "66", "0F38", 0x79),
  broadcast32: vex("vbroadcastss", "RM", "66", "0F38", 0x18, ALSO_512),
  broadcast64: vex("vbroadcastsd", "RM", "66", "0F38", 0x19, { evexW: 1 }),
  extend16S: vex("vpmovsxwd", "RM", "66", "0F38", 0x23),
  extend16U: vex("vpmovzxwd", "RM", "66", "0F38", 0x33),
  insert8: vex("vpinsrb", "RVMb", "66", "0F3A", 0x20),
  insert16: vex("vpinsrw", "RVMb", "66", "0F", 0xc4),
  insert32: vex("vpinsrd", "RVMb", "66", "0F3A", 0x22),
  insert64: vex("vpinsrq", "RVMb", "66", "0F3A", 0x22, { w: 1 }),
  insertGroup: vex("vinsertf128", "RVMb", "66", "0F3A", 0x18),
  extract8: vex("vpextrb", "MRb", "66", "0F3A", 0x14),
  extract16: vex("vpextrw", "MRb", "66", "0F3A", 0x15),
  extract32: vex("vpextrd", "MRb", "66", "0F3A", 0x16),
  extract64: vex("vpextrq", "MRb", "66", "0F3A", 0x16, { w: 1 }),
  extractGroup: vex("vextractf128", "mRb", "66", "0F3A", 0x19),
  shuffle8: vex("vpshufb", "RVM", "66", "0F38", 0x00),
  shuffle32: vex("vshufps", "RVMb", "", "0F", 0xc6),
  permute64: vex("vpermq", "RMb", "66", "0F3A", 0x00, { w: 1 }),
  and: vex("vpand", "RVM", "66", "0F", 0xdb),
  /** Negates its first source. */
  andNot: vex("vpandn", "RVM", "66", "0F", 0xdf),
  or: vex("vpor", "RVM", "66", "0F", 0xeb),
  xor: vex("vpxor", "RVM", "66", "0F", 0xef),
  blend: vex("vblendvps", "RVMX", "66", "0F3A", 0x4a),
  test: vex("vptest", "RM", "66", "0F38", 0x17, { access: "read" }),
  shiftRight16S: vex("vpsraw", "Vmb", "66", "0F", 0x71, { digit: 4 }),
  integersToSingles: vex("vcvtdq2ps", "RM", "", "0F", 0x5b),
  integersToDoubles: vex("vcvtdq2pd", "RM", "F3", "0F", 0xe6),
  singlesToIntegers: vex("vcvttps2dq", "RM", "F3", "0F", 0x5b),
  singlesToDoubles: vex("vcvtps2pd", "RM", "", "0F", 0x5a),
  doublesToSingles: vex("vcvtpd2ps", "RM", "66", "0F", 0x5a),
  halvesToSingles: vex("vcvtph2ps", "RM", "66", "0F38", 0x13),
  singlesToHalves: vex("vcvtps2ph", "mRb", "66", "0F3A", 0x1d),
  zeroUpper: vex("vzeroupper", "", "", "0F", 0x77, { access: "read" }),
};

export const doublewords = {
  add: vex("vpaddd", "RVM", "66", "0F", 0xfe, ALSO_512),
  sub: vex("vpsubd", "RVM", "66", "0F", 0xfa),
  multiply: vex("vpmulld", "RVM", "66", "0F38", 0x40, ALSO_512),
  dot: vex("vpmaddwd", "RVM", "66", "0F", 0xf5, ALSO_512),
  /** Needs VNNI. */
  dotAdd: vex("vpdpwssd", "RVM", "66", "0F38", 0x52, { access: "modify", evexW: 0 }),
  equal: vex("vpcmpeqd", "RVM", "66", "0F", 0x76),
  greater: vex("vpcmpgtd", "RVM", "66", "0F", 0x66),
  minS: vex("vpminsd", "RVM", "66", "0F38", 0x39),
  minU: vex("vpminud", "RVM", "66", "0F38", 0x3b),
  maxS: vex("vpmaxsd", "RVM", "66", "0F38", 0x3d),
  maxU: vex("vpmaxud", "RVM", "66", "0F38", 0x3f),
  abs: vex("vpabsd", "RM", "66", "0F38", 0x1e),
  shiftLeft: vex("vpslld", "Vmb", "66", "0F", 0x72, { digit: 6 }),
  shiftRightU: vex("vpsrld", "Vmb", "66", "0F", 0x72, { digit: 2 }),
  shiftRightS: vex("vpsrad", "Vmb", "66", "0F", 0x72, { digit: 4 }),
  shiftLeftEach: vex("vpsllvd", "RVM", "66", "0F38", 0x47),
  shiftRightEachU: vex("vpsrlvd", "RVM", "66", "0F38", 0x45),
  shiftRightEachS: vex("vpsravd", "RVM", "66", "0F38", 0x46),
};

export const quadwords = {
  add: vex("vpaddq", "RVM", "66", "0F", 0xd4),
  sub: vex("vpsubq", "RVM", "66", "0F", 0xfb),
  equal: vex("vpcmpeqq", "RVM", "66", "0F38", 0x29),
  greater: vex("vpcmpgtq", "RVM", "66", "0F38", 0x37),
  shiftLeft: vex("vpsllq", "Vmb", "66", "0F", 0x73, { digit: 6 }),
  shiftRightU: vex("vpsrlq", "Vmb", "66", "0F", 0x73, { digit: 2 }),
  shiftLeftEach: vex("vpsllvq", "RVM", "66", "0F38", 0x47, { w: 1 }),
  shiftRightEachU: vex("vpsrlvq", "RVM", "66", "0F38", 0x45, { w: 1 }),
  /** Of the low 32 bits of each, read as unsigned. */
  multiplyLow: vex("vpmuludq", "RVM", "66", "0F", 0xf4),
};

export type FloatForms = Record<
  "add" | "sub" | "mul" | "div" | "min" | "max" | "sqrt" | "compare" | "round" | "multiplyThenAdd" | "addProduct",
  Form
>;

function floatForms(suffix: "ps" | "pd"): FloatForms {
  const w = suffix === "pd" ? 1 : 0;
  const prefix = suffix === "pd" ? "66" : "";
  const fused = { access: "modify", w, evexW: w } as const;
  return {
    add: vex(`vadd${suffix}`, "RVM", prefix, "0F", 0x58, { evexW: w }),
    sub: vex(`vsub${suffix}`, "RVM", prefix, "0F", 0x5c),
    mul: vex(`vmul${suffix}`, "RVM", prefix, "0F", 0x59),
    div: vex(`vdiv${suffix}`, "RVM", prefix, "0F", 0x5e),
    // Where either is NaN or both are zero, these two give their second source.
    min: vex(`vmin${suffix}`, "RVM", prefix, "0F", 0x5d),
    max: vex(`vmax${suffix}`, "RVM", prefix, "0F", 0x5f),
    sqrt: vex(`vsqrt${suffix}`, "RM", prefix, "0F", 0x51),
    compare: vex(`vcmp${suffix}`, "RVMb", prefix, "0F", 0xc2),
    round: vex(`vround${suffix}`, "RMb", "66", "0F3A", 0x08 + w),
    multiplyThenAdd: vex(`vfmadd213${suffix}`, "RVM", "66", "0F38", 0xa8, fused),
    addProduct: vex(`vfmadd231${suffix}`, "RVM", "66", "0F38", 0xb8, fused),
  };
}

export const singles = floatForms("ps");
export const doubles = floatForms("pd");
