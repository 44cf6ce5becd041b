// Bearing and elevation, for an array that cannot range. The rim is the horizon, and the hub is overhead.

import { signed } from "./format.js";
import { clamp, towards } from "./paint.js";
import { Polar, Z_90 } from "./polar.js";

const HUB = 0.24; // of the radius; the array is drawn inside, at no scale

export class Dial extends Polar {
  hub = HUB * this.radius;

  out(elevation_deg) {
    const [rim_deg, hub_deg] = this.senses.elevations_deg;
    return this.radius - (this.radius - this.hub) * clamp((elevation_deg - rim_deg) / (hub_deg - rim_deg), 0, 1);
  }

  rings() {
    if (!this.senses.elevations_deg) return [{ pixels: this.hub }];
    const [rim_deg, hub_deg] = this.senses.elevations_deg;
    const steps = rim_deg ? 4 : 3;
    return Array.from({ length: steps + 1 }, (_, step) => {
      const elevation_deg = rim_deg + (step * (hub_deg - rim_deg)) / steps;
      const isNamed = step < steps && (this.radius > 150 || step % 2);
      return { pixels: this.out(elevation_deg), text: isNamed && `${hub_deg < 0 ? "↓" : "↑"}${signed(elevation_deg)}°` };
    });
  }

  elements() {
    const { elements } = this.senses;
    const [x0, y0] = [0, 1].map((axis) => elements.reduce((sum, e) => sum + e[axis], 0) / elements.length);
    const pixels = (0.65 * this.hub) / Math.max(...elements.map(([x, y]) => Math.hypot(x - x0, y - y0)));
    return elements.map(([x, y]) => [this.origin[0] + (x - x0) * pixels, this.origin[1] - (y - y0) * pixels]);
  }

  isRay(source) {
    return source.elevation_deg === null || !this.senses.elevations_deg;
  }

  start(source) {
    return towards(this.origin, source.theta_deg, this.hub);
  }

  place(source) {
    return towards(this.origin, source.theta_deg, this.isRay(source) ? this.radius : this.out(source.elevation_deg));
  }

  /** An elevation of unknown error may be anywhere along its bearing. */
  region(source) {
    const half_deg = Z_90 * (source.elevation_std_deg ?? Infinity);
    const ends = this.isRay(source)
      ? [this.hub, this.radius]
      : [-1, 1].map((side) => this.out(source.elevation_deg + side * half_deg));
    return { from: this.origin, inner: Math.min(...ends), outer: Math.max(...ends) };
  }
}
