interface Memo<K, V> {
  get(key: K): V | undefined;
  set(key: K, value: V): unknown;
}

/** The value at `key`, which is made and stored when first asked for. */
export function remembered<K, V>(memo: Memo<K, V>, key: K, make: () => V): V {
  const known = memo.get(key);
  if (known !== undefined) return known;
  const made = make();
  memo.set(key, made);
  return made;
}

/** `convert`, done once for each key, even where it gives nothing. */
export function memoized<K, V>(convert: (key: K) => V): (key: K) => V {
  const known = new Map<K, { readonly value: V }>();
  return (key) => remembered(known, key, () => ({ value: convert(key) })).value;
}
