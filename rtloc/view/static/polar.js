// What the plan and the dial share: a field of bearings, with dots, rays and trails on it.

import { brief, nameOf, signed } from "./format.js";
import { Sheet, multiples, sector, towards } from "./paint.js";

export const Z_90 = 1.645;
export const TRAIL_S = 10;
const MARGIN = 40;

/**
 * A subclass gives its `rings()` and `elements()`. For a source it says whether it `isRay`, its `place`,
 * the `start` of the line to it, and its `region`.
 */
export class Polar {
  constructor(store, senses) {
    const sheet = new Sheet("plan");
    const heights = senses.span_deg / 90; // in radii
    const radius = Math.max(Math.min(sheet.width / 2 - MARGIN, (sheet.height - 1.5 * MARGIN) / heights), 1);
    const origin = [sheet.width / 2, (sheet.height + (2 - heights) * radius) / 2];
    Object.assign(this, { store, senses, sheet, radius, origin, field: sector(origin, 0, senses.span_deg, 0, radius) });
  }

  draw() {
    const { store, sheet } = this;
    const { shown } = store;
    this.graticule();
    for (const track of store.recent(TRAIL_S)) this.trail(track);
    sheet.clipped(this.field, () => shown.forEach((source) => this.shade(source)));
    this.array();
    if (store.isCurrent) store.truths.at(-1)?.sources.forEach((truth) => this.truth(truth));
    shown.forEach((source) => this.source(source));
  }

  graticule() {
    const { sheet, radius, origin } = this;
    const { span_deg } = this.senses;
    sheet.draw(this.field, { fill: "--well" });
    for (const theta_deg of multiples(radius > 220 ? 1 : 5, span_deg < 180 ? -90 : -179, span_deg)) {
      const length = theta_deg % 5 ? 3 : theta_deg % 30 ? 6 : 9;
      const tick = [towards(origin, theta_deg, radius), towards(origin, theta_deg, radius + length)];
      sheet.line(tick, { stroke: "--rule" });
      if (theta_deg % 30) continue;
      sheet.line([origin, tick[0]], { stroke: "--grid" });
      sheet.text(`${signed(theta_deg)}°`, towards(origin, theta_deg, radius + 24));
    }
    const rings = this.rings();
    for (const { pixels } of rings) sheet.draw(sector(origin, 0, span_deg, 0, pixels), { stroke: "--grid" });
    for (const { pixels, text } of rings.filter((ring) => ring.text)) {
      const [x, y] = towards(origin, 90, pixels);
      if (span_deg < 180) sheet.text(text, [x, y + 18]);
      else sheet.text(text, [x - 3, y + 9], { align: "right" });
    }
    sheet.draw(this.field, { stroke: "--rule" });
  }

  array() {
    const { scene, status } = this.store;
    const points = this.elements();
    const apart = (a, b) => (a === b ? Infinity : Math.hypot(a[0] - b[0], a[1] - b[1]));
    const closest = Math.min(...points.flatMap((a) => points.map((b) => apart(a, b))));
    points.forEach(([x, y], m) => {
      const isWell = (status?.channels[m]?.health ?? "ok") === "ok";
      const look = isWell ? { fill: "--ink" } : { fill: "--panel", stroke: "--bad", width: 1.5 };
      this.sheet.dot([x, y], Math.max(Math.min(closest / 3, 4), 1.5), look);
      const colour = isWell ? "--soft" : "--bad";
      if (closest > 14) this.sheet.text(scene.channels[m], [x, y - 11], { colour, size: 9.5, halo: "--well" });
    });
  }

  trail(track) {
    const { colour } = track.at(-1);
    for (const source of track.filter(({ active, kind }) => active && kind !== "impulse")) {
      const place = this.place(source);
      const alpha = 0.3 * (1 - (this.store.now_s - source.time_s) / TRAIL_S);
      const stub = [place, towards(place, source.theta_deg, -9)];
      if (this.isRay(source)) this.sheet.line(stub, { stroke: colour, width: 1.5, alpha });
      else this.sheet.dot(place, 2, { fill: colour, alpha });
    }
  }

  shade(source) {
    const { colour, fade = 1 } = source;
    const half_deg = Math.min(Z_90 * (source.theta_std_deg ?? 0), 180);
    const { from, inner, outer } = this.region(source);
    const path = sector(from, source.theta_deg, half_deg, inner, outer);
    this.sheet.draw(path, { fill: colour, alpha: 0.22 * fade });
    if (!this.isRay(source)) this.sheet.draw(path, { stroke: colour, alpha: 0.7 * fade });
  }

  truth(truth) {
    const corners = [0, 90, 180, 270, 0].map((turn_deg) => towards(this.place(truth), turn_deg, 11));
    this.sheet.line(corners, { stroke: "--ink", alpha: 0.75 });
  }

  source(source) {
    const { sheet } = this;
    const { colour, theta_deg, fade: alpha = 1 } = source;
    const [place, start] = [this.place(source), this.start(source)];
    const name = brief(nameOf(source));
    if (this.isRay(source)) {
      const head = [150, -150].map((turn_deg) => towards(place, theta_deg + turn_deg, 11));
      sheet.line([start, place], { stroke: colour, width: 2, alpha, dash: source.active ? [] : [5, 6] });
      if (source.kind === "impulse") sheet.mark(place, source);
      else sheet.line([head[0], place, head[1]], { fill: colour });
      sheet.tag(name, towards(place, theta_deg, -0.2 * this.radius), { colour });
    } else {
      sheet.line([start, place], { stroke: colour, alpha: 0.5 * alpha, dash: [1, 4] });
      sheet.mark(place, source);
      sheet.tag(name, place, { colour, side: theta_deg < 0 ? -1 : 1 });
    }
  }
}
