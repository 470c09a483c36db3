/** `convert`, done once for each key. Instructions share most of what they carry. */
export function memoized<K, V>(convert: (key: K) => V): (key: K) => V {
  const known = new Map<K, { readonly value: V }>();
  return (key) => {
    let entry = known.get(key);
    if (!entry) known.set(key, (entry = { value: convert(key) }));
    return entry.value;
  };
}
