// Asking the witnesses: from a label back to the element at which it was made.
import type { Label, Labels, Testimony } from "./labels.js";
import { followedBy, type Route } from "./route.js";

/** A witness is asked at once, and let go, when it keeps more than this for each element that could still need it. */
const BYTES_PER_ELEMENT = 1024;

export interface Traced extends Testimony {
  /** The way from the origin to the label. */
  readonly route: Route;
}

/** Goes back to where a label's element was made or let in. There is no origin if that was in compiled code. */
export function traced(label: Label): Traced {
  let { route } = label.trail;
  let testimony = label.trail.witness.at(label.element);
  let isApproximate = testimony.isApproximate ?? false;
  while (!testimony.origin && testimony.earlier) {
    const { trail, element } = testimony.earlier;
    route = followedBy(trail.route, route);
    testimony = trail.witness.at(element);
    isApproximate ||= testimony.isApproximate ?? false;
  }
  return { ...testimony, route, isApproximate };
}

/** The same label with its answer worked out, so that it keeps no arrays alive. */
export function settled(label: Label): Label {
  const { trail, element } = label;
  const { route, origin, earlier, isApproximate = false } = traced(label);
  const testimony = { ...(origin && { origin }), earlier: earlier && settled(earlier), isApproximate };
  const witness = { id: trail.witness.id, bytes: 0, isSlow: false, at: () => testimony };
  return { trail: { ...trail, route, witness }, element };
}

/** In place. Without this, the loss of each step of a loop would keep the arrays of that step alive. */
export function narrowed(labels: Labels): Labels {
  const allowed = labels.length * BYTES_PER_ELEMENT;
  for (let i = 0; i < labels.length; i++) {
    const witness = labels.trails[i]?.witness;
    if (witness && witness.bytes > allowed && !witness.isSlow) labels.trails[i] = settled(labels.at(i)!).trail;
  }
  return labels;
}
