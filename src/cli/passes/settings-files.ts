// `pass{@file.json}` takes a pass's options from a JSON object.
import { readFileSync } from "node:fs";
import { ensure, fail, inSource } from "../../ir/error.js";
import { systemReason } from "../io/diagnostics.js";
import { textOf } from "../io/input.js";

/** The pipeline with each file's options written out in it. */
export const withSettingsFiles = (pipeline: string): string =>
  pipeline.replace(/(?<=[{,]\s*)@([^,{}]+)/g, (_, written: string) => {
    const path = written.trim();
    return inSource(path, () => spelled(readJson(path)));
  });

function readJson(path: string): unknown {
  try {
    return JSON.parse(textOf(readFileSync(path), path));
  } catch (error) {
    const reason = error instanceof SyntaxError ? `not JSON: ${error.message}` : systemReason(error);
    if (reason === undefined) throw error;
    return fail(reason);
  }
}

const isWord = (value: unknown): boolean =>
  ["string", "number", "boolean"].includes(typeof value) && /^[^,(){}=+\s]+$/.test(String(value));

function spelled(settings: unknown): string {
  const entries = typeof settings === "object" && settings && !Array.isArray(settings) ? Object.entries(settings) : [];
  ensure(entries.length > 0, () => 'expected an object of options, such as {"ops": ["add", "dot"]}');
  const spellings = entries.map(([key, value]: [string, unknown]) => {
    const items = [value].flat();
    ensure(
      isWord(key) && items.length > 0 && items.every(isWord),
      () => `${JSON.stringify(key)} must be a word, a number, true, false, or a list of one or more of those`,
    );
    return `${key}=${items.join("+")}`;
  });
  return spellings.join(",");
}
