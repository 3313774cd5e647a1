import { IntList } from '../base/integers.js';

/** Rows of a streamed batch, each with a held row that it matches. A row of -1 is one of nulls. */
export class Pairs {
  readonly streamed = new IntList();
  readonly held = new IntList();
  /** Only if they are wanted. */
  readonly distances: number[] = [];

  constructor(readonly measured: boolean) {}

  add(streamed: number, held: number, distance: number): void {
    if (this.measured) this.distances[this.streamed.length] = distance;
    this.streamed.push(streamed);
    this.held.push(held);
  }

  /** Drops all but the pairs at some places, which ascend. */
  keep(places: Int32Array): void {
    const { streamed, held, distances, measured } = this;
    this.cut(places.length);
    for (let i = 0; i < places.length; i++) {
      streamed.items[i] = streamed.items[places[i]];
      held.items[i] = held.items[places[i]];
      if (measured) distances[i] = distances[places[i]];
    }
  }

  /** Makes room for so many in all, which the caller writes itself, and which have no distances. */
  reserve(length: number): void {
    this.streamed.reserve(length);
    this.held.reserve(length);
  }

  /** Keeps so many of the first. */
  cut(length: number): void {
    this.streamed.length = this.held.length = length;
  }

  clear(): this {
    this.cut(0);
    return this;
  }
}
