// Lines on stderr, and the colour and progress that only a terminal gets.
import { printable } from "../../tools/diagnostic.js";

const COLORS = { red: 31, green: 32, yellow: 33, bold: 1, dim: 2 };

/** `text` in colour, if `stream` is a terminal that wants it. */
export const paint = (color: keyof typeof COLORS, text: string, stream: NodeJS.WriteStream = process.stderr): string =>
  stream.isTTY && stream.hasColors() ? `\x1b[${COLORS[color]}m${text}\x1b[0m` : text;

let isProgressShown = false;
let lastProgress = Date.now();

/** As `showStage`, for frequent news: it shows only once the work has taken a while, and then ten times a second. */
export function showProgress(text: string): void {
  if (process.stderr.isTTY && Date.now() - lastProgress > (isProgressShown ? 100 : 700)) showStage(text);
}

/** A line that the next one overwrites, before work that may be long and cannot report. Only a terminal shows it. */
export function showStage(text: string): void {
  if (!process.stderr.isTTY) return;
  process.stderr.write(`\r\x1b[K${text.slice(0, (process.stderr.columns || 80) - 1)}`);
  isProgressShown = true;
  lastProgress = Date.now();
}

export function clearProgress(): void {
  if (isProgressShown) process.stderr.write("\r\x1b[K");
  isProgressShown = false;
}

/** A line on stderr. */
export function note(text: string): void {
  clearProgress();
  process.stderr.write(`${text}\n`);
}

export const warn = (text: string): void => note(`${paint("yellow", "warning:")} ${printable(text)}`);
