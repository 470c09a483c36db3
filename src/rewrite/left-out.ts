// XLA's passes that have no place here, by what they serve. Each name is written with `-` for `_`.
const LEFT_OUT: Readonly<Record<string, readonly string[]>> = {
  "memory spaces": [
    "convert-memory-placement-to-internal-annotations",
    "host-memory-transfer-asyncifier",
    "host-offload-legalize",
    "host-offloader",
    "host-offloading-prepare-elide-move-to-host",
    "memory-space-propagation",
  ],
  layouts: ["convolution-canonicalization", "layout-assignment", "reduction-layout-normalizer", "sub-byte-size-setter"],
};

/** A sentence to follow "not found", if the pass is one of those. */
export function whyLeftOut(name: string): string | undefined {
  const [served] = Object.entries(LEFT_OUT).find(([, names]) => names.includes(name)) ?? [];
  return (
    served && ` It is left out on purpose: it serves one backend's ${served}, which that backend's compiler assigns.`
  );
}
