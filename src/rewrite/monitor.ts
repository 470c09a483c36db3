/** Watches the rules that a pass fires, and may hold them back: that is how a check finds the one to blame. */
export interface RuleMonitor {
  allows(rule: string): boolean;
  fired(rule: string): void;
}

// Ambient, so that a pass calls `applyRules(graph, rules)` with nothing to thread through. Passes are synchronous.
let current: RuleMonitor | undefined;

export const currentRuleMonitor = (): RuleMonitor | undefined => current;

/** Runs `action` under `monitor` as well as any monitor already in place. */
export function withRuleMonitor<T>(monitor: RuleMonitor, action: () => T): T {
  const outer = current;
  current = {
    allows: (rule) => monitor.allows(rule) && (outer?.allows(rule) ?? true),
    fired(rule) {
      monitor.fired(rule);
      outer?.fired(rule);
    },
  };
  try {
    return action();
  } finally {
    current = outer;
  }
}
