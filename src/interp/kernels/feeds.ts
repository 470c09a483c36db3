// Values that come from the host, go to it, or pass from a send to a recv on one device.
import { fail, plural } from "../../ir/error.js";
import { TOKEN_LITERAL, tupleLiteral, zeroLiteral, type Literal } from "../../ir/literal.js";
import { subshape, type Shape } from "../../ir/shape.js";
import { mismatch } from "../arguments.js";
import type { Context } from "../context.js";
import type { Kernels } from "./kernel.js";
import { withContexts } from "./values.js";

/** The (data, token) that `shape` describes. */
export function received(value: Literal, shape: Shape, source: string): Literal {
  const fault = mismatch(value, subshape(shape, [0]));
  return fault ? fail(`${source}: ${fault}`) : tupleLiteral([value, TOKEN_LITERAL]);
}

function fromHost(shape: Shape, context: Context): Literal {
  const position = context.infeedPosition++;
  const value =
    context.options.infeed?.[position] ?? fail(`the infeed queue is empty after ${plural(position, "value")}`);
  return received(value, shape, `infeed value ${position}`);
}

export const feedKernels: Kernels<"infeed" | "outfeed" | "send" | "send-done" | "recv" | "recv-done"> = {
  infeed: (_, { shape }, context) => fromHost(shape, context),

  outfeed([data], _, { options }) {
    options.outfeed?.push(data);
    return TOKEN_LITERAL;
  },

  send([data], instr, { options, channels, device }) {
    const { shape, attrs } = instr;
    if (attrs.is_host_transfer) {
      // On a TPU, this is how a callback gets each of its arguments.
      if (instr.frontendAttributes?.has("_xla_host_transfer_handler_name"))
        options.onCallback?.([data], instr, device.index);
      options.outfeed?.push(data);
    } else {
      const queue = channels.get(attrs.channel_id) ?? [];
      queue.push(data);
      channels.set(attrs.channel_id, queue);
    }
    return withContexts(shape, [data]);
  },
  "send-done": () => TOKEN_LITERAL,

  recv: (_, { shape }) => zeroLiteral(shape),
  "recv-done"(_, { shape, attrs }, context) {
    if (attrs.is_host_transfer) return fromHost(shape, context);
    const channel = `channel ${attrs.channel_id ?? "(unnamed)"}`;
    const value = context.channels.get(attrs.channel_id)?.shift() ?? fail(`nothing was sent on ${channel}`);
    return received(value, shape, channel);
  },
};
