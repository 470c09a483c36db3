// What any instruction may carry. Each is read into the text that XLA would print.
import type { Annotations } from "../ir/instruction.js";
import type { Cursor } from "./cursor.js";

export type AnnotationName = keyof Annotations;

const readers: Readonly<Record<AnnotationName, (cursor: Cursor) => string | undefined>> = {
  sharding: (cursor) => cursor.balanced(),
  frontend_attributes: (cursor) => cursor.balanced(),
  statistics: (cursor) => cursor.balanced(),
  origin: (cursor) => cursor.balanced(),
  metadata: (cursor) => cursor.balanced(),
  backend_config: (cursor) => (cursor.sees("{") ? cursor.balanced() : `"${cursor.quoted()}"`),
};

export const ANNOTATION_NAMES = Object.keys(readers);
export const isAnnotation = (name: string): name is AnnotationName => Object.hasOwn(readers, name);
export const readAnnotation = (cursor: Cursor, name: AnnotationName): string | undefined => readers[name](cursor);
