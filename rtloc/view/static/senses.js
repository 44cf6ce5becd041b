// What this array can tell, judged by its shape and its recent sources. The layout follows from it.

import { radians } from "./paint.js";

const RANGING_APERTURE_M = 0.3; // 2 D² / λ at 4 kHz is 2 m: smaller boards range only at arm's length
const THIN = 0.02;
const SETTLE_S = 3; // the plan keeps its scale for this long after a far source

export function senses(store) {
  const tracks = [...store.tracks.values()];
  const sources = tracks.flat();
  const elements = turned(store);
  const [width_m, depth_m] = [0, 1].map((axis) => extent(elements.map((element) => element[axis])));
  const isRadio = store.site ? sources.some((s) => s.centre_hz > 1e5) : store.estimate?.frequency_hz != null;
  const isRanged = (track) => 2 * track.filter((source) => source.range_m != null).length >= track.length;
  const isFixed = store.estimate?.heading_deg == null;
  const isLineAhead = isFixed && depth_m < THIN * width_m && sources.every((source) => Math.abs(source.theta_deg) <= 90);
  return {
    elements,
    isRadio,
    isSite: store.site !== null,
    hasRange: tracks.length ? tracks.some(isRanged) : !isRadio && Math.hypot(width_m, depth_m) > RANGING_APERTURE_M,
    span_deg: isLineAhead ? 90 : 180,
    reach_m: reach_m(store, sources),
    elevations_deg: elevations_deg(sources),
  };
}

const extent = (values) => (values.length ? Math.max(...values) - Math.min(...values) : 0);

/** The elements as [x, y] in metres, turned as bearings are: by the file's heading and the pose's. */
function turned({ scene, estimate }) {
  const turn = radians((scene?.heading_deg ?? 0) + (estimate?.heading_deg ?? 0));
  const [cos, sin] = [Math.cos(turn), Math.sin(turn)];
  return (scene?.positions_m ?? []).map(([x, y]) => [x * cos + y * sin, y * cos - x * sin]);
}

/** A distance that holds every source now shown and nearly all earlier ones, or 0 if none has a range. */
function reach_m(store, sources) {
  const ranges_m = (some) => some.map((source) => source.range_m).filter((range_m) => range_m > 0);
  const earlier = ranges_m(sources).sort((a, b) => a - b);
  const latest = [...store.recent(SETTLE_S).flat(), ...store.shown, ...(store.truths.at(-1)?.sources ?? [])];
  return Math.max(earlier[Math.floor(0.97 * earlier.length)] ?? 0, ...ranges_m(latest));
}

/** The elevations to draw, from the dial's rim to its hub, or null if none is known. */
function elevations_deg(sources) {
  const known = sources.map((source) => source.elevation_deg).filter((value) => value != null);
  if (!known.length) return null;
  if (known.every((value) => value >= 0)) return [0, 90];
  return known.every((value) => value <= 0) ? [0, -90] : [-90, 90];
}
