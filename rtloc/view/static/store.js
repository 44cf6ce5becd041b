// What the page knows: the latest of each topic, and a short history.

import { SOURCE_COLOURS, radians } from "./paint.js";

export const HISTORY_S = 30;
const REST_S = 3; // before a colour is given to another source

export class Store {
  status = null;
  scene = null;
  insight = null;
  estimates = [];
  truths = [];
  #used_s = []; // when each colour was last in use

  get estimate() {
    return this.estimates.at(-1);
  }

  take(topic, message) {
    if (topic === "estimate") this.#add(message);
    else if (topic === "truth") this.truths.push(message);
    else this[topic] = message;
  }

  #add(estimate) {
    const last = this.estimate;
    if (last && (last.run !== estimate.run || last.stream !== estimate.stream || last.time_s > estimate.time_s)) {
      [this.estimates, this.truths, this.#used_s] = [[], [], []];
    }
    for (const source of estimate.sources) source.slot = this.#slot(source.id, estimate.time_s);
    this.estimates.push(estimate);
    for (const history of [this.estimates, this.truths]) {
      while (history[0]?.time_s < estimate.time_s - HISTORY_S) history.shift();
    }
  }

  /** A source keeps its colour. A new one takes the first, and so the most distinct, that is rested. */
  #slot(id, time_s) {
    let slot = this.estimate?.sources.find((source) => source.id === id)?.slot;
    if (slot === undefined) {
      const rest_s = (_, each) => Math.min(time_s - (this.#used_s[each] ?? -Infinity), REST_S);
      const rests_s = Array.from({ length: SOURCE_COLOURS }, rest_s);
      slot = rests_s.indexOf(Math.max(...rests_s));
    }
    this.#used_s[slot] = time_s;
    return slot;
  }

  /** Each id's sources over the last `seconds`, oldest first, each with its `age_s`. */
  tracks(seconds) {
    const tracks = new Map();
    for (const { time_s, sources } of this.estimates) {
      const age_s = this.estimate.time_s - time_s;
      for (const source of age_s <= seconds ? sources : []) {
        if (!tracks.has(source.id)) tracks.set(source.id, []);
        tracks.get(source.id).push({ ...source, age_s });
      }
    }
    return [...tracks.values()];
  }

  /** A distance that nearly every recent range is within, or 0 if there have been none. */
  reach_m() {
    const ranges_m = [...this.estimates, ...this.truths]
      .flatMap(({ sources }) => sources.map((source) => source.range_m))
      .filter((range_m) => range_m > 0)
      .sort((a, b) => a - b);
    return ranges_m[Math.floor(0.97 * ranges_m.length)] ?? 0;
  }

  /** The elements as [x, y] in metres, turned by the heading as bearings are. */
  elements() {
    const turn = radians(this.scene?.heading_deg ?? 0);
    const [cos, sin] = [Math.cos(turn), Math.sin(turn)];
    return (this.scene?.positions_m ?? []).map(([x, y]) => [x * cos + y * sin, y * cos - x * sin]);
  }

  /** 90 if the array lies along x and so senses only the bearings in front of it, else 180. */
  span_deg() {
    const elements = this.elements();
    const extent = (axis) => Math.max(...elements.map((e) => e[axis])) - Math.min(...elements.map((e) => e[axis]));
    const isAhead = this.estimates.every(({ sources }) => sources.every((s) => Math.abs(s.theta_deg) <= 90));
    return elements.length && extent(1) < 0.02 * extent(0) && isAhead ? 90 : 180;
  }
}
