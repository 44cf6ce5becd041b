// What the page knows of one run: the latest of each topic, and a short history.

import { liveColours } from "./palette.js";

export const HISTORY_S = 30;
export const HEARING = ["running", "ended"]; // the states whose last estimate stands
const LINGER_S = 4; // an impulse is over before anyone can look
const INSIGHT_S = 2; // an older one no longer explains the estimate

/** `positions` from a site are kept as estimates are. Each source gains `time_s` and `colour`. */
export class Store {
  #chooseColours;
  #colourOf;
  #run;
  #insight;

  constructor(chooseColours = liveColours) {
    this.#chooseColours = chooseColours;
    this.#forgetRun();
  }

  get estimate() {
    return this.estimates.at(-1);
  }

  get insight() {
    return this.isCurrent && this.#insight?.time_s > this.estimate.time_s - INSIGHT_S ? this.#insight : null;
  }

  /** The sources of this moment. */
  get sources() {
    return this.isCurrent ? this.estimate.sources : [];
  }

  /** Those, and the impulses of the last few seconds, which have an `age_s` and `fade` towards 0. */
  get shown() {
    const past = this.isCurrent ? [...this.tracks.values()].map((track) => track.at(-1)) : [];
    const lingering = past
      .filter((source) => source.kind === "impulse" && !this.sources.includes(source))
      .map((source) => ({ ...source, age_s: this.now_s - source.time_s }))
      .filter(({ age_s }) => age_s < LINGER_S)
      .map((source) => ({ ...source, fade: 1 - (0.7 * source.age_s) / LINGER_S }));
    return [...this.sources, ...lingering];
  }

  take(topic, message) {
    const run = `${message.run} ${message.stream}`;
    if (run !== this.#run || (message.state === "starting" && this.estimate)) this.#forgetRun();
    this.#run = run;
    if (topic === "estimate" || topic === "positions") this.#add(message);
    else if (topic === "truth") this.truths.push(message);
    else if (topic === "insight") this.#explain(message);
    else this[topic] = message;
    if (topic === "status" && !HEARING.includes(message.state)) this.isCurrent = false;
    if (topic === "site" && !message.arrays.some(({ state }) => HEARING.includes(state))) this.isCurrent = false;
  }

  /** Move the present to `time_s`, and drop what is then too old. */
  advance(time_s) {
    this.now_s = time_s;
    for (const history of [this.estimates, this.truths, this.spectra, ...this.tracks.values()]) {
      while (history[0]?.time_s < time_s - HISTORY_S) history.shift();
    }
    for (const [id, track] of this.tracks) if (!track.length) this.tracks.delete(id);
    if (!this.estimate) this.isCurrent = false;
  }

  /** Each id's sources over the last `seconds`, oldest first. */
  recent(seconds) {
    const cut = (track) => track.filter((source) => source.time_s >= this.now_s - seconds);
    return [...this.tracks.values()].map(cut).filter((track) => track.length);
  }

  #forgetRun() {
    this.status = this.scene = this.site = null;
    this.#forgetHistory();
  }

  #forgetHistory() {
    Object.assign(this, { estimates: [], truths: [], spectra: [], tracks: new Map(), now_s: 0, isCurrent: false });
    this.#insight = null;
    this.#colourOf = this.#chooseColours();
  }

  #add(estimate) {
    const { time_s } = estimate;
    if (this.estimate?.time_s > time_s) this.#forgetHistory();
    for (const source of estimate.sources) {
      const track = this.tracks.get(source.id) ?? [];
      track.push(Object.assign(source, { time_s, colour: this.#colourOf(source, track, time_s) }));
      this.tracks.set(source.id, track);
    }
    this.estimates.push(estimate);
    this.isCurrent = true;
    this.advance(time_s);
  }

  /** The waterfall starts again when the receiver is retuned. */
  #explain(insight) {
    this.#insight = insight;
    if (!insight.power_db?.length) return;
    const axis = ({ frequency_hz }) => `${frequency_hz[0]} ${frequency_hz.at(-1)}`;
    if (this.spectra.length && axis(this.spectra[0]) !== axis(insight)) this.spectra = [];
    this.spectra.push(insight);
  }
}
