// A recording's lanes on its own clock: who was heard when, and where the playhead is.

import { byId, fill, make, tint } from "./dom.js";
import { clock, fixed, hertz } from "./format.js";
import { clamp, multiples } from "./paint.js";

const TICKS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
const SHORTEST_S = 2; // the closest zoom
const LANE_PX = 26;

const svg = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);

/** Only the lanes in sight are in the document, so thousands of them scroll as quickly as three. */
export class Timeline {
  zoom = 1;
  lanes = []; // those that have something between `from_s` and `to_s`
  #drawn = [];

  /** Show `overview` with the playhead at `time_s`, turning the page if that is out of sight. */
  show(overview, time_s, solo) {
    const first_s = overview.start_s < 1 ? 0 : overview.start_s;
    const last_s = Math.max(overview.end_s, overview.is_done ? 0 : first_s + overview.duration_s, first_s + 0.1);
    this.zoom = clamp(this.zoom, 1, Math.max((last_s - first_s) / SHORTEST_S, 1));
    const span_s = (last_s - first_s) / this.zoom;
    if (span_s !== this.span_s) this.from_s = time_s - span_s / 2;
    else if (time_s < this.from_s || time_s > this.from_s + span_s) this.from_s = time_s - span_s / 10;
    Object.assign(this, { span_s, from_s: clamp(this.from_s, first_s, last_s - span_s) });

    const { scrollTop, clientWidth } = byId("lanes");
    const looks = [overview, solo, this.from_s, span_s, Math.floor(scrollTop / LANE_PX), clientWidth];
    if (looks.some((look, i) => look !== this.#drawn[i])) this.#draw(overview, solo);
    this.#drawn = looks;
    byId("playhead").style.left = this.#percent(time_s);
    byId("unread").style.left = this.#percent(Math.min(overview.is_done ? Infinity : overview.end_s, this.from_s + span_s));
    byId("zoom-out").disabled = this.zoom === 1;
    Object.assign(byId("scrub"), { min: first_s, max: last_s, value: time_s, ariaValueText: clock(time_s) });
  }

  /** The time under a pointer, and the lane if it is on one of its bars. */
  under({ clientX, clientY }) {
    const { left, top, width } = byId("bars").getBoundingClientRect();
    const time_s = this.from_s + this.span_s * clamp((clientX - left) / width, 0, 1);
    const slack_s = (3 * this.span_s) / width;
    const lane = this.lanes[Math.floor((clientY - top) / LANE_PX)];
    const isOnBar = lane?.spans.some(([from_s, to_s]) => from_s - slack_s <= time_s && time_s <= to_s + slack_s);
    return { time_s, lane: isOnBar ? lane : null };
  }

  #percent(time_s) {
    return `${(100 * (time_s - this.from_s)) / this.span_s}%`;
  }

  #draw(overview, solo) {
    const { from_s, span_s } = this;
    const inSight = ([start_s, end_s]) => end_s >= from_s && start_s <= from_s + span_s;
    const unplaced = { key: "unplaced", name: "not placed", colour: "--rule", spans: overview.unplaced, clips: [] };
    const having = (isLabelled) => overview.lanes.filter(({ label }) => (label !== null) === isLabelled);
    this.lanes = [...having(true), unplaced, ...having(false)].filter((lane) => lane.spans.some(inSight));
    byId("sheet").style.height = `${LANE_PX * Math.max(this.lanes.length, 1)}px`;

    const first = Math.floor(byId("lanes").scrollTop / LANE_PX);
    const rows = this.lanes.slice(first, first + 12);
    const place = (element, row) => Object.assign(element.style, { top: `${LANE_PX * (first + row)}px` }) && element;
    const focused = document.activeElement.dataset.key;
    fill("names", rows.map((lane, row) => place(nameTag(lane, solo), row)));
    [...byId("names").children].find((tag) => focused && tag.dataset.key === focused)?.focus({ preventScroll: true });

    const { width } = byId("bars").getBoundingClientRect();
    const x = (time_s) => ((time_s - from_s) / span_s) * width;
    byId("bars").replaceChildren(...rows.map((lane, row) => {
      const path = tint(svg("path"), lane.colour);
      const y = LANE_PX * (first + row) + 6;
      const bar = ([start_s, end_s]) => `M${x(start_s)} ${y}h${Math.max(x(end_s) - x(start_s), 2)}v14H${x(start_s)}z`;
      path.setAttribute("d", lane.spans.filter(inSight).map(bar).join(""));
      path.classList.toggle("muted", solo !== null && solo !== lane.key);
      return path;
    }));

    const least_s = (70 * span_s) / width;
    const step_s = TICKS_S.find((each) => each >= least_s) ?? 86400 * Math.ceil(least_s / 86400);
    byId("ticks").replaceChildren(...multiples(step_s, from_s, from_s + span_s - least_s / 2).map((time_s) => {
      const tick = make("span", {}, clock(time_s, step_s < 1 ? 1 : 0));
      tick.style.left = this.#percent(time_s);
      return tick;
    }));
  }
}

/** A lane's name, which is a button if the lane has sound. */
function nameTag(lane, solo) {
  const where = lane.centre_hz > 1e5 ? hertz(lane.centre_hz) : lane.theta_deg != null && fixed(lane.theta_deg, 0, "°");
  const note = [where, lane.kind].filter(Boolean).join(" ");
  const parts = [make("span", {}, lane.name), " ", make("small", {}, note)];
  const tag = lane.clips.length
    ? make("button", { title: `Hear ${lane.name} alone`, ariaPressed: String(solo === lane.key) }, ...parts)
    : make("div", { title: `${lane.name} ${note}` }, ...parts);
  tag.dataset.key = lane.key;
  return tint(tag, lane.colour);
}
