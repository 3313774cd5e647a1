/** Integers by ascending keys, and by ascending ranks where keys are equal: a binary heap. */
export class Heap {
  length = 0;
  /** Entry 0 is the least. */
  keys = new Float64Array(64);
  ranks = new Float64Array(64);
  private values = new Int32Array(64);

  push(key: number, rank: number, value: number): void {
    if (this.length === this.keys.length) this.grow();
    const { keys, ranks } = this;
    let at = this.length++;
    for (let parent = (at - 1) >> 1; at > 0; at = parent, parent = (at - 1) >> 1) {
      if (keys[parent] < key || (keys[parent] === key && ranks[parent] <= rank)) break;
      this.move(parent, at);
    }
    keys[at] = key;
    ranks[at] = rank;
    this.values[at] = value;
  }

  pop(): number {
    const top = this.values[0];
    const last = --this.length;
    let at = 0;
    for (let child = 1; child < last; at = child, child = at * 2 + 1) {
      if (child + 1 < last && this.precedes(child + 1, child)) child++;
      if (!this.precedes(child, last)) break;
      this.move(child, at);
    }
    this.move(last, at);
    return top;
  }

  private precedes(a: number, b: number): boolean {
    const { keys, ranks } = this;
    return keys[a] < keys[b] || (keys[a] === keys[b] && ranks[a] < ranks[b]);
  }

  private move(from: number, to: number): void {
    this.keys[to] = this.keys[from];
    this.ranks[to] = this.ranks[from];
    this.values[to] = this.values[from];
  }

  private grow(): void {
    const size = this.length * 2;
    const [keys, ranks, values] = [new Float64Array(size), new Float64Array(size), new Int32Array(size)];
    keys.set(this.keys);
    ranks.set(this.ranks);
    values.set(this.values);
    [this.keys, this.ranks, this.values] = [keys, ranks, values];
  }
}
