// The array and its sources from above, in metres. A source with a range is a dot, and one without a ray.

import { roundMetres } from "./format.js";
import { multiples, radians, roundStep, towards } from "./paint.js";
import { Polar } from "./polar.js";

export class Plan extends Polar {
  constructor(store, senses) {
    super(store, senses);
    const { elements, reach_m } = senses;
    const size_m = Math.max(0, ...elements.map((element) => Math.hypot(...element)));
    const needed_m = Math.max(1.2 * reach_m, 2.5 * size_m) || 1;
    this.step_m = roundStep(needed_m / 9);
    this.edge_m = this.step_m * Math.ceil(needed_m / this.step_m);
    this.pixels = this.radius / this.edge_m; // in a metre
    const mean = (axis) => elements.reduce((sum, element) => sum + element[axis], 0) / (elements.length || 1);
    this.centre = this.at([mean(0), mean(1)]);
  }

  at([x_m, y_m]) {
    return [this.origin[0] + x_m * this.pixels, this.origin[1] - y_m * this.pixels];
  }

  rings() {
    const every = Math.ceil(64 / (this.step_m * this.pixels));
    return multiples(this.step_m, this.step_m, this.edge_m).map((ring_m, ring) => ({
      pixels: ring_m * this.pixels,
      text: (ring + 1) % every ? "" : roundMetres(ring_m),
    }));
  }

  elements() {
    return this.senses.elements.map((element) => this.at(element));
  }

  isRay(source) {
    return source.range_m === null;
  }

  /** How far out a range lies on the plan, which flattens a raised source. */
  flat(range_m, source) {
    return range_m * this.pixels * Math.cos(radians(source.elevation_deg ?? 0));
  }

  /** Bearings with no range are from the array's centre, not its origin. */
  start(source) {
    return this.isRay(source) ? this.centre : this.origin;
  }

  /** A source's dot, or where its ray meets the rim. */
  place(source) {
    if (!this.isRay(source)) return towards(this.origin, source.theta_deg, this.flat(source.range_m, source));
    const [x, y] = this.centre.map((value, axis) => value - this.origin[axis]);
    const [east, south] = towards([0, 0], source.theta_deg, 1);
    const along = x * east + y * south;
    return towards(this.centre, source.theta_deg, Math.sqrt(along ** 2 + this.radius ** 2 - x * x - y * y) - along);
  }

  region(source) {
    const beyond = 2 * this.radius;
    const [inner, outer] = [source.range_low_m ?? 0, source.range_high_m ?? source.range_m ?? Infinity]
      .map((range_m) => Math.min(this.flat(range_m, source), beyond));
    return { from: this.start(source), inner, outer };
  }

  trail(track) {
    super.trail(track.map((source) => (source.range_m > this.edge_m ? { ...source, active: false } : source)));
  }
}
