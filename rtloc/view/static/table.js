// The tables of sources and of a site's arrays. A column that this array cannot fill is left out.

import { byId, fill, make, tint, write } from "./dom.js";
import { figures, fixed, hertz, metres, nameOf } from "./format.js";
import { HEARING } from "./store.js";

const error = (value, digits) => (value == null ? "" : `±${fixed(value, digits)}`);

// A column has a title, and gives a source's value and the small print that follows it.
const NAME = ["source", (s) => [nameOf(s), s.age_s === undefined ? s.kind : `${s.kind}, ${s.age_s.toFixed(0)} s ago`]];
const BEARING = ["bearing", (s) => [fixed(s.theta_deg, 1, "°"), error(s.theta_std_deg, 1)]];
const ELEVATION = ["elevation", (s) => [fixed(s.elevation_deg, 0, "°"), error(s.elevation_std_deg, 0)]];
const RANGE = ["range", (s) => {
  if (s.range_m === null) return [s.range_low_m ? `≥ ${metres(s.range_low_m)}` : "–"];
  return [metres(s.range_m), `${figures(s.range_low_m)}–${figures(s.range_high_m)}`];
}];
const FREQUENCY = ["frequency", (s) => [hertz(s.centre_hz), s.bandwidth_hz && hertz(+s.bandwidth_hz.toPrecision(2))]];
const LEVEL = ["level", (s) => [fixed(s.level_db, 0, " dB")]];
const PLACE = ["x, y", (s) => (s.x_m === null ? ["–"] : [`${figures(s.x_m)}, ${metres(s.y_m)}`, s.std_m && `±${figures(s.std_m)}`])];
const GLOBE = ["lat., long.", (s) => [`${fixed(s.latitude_deg, 4)}, ${fixed(s.longitude_deg, 4)}`, s.std_m && `±${metres(s.std_m)}`]];
const HEIGHT = ["height", (s) => [metres(s.z_m)]];
const HEARD = ["heard by", (s) => [s.arrays.length || "–", s.arrays.join(", ")]];

function columns(store, { isSite, isRadio, hasRange, elevations_deg }) {
  const isKnown = (key) => [...store.tracks.values()].some((track) => track.at(-1)[key] != null);
  const frequency = isRadio && isKnown("centre_hz") && FREQUENCY;
  if (isSite) return [NAME, isKnown("latitude_deg") ? GLOBE : PLACE, isKnown("z_m") && HEIGHT, frequency, HEARD];
  return [NAME, BEARING, elevations_deg && ELEVATION, (hasRange || !isRadio) && RANGE, frequency, LEVEL];
}

export function showSources(store, senses) {
  const { shown, isCurrent, estimate } = store;
  const chosen = columns(store, senses).filter(Boolean);
  write("count", isCurrent ? String(estimate.count) : "–");
  byId("unplaced").hidden = !(isCurrent && estimate.unplaced);
  fill("titles", chosen.map(([title]) => make("th", {}, title)));
  fill("sources", shown.map((source) => row(source, chosen)));
  // Room is kept for the fullest recent moment, so that the charts below stay still.
  const rows = Math.max(4, shown.length, ...store.estimates.map(({ count }) => count));
  byId("sources-panel").style.setProperty("--rows", rows);
}

function row(source, chosen) {
  const cells = chosen.map(([, read]) => {
    const [value, note] = read(source);
    return make("td", {}, make("span", {}, value), ...(note ? [" ", make("small", {}, note)] : []));
  });
  cells.forEach((cell) => (cell.title = cell.textContent));
  cells[0].title = `${nameOf(source)} (id ${source.id})`;
  const className = source.active && source.age_s === undefined ? "" : "held";
  return tint(make("tr", { className }, ...cells), source.colour);
}

export function showArrays({ site }) {
  fill("arrays", site.arrays.map(({ name, state, rays }) => {
    const isWell = HEARING.includes(state);
    const note = isWell ? `hears ${rays.filter((ray) => ray.active).length}` : state.replace("_", " ");
    return make("li", { className: isWell ? "" : "bad" }, name, " ", make("small", {}, note));
  }));
}
