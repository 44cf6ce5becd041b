// The array and its sources from above. A source with a range is a dot, and one without is a ray.

import { Sheet, multiples, radians, roundStep, signed, sourceColour } from "./paint.js";

const TRAIL_S = 10;
const Z_90 = 1.645;
const MARGIN = 40;

export function drawPlan(store, isLive) {
  const plan = new Plan(store);
  if (plan.radius < 20) return;
  plan.graticule();
  for (const track of store.tracks(TRAIL_S)) plan.trail(track);
  const sources = (isLive && store.estimate?.sources) || [];
  plan.sheet.clipped(plan.field, () => sources.forEach((source) => plan.region(source)));
  plan.array(store);
  if (isLive) store.truths.at(-1)?.sources.forEach((truth) => plan.truth(truth));
  sources.forEach((source) => plan.source(source));
}

class Plan {
  constructor(store) {
    const sheet = (this.sheet = new Sheet("plan"));
    this.elements = store.elements();
    this.span_deg = store.span_deg();
    const size_m = Math.max(0, ...this.elements.map((element) => Math.hypot(...element)));
    const needed_m = Math.max(1.2 * store.reach_m(), 2.5 * size_m) || 1;
    this.step_m = roundStep(needed_m / 9);
    this.edge_m = this.step_m * Math.ceil(needed_m / this.step_m);
    const heights = this.span_deg / 90; // in radii
    this.radius = Math.min(sheet.width / 2 - MARGIN, (sheet.height - 1.5 * MARGIN) / heights);
    this.origin = [sheet.width / 2, (sheet.height + (2 - heights) * this.radius) / 2];
    this.pixels = this.radius / this.edge_m; // in a metre
    const mean = (axis) => this.elements.reduce((sum, e) => sum + e[axis], 0) / (this.elements.length || 1);
    this.centre = this.at([mean(0), mean(1)]);
    this.field = this.sector(this.origin, 0, this.span_deg, 0, this.radius);
  }

  at([x_m, y_m]) {
    return [this.origin[0] + x_m * this.pixels, this.origin[1] - y_m * this.pixels];
  }

  towards(theta_deg, pixels, [x, y] = this.origin) {
    return [x + pixels * Math.sin(radians(theta_deg)), y - pixels * Math.cos(radians(theta_deg))];
  }

  /** How far out a range lies on the plan, which flattens a raised source. */
  flat(range_m, source) {
    return Math.min(range_m * this.pixels * Math.cos(radians(source.elevation_deg ?? 0)), this.radius);
  }

  /** A source's dot or, as bearings with no range are from the centre, where its ray meets the rim. */
  place(source) {
    if (source.range_m !== null) return this.towards(source.theta_deg, this.flat(source.range_m, source));
    const [x, y] = this.centre.map((value, axis) => value - this.origin[axis]);
    const [east, south] = this.towards(source.theta_deg, 1, [0, 0]);
    const along = x * east + y * south;
    const length = Math.sqrt(along ** 2 + this.radius ** 2 - x * x - y * y) - along;
    return this.towards(source.theta_deg, length, this.centre);
  }

  sector([x, y], theta_deg, half_deg, inner, outer) {
    const [from, to] = [radians(theta_deg - 90 - half_deg), radians(theta_deg - 90 + half_deg)];
    const path = new Path2D();
    path.arc(x, y, outer, from, to);
    if (half_deg < 180 || inner) path.arc(x, y, inner, to, from, true);
    path.closePath();
    return path;
  }

  graticule() {
    const { sheet, radius, span_deg } = this;
    sheet.draw(this.field, { fill: "--well" });
    const rings_m = multiples(this.step_m, this.step_m, this.edge_m);
    for (const ring_m of rings_m) {
      sheet.draw(this.sector(this.origin, 0, span_deg, 0, ring_m * this.pixels), { stroke: "--grid" });
    }
    for (const theta_deg of multiples(radius > 220 ? 1 : 5, span_deg < 180 ? -90 : -179, span_deg)) {
      const length = theta_deg % 5 ? 3 : theta_deg % 30 ? 6 : 9;
      const tick = [this.towards(theta_deg, radius), this.towards(theta_deg, radius + length)];
      sheet.line(tick, { stroke: "--rule" });
      if (theta_deg % 30) continue;
      sheet.line([this.origin, tick[0]], { stroke: "--grid" });
      sheet.text(`${signed(theta_deg)}°`, this.towards(theta_deg, radius + 22));
    }
    sheet.draw(this.field, { stroke: "--rule" });
    const every = Math.ceil(64 / (this.step_m * this.pixels));
    for (const ring_m of rings_m.filter((_, ring) => (ring + 1) % every === 0)) {
      const [x, y] = this.towards(90, ring_m * this.pixels);
      const align = span_deg < 180 ? "center" : "right";
      sheet.text(`${ring_m} m`, [x - (span_deg < 180 ? 0 : 3), y + (span_deg < 180 ? 18 : 9)], { align });
    }
  }

  array({ scene, status }) {
    const points = this.elements.map((element) => this.at(element));
    const apart = (a, b) => (a === b ? Infinity : Math.hypot(a[0] - b[0], a[1] - b[1]));
    const closest = Math.min(...points.flatMap((a) => points.map((b) => apart(a, b))));
    points.forEach(([x, y], m) => {
      const isWell = (status?.channels[m]?.health ?? "ok") === "ok";
      const look = isWell ? { fill: "--ink" } : { fill: "--panel", stroke: "--bad", width: 1.5 };
      this.sheet.dot([x, y], Math.max(Math.min(closest / 3, 4), 1.5), look);
      if (closest > 14) this.sheet.text(scene.channels[m], [x, y - 12], { size: 9.5, halo: "--well" });
    });
  }

  trail(track) {
    for (const source of track) {
      const [colour, place] = [sourceColour(source.slot), this.place(source)];
      const alpha = 0.3 * (1 - source.age_s / TRAIL_S);
      const stub = [place, this.towards(source.theta_deg, -9, place)];
      if (source.range_m === null) this.sheet.line(stub, { stroke: colour, width: 1.5, alpha });
      else this.sheet.dot(place, 2, { fill: colour, alpha });
    }
  }

  region(source) {
    const isRay = source.range_m === null;
    const inner = this.flat(source.range_low_m ?? 0, source);
    const outer = isRay ? 2 * this.radius : this.flat(source.range_high_m ?? source.range_m, source);
    const half_deg = Math.min(Z_90 * (source.theta_std_deg ?? 0), 180);
    const path = this.sector(isRay ? this.centre : this.origin, source.theta_deg, half_deg, inner, outer);
    const colour = sourceColour(source.slot);
    this.sheet.draw(path, { fill: colour, alpha: 0.22 });
    if (!isRay) this.sheet.draw(path, { stroke: colour, alpha: 0.7 });
  }

  truth(truth) {
    const [x, y] = this.place(truth);
    const corners = [[0, -11], [11, 0], [0, 11], [-11, 0], [0, -11]];
    this.sheet.line(corners.map(([dx, dy]) => [x + dx, y + dy]), { stroke: "--ink", alpha: 0.75 });
  }

  source(source) {
    const { sheet } = this;
    const [colour, place] = [sourceColour(source.slot), this.place(source)];
    let label = [place[0] + (source.theta_deg < 0 ? -26 : 26), place[1] + 2];
    if (source.range_m === null) {
      const head = [150, -150].map((turn_deg) => this.towards(source.theta_deg + turn_deg, 11, place));
      const dash = source.active ? [] : [5, 6];
      sheet.line([this.centre, place], { stroke: colour, width: 2, dash });
      sheet.line([head[0], place, head[1]], { fill: colour });
      label = this.towards(source.theta_deg + 90, 20, this.towards(source.theta_deg, -24, place));
    } else {
      sheet.line([this.origin, place], { stroke: colour, alpha: 0.35, dash: [1, 4] });
      sheet.dot(place, 4.5, { fill: source.active ? colour : "--well", stroke: colour, width: 2 });
    }
    sheet.text(`#${source.id}`, label, { colour, size: 13, bold: true, halo: "--well" });
  }
}
