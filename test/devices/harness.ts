import { evaluateOnDevices, literalOf } from "../../src/index.js";
import { range } from "../../src/ir/lists.js";
import { binaryComputation, elements, moduleOf } from "../interp/harness.js";

export const SUM = binaryComputation("sum", "add", "s32");

/** A module whose entry takes `x`, an s32[2]. */
export const deviceModule = (body, { replicas = 4, partitions = 1, computations = "" } = {}) =>
  moduleOf(
    `x = s32[2] parameter(0)\n${body}`,
    SUM + computations,
    `, replica_count=${replicas}, num_partitions=${partitions}`,
  );

/** Device d brings {d + 1, 10 (d + 1)}. */
export const argumentsOf = ({ header }) =>
  range(header.replicaCount * header.partitionCount).map((d) => [literalOf("s32", [2], [d + 1, 10 * (d + 1)])]);

export function onDevices(body, layout = {}, options = {}) {
  const module = deviceModule(body, layout);
  return evaluateOnDevices(module, argumentsOf(module), options).map(elements);
}

/** Replica 0 runs the first body on `x`, and all others the second. In each, `$` makes a name unique. */
export function diverging(first, second, replicas = 2) {
  const branch = (name, body) => `\n${name} {\n${`x$ = s32[2] parameter(0)\n${body}`.replaceAll("$", `.${name}`)}\n}`;
  return deviceModule(
    `id = u32[] replica-id()
     zero = u32[] constant(0)
     is_first = pred[] compare(id, zero), direction=EQ
     ROOT r = s32[2] conditional(is_first, x, x), true_computation=first, false_computation=second`,
    {
      replicas,
      computations:
        binaryComputation("most", "maximum", "s32") +
        binaryComputation("plus", "add", "s32") +
        branch("first", first) +
        branch("second", second),
    },
  );
}

/** Each device passes `x` to the next, with the recv-done written before the send. */
export const ring = (pairs, sendChannel = 1, recvChannel = 1) => `
  t = token[] after-all()
  recv = (s32[2], u32[], token[]) recv(t), channel_id=${recvChannel}, frontend_attributes={_xla_send_recv_source_target_pairs="${pairs}"}
  received = (s32[2], token[]) recv-done(recv), channel_id=${recvChannel}
  ROOT r = s32[2] get-tuple-element(received), index=0
  send = (s32[2], u32[], token[]) send(x, t), channel_id=${sendChannel}, frontend_attributes={_xla_send_recv_source_target_pairs=${pairs}}
  sent = token[] send-done(send), channel_id=${sendChannel}`;
