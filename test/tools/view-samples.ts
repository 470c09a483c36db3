import { escapeString } from "../../src/ir/text/strings.js";

/** Text that DOT, XML or HTML would act on if it were not escaped. */
export const MARKUP = String.raw`</script><img src=x onerror="document.title='ran'"> &amp; &x; \N \n " ]]> <!--<script>`;
export const SHORT_MARKUP = String.raw`<b>&lt;\N`;

export const SAMPLE = `HloModule sample
fused {
  p = f32[4] parameter(0)
  ROOT inside = f32[4] exponential(p)
}
ENTRY main {
  x = f32[4] parameter(0)
  first = f32[4] negate(x), metadata={op_name="${escapeString(MARKUP)}"}
  second = f32[4] negate(x)
  ordered = f32[4] abs(x), control-predecessors={first}
  joined = f32[4] custom-call(first, second, ordered), custom_call_target="${escapeString(SHORT_MARKUP)}"
  ROOT out = f32[4] fusion(joined), kind=kLoop, calls=fused
}`;

export const chain = (length) =>
  `ENTRY main {\nv0 = f32[4] parameter(0)\n${Array.from({ length }, (_, i) => `v${i + 1} = f32[4] negate(v${i})`).join("\n")}\n}`;
