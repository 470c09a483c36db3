// Keeps Ctrl-C and its kin from ending the process halfway through a file.

export const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

let isHeld = false;

/** Ends the process as the signal would have, unless a command listens for it too. */
function obey(signal: NodeJS.Signals): void {
  releaseSignals();
  if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
}

/** Puts off signals until the event loop next turns. Node calls no listener sooner. */
export function holdSignals(): void {
  if (isHeld) return;
  isHeld = true;
  for (const signal of ENDING_SIGNALS) process.prependListener(signal, obey);
  void obeyHeldSignals();
}

/** Ends the process if a signal was put off, and holds no more. */
export async function obeyHeldSignals(): Promise<void> {
  // Between two turns the loop is sure to have looked for signals.
  if (isHeld) await new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
  releaseSignals();
}

/** For before long work that does not let the event loop turn, and could otherwise not be interrupted. */
export function releaseSignals(): void {
  if (!isHeld) return;
  isHeld = false;
  for (const signal of ENDING_SIGNALS) process.off(signal, obey);
}
