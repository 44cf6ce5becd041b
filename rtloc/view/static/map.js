// A site from above: its arrays, their bearings, and each position with its region and trail.

import { brief, nameOf, roundMetres } from "./format.js";
import { Chart, Sheet, multiples, radians, roundStep, sector, towards } from "./paint.js";
import { TRAIL_S, Z_90 } from "./polar.js";
import { HEARING } from "./store.js";

const isPlaced = (thing) => thing.x_m !== null && thing.y_m !== null;

export class SiteMap {
  constructor(store) {
    const sheet = new Sheet("plan");
    const arrays = store.site.arrays.filter(isPlaced);
    const things = [...arrays, ...[...store.tracks.values()].flat().filter(isPlaced)];
    const limits = ["x_m", "y_m"].map((key) => {
      const values = things.length ? things.map((thing) => thing[key]) : [0];
      return [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    });
    // Round limits with a margin keep the map still while sources move.
    const step_m = roundStep((Math.max(...limits.map(([low, high]) => high - low)) || 4) / 12);
    const rounded = limits.map(([low, high]) => [Math.floor(low / step_m - 0.5), Math.ceil(high / step_m + 0.5)]);
    const room = [sheet.width - 60, sheet.height - 26].map((pixels) => Math.max(pixels, 1));
    this.pixels = Math.min(...rounded.map(([low, high], axis) => room[axis] / (step_m * (high - low))));
    this.limits = rounded.map(([low, high], axis) =>
      [-1, 1].map((side) => (step_m * (low + high) + (side * room[axis]) / this.pixels) / 2));
    Object.assign(this, { store, sheet, arrays, chart: new Chart(sheet, ...this.limits) });
  }

  at({ x_m, y_m }) {
    return [this.chart.x(x_m), this.chart.y(y_m)];
  }

  draw() {
    const { store, chart, sheet } = this;
    const step_m = roundStep(60 / this.pixels);
    chart.columns(multiples(step_m, ...this.limits[0]), roundMetres);
    chart.rows(multiples(step_m, ...this.limits[1]), roundMetres);
    const sources = store.shown.filter(isPlaced);
    chart.inside(() => {
      for (const array of store.isCurrent ? this.arrays : []) array.rays.forEach((ray) => this.ray(array, ray));
      store.recent(TRAIL_S).forEach((track) => this.trail(track));
      sources.forEach((source) => this.region(source));
    });
    this.arrays.forEach((array) => this.array(array));
    for (const source of sources) {
      sheet.mark(this.at(source), source);
      sheet.tag(brief(nameOf(source)), this.at(source), { colour: source.colour, side: 1 });
    }
  }

  /** A bearing has its position's colour, and ends just beyond it. One that has none is grey. */
  ray(array, ray) {
    const { sheet } = this;
    const from = this.at(array);
    const source = this.store.sources.find(({ id }) => id === ray.source);
    const colour = source?.colour ?? "--soft";
    const length = source && isPlaced(source)
      ? 24 + this.pixels * Math.hypot(source.x_m - array.x_m, source.y_m - array.y_m)
      : sheet.width + sheet.height;
    for (const theta_deg of [ray.theta_deg, ray.mirror_deg].filter((each) => each !== null)) {
      const wedge = sector(from, theta_deg, Math.min(Z_90 * ray.theta_std_deg, 180), 0, length);
      sheet.draw(wedge, { fill: colour, alpha: 0.08 });
      sheet.line([from, towards(from, theta_deg, length)], { stroke: colour, alpha: 0.6, dash: ray.active ? [] : [5, 6] });
    }
  }

  trail(track) {
    for (const source of track.filter((each) => each.active && isPlaced(each))) {
      const alpha = 0.4 * (1 - (this.store.now_s - source.time_s) / TRAIL_S);
      this.sheet.dot(this.at(source), 2, { fill: track.at(-1).colour, alpha });
    }
  }

  region(source) {
    const { major_m, minor_m, major_deg, colour, fade = 1 } = source;
    const path = new Path2D();
    path.ellipse(...this.at(source), minor_m * this.pixels, major_m * this.pixels, radians(major_deg), 0, 2 * Math.PI);
    this.sheet.draw(path, { fill: colour, alpha: 0.22 * fade });
    this.sheet.draw(path, { stroke: colour, alpha: 0.7 * fade });
  }

  /** A triangle that points along the array's heading, on a bar if the array is a line. */
  array(array) {
    const { sheet } = this;
    const [place, isWell] = [this.at(array), HEARING.includes(array.state)];
    const colour = isWell ? "--ink" : "--bad";
    const around = (turns_deg, from_deg, pixels) => turns_deg.map((turn) => towards(place, from_deg + turn, pixels));
    if (array.line_deg !== null) sheet.line(around([0, 180], array.line_deg, 14), { stroke: colour, width: 3 });
    sheet.line(around([0, 140, 220, 0], array.heading_deg, 9), { fill: isWell ? colour : "--well", stroke: colour });
    sheet.tag(brief(array.name), [place[0], place[1] + 19], { colour, size: 11 });
  }
}
