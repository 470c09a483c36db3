import type { Instruction } from "../../ir/instruction.js";
import { option } from "../../rewrite/options.js";
import { definePass } from "../../rewrite/pass.js";
import { MAX_GROWTH, rewriteCallSites } from "./call-sites.js";
import { canInline, inlineAt } from "./splice.js";

export const callInliner = definePass({
  name: "call-inliner",
  summary: "Replace each call by the instructions of what it calls.",
  options: {
    force: option.flag("also inline calls that are marked to stay, or that carry settings for a backend"),
    growth: option.count("the most instructions that the copies of one computation may add", MAX_GROWTH),
  },
  run(module, { force, growth }) {
    const inline = (site: Instruction<"call">): Instruction[] | undefined => {
      const callee = site.attrs.to_apply;
      if ((!force && isMarkedToStay(site)) || !canInline(site, callee, site.operands)) return;
      return inlineAt(site, callee, site.operands);
    };
    rewriteCallSites(module, "call", inline, growth);
  },
});

/** These forbid inlining, or choose the stream or the device that the call as a whole runs on. */
const STAYING_ATTRIBUTES = /[{,](inlineable="false"|_xla_stream_annotation=|_xla_compute_type=)/;

const isMarkedToStay = ({ annotations, attrs }: Instruction<"call">): boolean =>
  annotations.backend_config !== undefined ||
  attrs.output_to_operand_aliasing.length > 0 ||
  STAYING_ATTRIBUTES.test(annotations.frontend_attributes ?? "");
