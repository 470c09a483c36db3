/** `convert`, done once for each key. Instructions share most of what they carry. */
export function memoized<K, V>(convert: (key: K) => V): (key: K) => V {
  const known = new Map<K, V>();
  return (key) => {
    let value = known.get(key);
    if (value === undefined) known.set(key, (value = convert(key)));
    return value;
  };
}
