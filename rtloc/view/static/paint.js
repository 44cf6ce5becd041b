// What every canvas shares: the theme's colours, crisp pixels, text and axes.

import { signed } from "./format.js";

export const radians = (degrees) => (degrees * Math.PI) / 180;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The point `pixels` from `[x, y]` on a bearing, which runs clockwise from the top. */
export const towards = ([x, y], theta_deg, pixels) =>
  [x + pixels * Math.sin(radians(theta_deg)), y - pixels * Math.cos(radians(theta_deg))];

/** The part of a ring that is within `half_deg` of a bearing. */
export function sector([x, y], theta_deg, half_deg, inner, outer) {
  const [from, to] = [radians(theta_deg - 90 - half_deg), radians(theta_deg - 90 + half_deg)];
  const path = new Path2D();
  path.arc(x, y, outer, from, to);
  if (half_deg < 180 || inner) path.arc(x, y, inner, to, from, true);
  path.closePath();
  return path;
}

/** The smallest of 1, 2 and 5 times a power of ten that is at least `least`. */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

export function multiples(step, from, to) {
  const first = Math.ceil(from / step - 1e-9);
  const length = Math.max(Math.floor(to / step + 1e-9) - first + 1, 0);
  return Array.from({ length }, (_, i) => +((first + i) * step).toPrecision(12));
}

/** A cleared canvas in CSS pixels. Colours are the names of CSS variables. */
export class Sheet {
  #style;
  #variables = {};
  #tags = []; // the boxes that names have taken

  constructor(id) {
    const canvas = document.getElementById(id);
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    const [width, height] = [this.width, this.height].map((pixels) => Math.round(pixels * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.#style = getComputedStyle(canvas);
    this.pen = canvas.getContext("2d");
    this.pen.reset();
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.lineJoin = this.pen.lineCap = "round";
  }

  variable(name) {
    return (this.#variables[name] ??= this.#style.getPropertyValue(name));
  }

  /** Fill or stroke a Path2D. */
  draw(path, { fill, stroke, width = 1, alpha = 1, dash = [] }) {
    const { pen } = this;
    pen.globalAlpha = alpha;
    if (fill) {
      pen.fillStyle = this.variable(fill);
      pen.fill(path);
    }
    if (stroke) {
      pen.strokeStyle = this.variable(stroke);
      pen.lineWidth = width;
      pen.setLineDash(dash);
      pen.stroke(path);
    }
  }

  line(points, look) {
    const path = new Path2D();
    for (const [x, y] of points) path.lineTo(x, y);
    this.draw(path, look);
  }

  dot([x, y], radius, look) {
    const path = new Path2D();
    path.arc(x, y, radius, 0, 2 * Math.PI);
    this.draw(path, look);
  }

  box(x, y, width, height, look) {
    const path = new Path2D();
    path.rect(x, y, width, height);
    this.draw(path, look);
  }

  /** A source: a star if it is an impulse, a square if steady, and hollow while it is held. */
  mark(place, { kind, active, colour, fade = 1 }, size = 4.5) {
    const look = { fill: active || kind === "impulse" ? colour : "--well", stroke: colour, width: 2, alpha: fade };
    if (kind === "impulse") {
      const corner = (_, i) => towards(place, 30 * i, size * (i % 2 ? 0.8 : 2));
      this.line(Array.from({ length: 13 }, corner), { ...look, width: 1 });
    } else if (kind === "steady") this.box(place[0] - size, place[1] - size, 2 * size, 2 * size, look);
    else this.dot(place, size, look);
  }

  /** A name on one `side` (-1, 0 or 1) of a place, moved to clear the edges and other names. */
  tag(text, [x, y], { side = 0, size = 13, ...look }) {
    const half = 0.31 * size * text.length + 2;
    x = clamp(x + side * (half + 9), half, this.width - half);
    for (const lines of [0, -1, 1, -2, 2]) {
      const moved = clamp(y + lines * size, size / 2, this.height - size / 2);
      const covers = (tag) => Math.abs(tag.x - x) < tag.half + half && Math.abs(tag.y - moved) < size - 1;
      if (this.#tags.some(covers)) continue;
      this.#tags.push({ x, y: moved, half });
      return this.text(text, [x, moved], { size, bold: true, halo: "--well", ...look });
    }
  }

  text(text, [x, y], { colour = "--soft", align = "center", size = 10.5, bold = false, halo } = {}) {
    const { pen } = this;
    pen.font = `${bold ? 700 : 400} ${size}px ${this.variable("--mono")}`;
    Object.assign(pen, { globalAlpha: 1, textAlign: align, textBaseline: "middle", lineWidth: 4 });
    if (halo) {
      pen.strokeStyle = this.variable(halo);
      pen.setLineDash([]);
      pen.strokeText(text, x, y);
    }
    pen.fillStyle = this.variable(colour);
    pen.fillText(text, x, y);
  }

  clipped(path, paint) {
    this.pen.save();
    this.pen.clip(path);
    paint();
    this.pen.restore();
  }
}

/** A rectangle of a sheet with linear axes. `x` and `y` map values to pixels. */
export class Chart {
  constructor(sheet, [x0, x1], [y0, y1], top = 8, bottom = sheet.height - 18) {
    const [left, right] = [46, sheet.width - 14];
    Object.assign(this, { sheet, left, right, top, bottom });
    this.x = (value) => left + ((value - x0) / (x1 - x0)) * (right - left);
    this.y = (value) => bottom - ((value - y0) / (y1 - y0)) * (bottom - top);
    this.area = new Path2D();
    this.area.rect(left, top, right - left, bottom - top);
    sheet.draw(this.area, { fill: "--well" });
  }

  rows(values, label) {
    for (const value of values) {
      const y = Math.round(this.y(value)) + 0.5;
      this.sheet.line([[this.left, y], [this.right, y]], { stroke: "--grid" });
      this.sheet.text(signed(label(value)), [this.left - 5, y], { align: "right" });
    }
  }

  columns(values, label) {
    for (const value of values) {
      const x = Math.round(this.x(value)) + 0.5;
      this.sheet.line([[x, this.top], [x, this.bottom]], { stroke: "--grid" });
      if (label) this.sheet.text(signed(label(value)), [x, this.bottom + 11]);
    }
  }

  caption(text) {
    this.sheet.tag(text, [this.left - 5, this.top + 8], { side: 1, size: 10.5, bold: false });
  }

  inside(paint) {
    this.sheet.clipped(this.area, paint);
  }
}
