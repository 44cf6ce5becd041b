// One recording, fetched a few seconds at a time, so that its length costs the browser nothing.

import { fetchJson } from "./link.js";
import { laneColours } from "./palette.js";
import { HISTORY_S, Store } from "./store.js";

const MOST_PARTS = 16;

export class Tape {
  overview = null; // its extent and its lanes, as far as it has been analysed
  store = new Store();
  #parts = new Map();
  #fed_s = null; // the store has every message up to this time
  #colourOf;
  #isFetching = false;

  constructor(number, onload) {
    Object.assign(this, { number, onload });
  }

  async refresh() {
    const overview = await fetchJson(`recordings/${this.number}`);
    [this.overview, this.#colourOf, this.#fed_s] = [overview, laneColours(overview.lanes), null];
  }

  /** Bring `store` to `time_s`. It stays as it is until the parts that this needs have come. */
  wind(time_s) {
    const { part_s, step_s, end_s } = this.overview;
    const [first, last] = [Math.max(time_s - HISTORY_S, 0), time_s].map((each) => Math.floor(each / part_s));
    const numbers = Array.from({ length: last - first + 1 }, (_, i) => first + i);
    const lacks = (number) => !(this.#parts.get(number)?.until_s >= Math.min(time_s, (number + 1) * part_s));
    const coming = (last + 1) * part_s <= end_s ? [last + 1] : [];
    this.#fetch([...numbers, ...coming].filter(lacks));
    if (numbers.some(lacks)) return;

    if (this.#fed_s === null || time_s < this.#fed_s || time_s > this.#fed_s + part_s) {
      [this.store, this.#fed_s] = [new Store(() => this.#colourOf), -Infinity];
    }
    for (const [at_s, topic, message] of numbers.flatMap((number) => this.#parts.get(number).messages)) {
      if (at_s > this.#fed_s && at_s <= time_s) this.store.take(topic, message);
    }
    this.#fed_s = time_s;
    this.store.advance(time_s);
    if (time_s - this.store.estimate?.time_s > Math.max(2 * step_s, 0.5)) this.store.isCurrent = false;
  }

  /** One batch at a time, so that a drag skips what it has already passed. */
  async #fetch(numbers) {
    if (this.#isFetching || !numbers.length) return;
    this.#isFetching = true;
    const until_s = this.overview.end_s;
    const results = await Promise.allSettled(numbers.map(async (number) => {
      const messages = await fetchJson(`recordings/${this.number}/${number}`);
      this.#parts.delete(number);
      this.#parts.set(number, { messages, until_s });
    }));
    for (const number of [...this.#parts.keys()].slice(0, -MOST_PARTS)) this.#parts.delete(number);
    this.#isFetching = false;
    if (results.every(({ status }) => status === "fulfilled")) this.onload();
  }
}
