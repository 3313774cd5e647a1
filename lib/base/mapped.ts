/**
 * `items.map(change)`, for code that every small query runs. V8's own gives a packed array until its caller is
 * optimised, and a holey one after, so each function that reads the array is then thrown away and compiled again.
 */
export function mapped<T, U>(items: readonly T[], change: (item: T, index: number) => U): U[] {
  const changed: U[] = [];
  for (let i = 0; i < items.length; i++) changed.push(change(items[i], i));
  return changed;
}
