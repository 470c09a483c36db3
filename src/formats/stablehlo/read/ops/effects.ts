// Random numbers, tokens, feeds and transfers. StableHLO lists the arrays that HLO holds in a tuple beside a token.
import { integerType, isFloat, typeInfo } from "../../../../ir/element-type.js";
import type { Instruction } from "../../../../ir/instruction.js";
import {
  arrayShape,
  asArray,
  isArray,
  oneOrTuple,
  subshape,
  TOKEN,
  tupleShape,
  withType,
  type Shape,
} from "../../../../ir/shape.js";
import { isPermutation } from "../../../../ir/lists.js";
import { addFrontendAttributes } from "../annotations.js";
import type { Attribute } from "../attributes.js";
import type { Lowered, Lowerings, Site } from "../site.js";
import { channelOf } from "./collectives.js";

const received = ({ operation }: Site): Shape[] => operation.results.slice(0, -1).map(({ type }) => type);
const lastOperand = (site: Site): Instruction => site.operand(Math.max(site.operands.length - 1, 0));

function inLayout(shape: Shape, layout: Attribute | undefined): Shape {
  const minorToMajor = layout?.startsWith("[") ? layout.integers() : [];
  const fits = isArray(shape) && isPermutation(minorToMajor, shape.dims.length);
  return fits ? arrayShape(shape.type, shape.dims, { minorToMajor }, shape.dynamic) : shape;
}

function infeed(site: Site): Lowered {
  const { body, attributes } = site;
  const layouts = attributes.get("layout")?.list();
  const shapes = received(site).map((shape, i) => inLayout(shape, layouts?.[i]));
  const infeed_config = attributes.get("infeed_config")?.escaped() ?? "";
  const main = body.add("infeed", site.operands, { infeed_config }, tupleShape([tupleShape(shapes), TOKEN]));
  const data = body.element(main, 0);
  return { main, results: [...shapes.map((_, i) => body.element(data, i)), body.element(main, 1)] };
}

function outfeed(site: Site): Instruction {
  const data = site.body.add("tuple", site.operands.slice(0, -1));
  const outfeed_config = site.attributes.get("outfeed_config")?.escaped() ?? "";
  return site.emit("outfeed", { outfeed_shape: data.shape, outfeed_config }, [data, lastOperand(site)]);
}

/** Both halves of a transfer. */
function transfer(site: Site, opcode: "send" | "recv", operands: Instruction[], data: Shape): Instruction {
  const { body, attributes } = site;
  const attrs = { channel_id: channelOf(attributes), is_host_transfer: attributes.flag("is_host_transfer") };
  const start = body.add(opcode, operands, attrs, tupleShape([data, arrayShape("u32"), TOKEN]));
  const pairs = attributes.get("source_target_pairs")?.integerLists() ?? [];
  const spelled = `{${pairs.map((pair) => `{${pair.join()}}`).join()}}`;
  const done = body.add(`${opcode}-done`, [start], attrs);
  for (const half of pairs.length > 0 ? [start, done] : []) {
    addFrontendAttributes(half, { _xla_send_recv_source_target_pairs: spelled });
  }
  return done;
}

function send(site: Site): Instruction {
  const data = site.body.pack(site.operands.slice(0, -1));
  return transfer(site, "send", [data, lastOperand(site)], data.shape);
}

function receive(site: Site): Lowered {
  const { body } = site;
  const shapes = received(site);
  const main = transfer(site, "recv", site.operands, oneOrTuple(shapes));
  return { main, results: [...body.unpack(body.element(main, 0), shapes.length), body.element(main, 1)] };
}

const ALGORITHMS = { DEFAULT: "rng_default", THREE_FRY: "rng_three_fry", PHILOX: "rng_philox" } as const;

/** HLO gives the bits of floats as unsigned integers. */
function randomBits(site: Site): Instruction | Lowered {
  const { body, shape } = site;
  const algorithm = ALGORITHMS[site.attributes.need("rng_algorithm").word(["DEFAULT", "THREE_FRY", "PHILOX"])];
  const wanted = asArray(subshape(shape, [1]));
  if (!isFloat(wanted.type)) return site.emit("rng-bit-generator", { algorithm });
  const bits = withType(wanted, integerType("unsigned", typeInfo[wanted.type].bits));
  const main = body.add("rng-bit-generator", site.operands, { algorithm }, tupleShape([subshape(shape, [0]), bits]));
  return { main, results: [body.element(main, 0), site.b.bitcastConvert(body.element(main, 1), wanted.type)] };
}

export const effectOps: Lowerings = {
  rng(site) {
    const isNormal = site.attributes.need("rng_distribution").word(["UNIFORM", "NORMAL"]) === "NORMAL";
    const distribution = isNormal ? "rng_normal" : "rng_uniform";
    return site.emit("rng", { distribution }, [site.operand(0), site.operand(1)]);
  },
  rng_bit_generator: randomBits,
  create_token: (site) => site.emit("after-all"),
  after_all: (site) => site.emit("after-all"),
  infeed,
  outfeed,
  send,
  recv: receive,
};
