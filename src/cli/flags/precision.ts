// The flags that `precision` and `run --precision-report` share.
import { Option } from "commander";

export interface OutputFlags {
  readonly outputs?: readonly string[];
}

export const outputsOption = (): Option =>
  new Option("--outputs <list>", "the outputs that count, by number or name: 0,2-5,-1 (default: all)").argParser(
    // The name of a nested output, such as result{1,0}, holds commas of its own.
    (text, earlier: readonly string[] | undefined) => [
      ...(earlier ?? []),
      ...text.split(/,(?![^{]*\})/).map((word) => word.trim()),
    ],
  );
