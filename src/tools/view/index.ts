import type { Module } from "../../ir/module.js";
import type { Pipeline, RunPassesOptions } from "../../pipeline/run-passes.js";

/** What to show, and in which form. */
export interface ViewOptions extends RunPassesOptions {
  /** Default: `"html"`, one page that needs no other file. */
  readonly format?: "html" | "svg" | "dot" | undefined;
  /** The instruction or computation to draw the neighbourhood of, or to open the page at. */
  readonly around?: string | undefined;
  /** How many edges the neighbourhood reaches. Default: 3. */
  readonly depth?: number | undefined;
  /** A pipeline to run on a copy. The page steps through it; a drawing shows its result. */
  readonly passes?: Pipeline | undefined;
  /** Told if an SVG holds only a part of what was asked for. */
  readonly onWarning?: ((message: string) => void) | undefined;
}

/** The text of a page or a drawing of the module. The module is left as it was. */
export async function viewModule(module: Module, options: ViewOptions = {}): Promise<string> {
  return (options.format ?? "html") === "html"
    ? (await import("./html.js")).renderPage(module, options)
    : (await import("./drawing.js")).renderDrawing(module, options);
}
