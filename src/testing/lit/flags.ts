// The arguments of a command in a RUN line. As in LLVM's and XLA's tools, a flag takes one dash or two.
import { ensure, fail, suggestion } from "../../ir/error.js";

interface Syntax<Switch, Valued> {
  readonly switches: readonly Switch[];
  readonly valued: readonly Valued[];
  /** Which other flags to keep in `others`, and not refuse. */
  readonly keeps?: RegExp;
}

export class Flags<const Switch extends string, const Valued extends string> {
  readonly operands: string[] = [];
  readonly others = new Map<string, string>();
  readonly #values = new Map<string, string[]>();

  constructor(tool: string, words: readonly string[], { switches, valued, keeps }: Syntax<Switch, Valued>) {
    const rest = words.values();
    for (const word of rest) {
      const [, name, attached] = /^--?([^=-][^=]*)(?:=(.*))?$/s.exec(word) ?? [];
      if (name === undefined) this.operands.push(word);
      else if (switches.some((each) => each === name)) {
        ensure(/^(true|false|1|0)$/i.test(attached ?? "1"), () => `--${name} takes true or false, not "${attached}"`);
        this.#add(name, attached ?? "true");
      } else if (valued.some((each) => each === name)) {
        this.#add(name, attached ?? rest.next().value ?? fail(`--${name} needs a value`));
      } else if (keeps?.test(name)) this.others.set(name, attached ?? "true");
      else {
        const known = [...switches, ...valued].map((each) => `--${each}`);
        fail(`${tool}'s flag --${name} is not supported in a RUN line${suggestion(`--${name}`, known)}`);
      }
    }
  }

  #add(name: string, value: string): void {
    this.#values.set(name, [...(this.#values.get(name) ?? []), value]);
  }

  all(name: Valued): string[] {
    return this.#values.get(name) ?? [];
  }

  value(name: Valued): string | undefined {
    const [value, again] = this.all(name);
    ensure(again === undefined, () => `--${name} is given twice`);
    return value;
  }

  /** Nothing, if the switch is not given. */
  isOn(name: Switch): boolean | undefined {
    const value = this.#values.get(name)?.at(-1);
    return value === undefined ? undefined : /^(true|1)$/i.test(value);
  }
}
