import type { Operand } from "./pattern.js";

/** A rule, or with no name the pattern of an expander. */
export interface Search {
  readonly name?: string;
  readonly pattern: Operand;
}

/** Watches the rules that a pass fires, and may hold them back: that is how a check finds the one to blame. */
export interface RuleMonitor {
  allows(rule: string): boolean;
  fired(rule: string): void;
  /** Told what a pass is about to look for, which its definition need not list. */
  seeks?(searches: readonly Search[]): void;
}

// Ambient, so that a pass calls `applyRules(graph, rules)` with nothing to thread through. Passes are synchronous.
let current: RuleMonitor | undefined;

export const currentRuleMonitor = (): RuleMonitor | undefined => current;

function under<T>(monitor: RuleMonitor | undefined, action: () => T): T {
  const outer = current;
  current = monitor;
  try {
    return action();
  } finally {
    current = outer;
  }
}

/** Runs `action` under `monitor` as well as any monitor already in place. */
export function withRuleMonitor<T>(monitor: RuleMonitor, action: () => T): T {
  const outer = current;
  const both: RuleMonitor = {
    allows: (rule) => monitor.allows(rule) && (outer?.allows(rule) ?? true),
    fired(rule) {
      monitor.fired(rule);
      outer?.fired(rule);
    },
    seeks(searches) {
      monitor.seeks?.(searches);
      outer?.seeks?.(searches);
    },
  };
  return under(both, action);
}

/** For work on the side, such as replaying a pass, that must not count as the pipeline's. */
export const withoutRuleMonitors = <T>(action: () => T): T => under(undefined, action);
