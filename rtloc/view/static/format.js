// Numbers and names as people read them. What is unknown is a dash.

export const signed = (text) => String(text).replace("-", "−");

export const fixed = (value, digits, unit = "") =>
  value == null ? "–" : signed((+value.toFixed(digits)).toFixed(digits)) + unit;

export const degrees = (value) => `${value}°`;

/** About three figures, with no unit. */
export const figures = (value) => fixed(value, Math.abs(value) < 10 ? 2 : Math.abs(value) < 100 ? 1 : 0);

export const metres = (value) => (value == null ? "–" : `${figures(value)} m`);

/** A round distance on an axis. */
export const roundMetres = (value) => signed(Math.abs(value) < 1000 ? `${value} m` : `${value / 1000} km`);

export function hertz(value, digits = 3) {
  if (value == null) return "–";
  const [scale, unit] = value >= 1e6 ? [1e6, "MHz"] : value >= 1e3 ? [1e3, "kHz"] : [1, "Hz"];
  return `${+(value / scale).toFixed(digits)} ${unit}`;
}

/** Stream time as M:SS or H:MM:SS. */
export function clock(time_s, digits = 0) {
  const [whole, fraction] = time_s.toFixed(digits).split(".");
  const [hours, minutes, seconds] = [whole / 3600, (whole / 60) % 60, whole % 60].map(Math.floor);
  const two = (part) => String(part).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(seconds)}${fraction ? `.${fraction}` : ""}`;
}

export const nameOf = (source) => source.label ?? `#${source.id}`;

/** `text` cut to fit on a chart. */
export function brief(text, most = 16) {
  const characters = [...text];
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : text;
}
