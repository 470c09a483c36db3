// Builds elements. Strings become text nodes, so nothing from a module is ever read as markup.

export type Child = Node | string | false | undefined;

export function element<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  properties: Partial<HTMLElementTagNameMap[K]>,
  ...children: readonly Child[]
): HTMLElementTagNameMap[K] {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) made.append(child);
  return made;
}

export const div = (className: string, ...children: readonly Child[]): HTMLDivElement =>
  element("div", { className }, ...children);

export const span = (className: string, ...children: readonly Child[]): HTMLSpanElement =>
  element("span", { className }, ...children);

export const button = (text: string, title: string, onclick: () => void): HTMLButtonElement =>
  element("button", { title, onclick }, text);

export function checkbox(text: string, checked: boolean, onChange: (checked: boolean) => void): HTMLLabelElement {
  const box = element("input", { type: "checkbox", checked });
  box.onchange = () => onChange(box.checked);
  return element("label", {}, box, text);
}

/** A button for each of `names`, with the current one pressed. */
export const choiceButtons = <T extends string>(
  names: readonly T[],
  current: T,
  choose: (name: T) => void,
): HTMLButtonElement[] =>
  names.map((name) => element("button", { ariaPressed: String(name === current), onclick: () => choose(name) }, name));
