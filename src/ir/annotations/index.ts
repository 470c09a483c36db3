// What any instruction may carry beside its attributes.
import { ensure, fail, HloError, resultOrFault, suggestion } from "../error.js";
import type { Shape } from "../shape.js";
import { readSharding } from "../sharding/read.js";
import { sameSharding, spreadSharding, type Sharding } from "../sharding/sharding.js";
import { Cursor, readWhole } from "../text/cursor.js";
import { BackendConfig } from "./backend-config.js";
import { FrontendAttributes } from "./frontend-attributes.js";
import { Metadata } from "./metadata.js";
import { readOrigin, readStatistics } from "./provenance.js";
import { StackFrame } from "./stack-frame.js";

/** An instruction's annotations as values, keyed as in HLO text. */
export interface AnnotationValues {
  readonly sharding?: Sharding | undefined;
  readonly frontend_attributes?: FrontendAttributes | undefined;
  readonly statistics?: string | undefined;
  readonly origin?: string | undefined;
  readonly metadata?: Metadata | undefined;
  readonly backend_config?: BackendConfig | undefined;
}

export type AnnotationName = keyof AnnotationValues;

/** An instruction's annotations as XLA's text, for showing them. */
export type Annotations = { readonly [N in AnnotationName]?: string | undefined };

/** Annotations to set, each as its value or as its text, or with `undefined` to remove. */
export type AnnotationChanges = { readonly [N in AnnotationName]?: AnnotationValues[N] | string };

/** Annotations while they are collected. */
export type AnnotationDraft = { -readonly [N in AnnotationName]?: AnnotationValues[N] };

/** The annotations of `top`, and those of `base` where it has none. All that this makes share one object layout. */
export const overlaid = (base: AnnotationValues, top: AnnotationValues): AnnotationDraft => ({
  sharding: top.sharding ?? base.sharding,
  frontend_attributes: top.frontend_attributes ?? base.frontend_attributes,
  statistics: top.statistics ?? base.statistics,
  origin: top.origin ?? base.origin,
  metadata: top.metadata ?? base.metadata,
  backend_config: top.backend_config ?? base.backend_config,
});

export const NO_ANNOTATIONS: AnnotationValues = overlaid({}, {});

export function withMetadata(values: AnnotationValues, metadata: Metadata | undefined): AnnotationValues {
  if (values.metadata === metadata) return values;
  const changed = overlaid(NO_ANNOTATIONS, values);
  changed.metadata = metadata;
  return changed;
}

export const ANNOTATION_NAMES: readonly AnnotationName[] = [
  "sharding",
  "frontend_attributes",
  "statistics",
  "origin",
  "metadata",
  "backend_config",
];

const NAMES = new Set<string>(ANNOTATION_NAMES);

export const isAnnotation = (name: string): name is AnnotationName => NAMES.has(name);

/** Reads the annotations of one text, and gives equal spellings one object. */
export class AnnotationReader {
  /** The module's table of stack frames. */
  frames: readonly StackFrame[] = [];
  readonly #shardings = new Map<string, Sharding>();
  readonly #attributes = new Map<string, FrontendAttributes | undefined>();
  readonly #configs = new Map<string, BackendConfig | undefined>();

  read(cursor: Cursor, name: AnnotationName, into: AnnotationDraft): void {
    switch (name) {
      case "metadata":
        into.metadata = Metadata.read(cursor, this.frames);
        return;
      case "sharding":
        into.sharding = cursor.remembered(this.#shardings, readSharding);
        return;
      case "frontend_attributes":
        into.frontend_attributes = cursor.remembered(this.#attributes, () => FrontendAttributes.read(cursor));
        return;
      case "backend_config":
        into.backend_config = cursor.remembered(this.#configs, () => BackendConfig.read(cursor));
        return;
      case "statistics":
        into.statistics = readStatistics(cursor);
        return;
      case "origin":
        into.origin = readOrigin(cursor);
    }
  }
}

export function printAnnotations(values: AnnotationValues): Annotations {
  const texts: { [N in AnnotationName]?: string } = {};
  for (const name of ANNOTATION_NAMES) {
    const value = values[name];
    if (value !== undefined) texts[name] = typeof value === "string" ? value : value.text;
  }
  return texts;
}

const ACCEPTED: Readonly<Record<AnnotationName, string>> = {
  sharding: "its text, or what parseSharding gives",
  frontend_attributes: "their text, or what FrontendAttributes.of gives",
  statistics: "their text",
  origin: "its text",
  metadata: "its text, or what Metadata.of gives",
  backend_config: "its text, or what BackendConfig.of gives",
};

/** Plugins are not type-checked, and a plain object would print as nonsense. */
function isValueOf(name: AnnotationName, value: unknown): boolean {
  if (name === "metadata") return value instanceof Metadata;
  if (name === "frontend_attributes") return value instanceof FrontendAttributes;
  if (name === "backend_config") return value instanceof BackendConfig;
  return name === "sharding" && value instanceof Object && "kind" in value && "text" in value;
}

/** `values` after the changes, for an instruction of this shape; the same object if that changes nothing. */
export function changeAnnotations(
  values: AnnotationValues,
  changes: AnnotationChanges,
  shape: Shape,
): AnnotationValues {
  const draft = overlaid(NO_ANNOTATIONS, values);
  for (const name in changes) {
    if (!isAnnotation(name)) fail(`there is no annotation "${name}"${suggestion(name, NAMES)}`);
    const value = changes[name];
    if (typeof value !== "string") {
      ensure(value === undefined || isValueOf(name, value), () => `${name} must be ${ACCEPTED[name]}`);
      Object.assign(draft, { [name]: value });
    } else {
      const fault = resultOrFault(() => readWhole(value, (cursor) => new AnnotationReader().read(cursor, name, draft)));
      if (fault instanceof HloError) fail(`${name}=${value}: ${fault.message}`);
    }
  }
  if (changes.sharding) draft.sharding &&= spreadSharding(draft.sharding, shape);
  const isKept = (name: AnnotationName): boolean => {
    const before = values[name];
    const after = draft[name];
    if (before === after) return true;
    if (typeof before !== "object" || typeof after !== "object") return false;
    if (before instanceof Metadata && after instanceof Metadata) return before.equals(after);
    return before.text === after.text;
  };
  return ANNOTATION_NAMES.every(isKept) ? values : draft;
}

/** Whether the annotations that can change what an instruction does mean the same. */
export function sameSettings(a: AnnotationValues, b: AnnotationValues): boolean {
  if (a === b) return true;
  return (
    sameSharding(a.sharding, b.sharding) &&
    a.frontend_attributes?.text === b.frontend_attributes?.text &&
    (a.backend_config === b.backend_config || a.backend_config?.key === b.backend_config?.key)
  );
}
