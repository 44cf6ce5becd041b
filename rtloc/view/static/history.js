// The last 30 seconds: the count, and a chart for each thing that is known of a source.

import { brief, degrees, nameOf, roundMetres } from "./format.js";
import { Chart, Sheet, multiples, roundStep } from "./paint.js";
import { HISTORY_S } from "./store.js";

const GAP_S = 1.5; // no line is drawn across a longer one

export function drawHistory(store, senses) {
  const sheet = new Sheet("history");
  const tracks = [...store.tracks.values()];
  const most = Math.max(3, ...store.estimates.map((estimate) => estimate.count));
  const title = store.estimates.some(({ unplaced }) => unplaced) ? "count; shaded: not placed" : "count";
  const bands = [{ title, share: 1, limits: [0, most + 0.5] }, ...quantities(tracks, senses)];
  const pixels = (sheet.height - 10) / bands.reduce((sum, band) => sum + band.share, 0);
  const ages_s = multiples(sheet.width > 420 ? 5 : 10, 0, HISTORY_S);
  let top = 6;
  for (const band of bands) {
    const bottom = top + band.share * pixels - 14;
    const chart = new Chart(sheet, [store.now_s - HISTORY_S, store.now_s], band.limits, top, bottom);
    const ago = (time_s) => (time_s < store.now_s ? `${Math.round(time_s - store.now_s)} s` : "now");
    chart.columns(ages_s.map((age_s) => store.now_s - age_s), band === bands.at(-1) && ago);
    if (band.key) {
      chart.rows(multiples(band.step(Math.max((bottom - top) / 22, 1)), ...band.limits), band.label);
      chart.inside(() => drawTracks(chart, tracks, band));
      chart.inside(() => drawTruths(chart, store.truths, band));
    } else drawCount(chart, store.estimates, most);
    chart.caption(band.title);
    if (band === bands[1]) nameTracks(chart, tracks, band);
    top = bottom + 14;
  }
}

/** A chart's `step` takes the number of rows that there is room for. */
function quantities(tracks, { isSite, span_deg, elevations_deg, hasRange, reach_m }) {
  const angle = (title, key, share, [low, high]) => {
    const step = (rows) => [30, 45, 90].find((each) => (high - low) / each <= rows) ?? Math.max(high, -low);
    return { title, key, share, limits: [low, high], step, label: degrees };
  };
  const distance = (title, key, [low, high]) => {
    const step = (rows) => roundStep((high - low) / Math.min(rows, 5));
    return { title, key, share: 2.5, limits: [low, high], step, label: roundMetres };
  };
  if (isSite) return ["x", "y"].map((axis) => distance(axis, `${axis}_m`, spread(tracks, `${axis}_m`)));
  return [
    angle("bearing", "theta_deg", 3, [-span_deg, span_deg]),
    elevations_deg && angle("elevation", "elevation_deg", 2, [Math.min(...elevations_deg), Math.max(...elevations_deg)]),
    hasRange && distance("range", "range_m", [0, 1.35 * reach_m || 1]),
  ].filter(Boolean);
}

function spread(tracks, key) {
  const values = tracks.flat().map((source) => source[key]).filter((value) => value !== null).sort((a, b) => a - b);
  const [low, high] = [values[0] ?? 0, values.at(-1) ?? 0];
  const step = roundStep(Math.max(high - low, Math.abs(high) / 10, 1) / 4);
  return [step * Math.floor(low / step - 0.5), step * Math.ceil(high / step + 0.5)];
}

/** Bars mark the times at which something was heard but not placed. */
function drawCount(chart, estimates, most) {
  chart.rows([0, most], String);
  const [steps, unplaced] = [new Path2D(), new Path2D()];
  estimates.forEach((estimate, i) => {
    const [x, last] = [chart.x(estimate.time_s), estimates[i - 1]];
    const joins = estimate.time_s - last?.time_s < GAP_S;
    if (joins) steps.lineTo(x, chart.y(last.count));
    else steps.moveTo(x, chart.y(estimate.count));
    steps.lineTo(x, chart.y(estimate.count));
    if (estimate.unplaced) unplaced.rect(x, chart.top, joins ? chart.x(last.time_s) - x : -1, chart.bottom - chart.top);
  });
  chart.sheet.draw(unplaced, { fill: "--bad", alpha: 0.25 });
  chart.sheet.draw(steps, { stroke: "--ink", width: 1.3 });
}

function drawTracks(chart, tracks, { key }) {
  const { sheet } = chart;
  const points = (run, each = key) => run.map((source) => [chart.x(source.time_s), chart.y(source[each] ?? source[key])]);
  for (const track of tracks) {
    const { colour, kind } = track.at(-1);
    const pieces = runs(track, key);
    if (kind === "impulse") {
      if (pieces.length) sheet.mark(points(pieces[0])[0], { colour, kind }, 3);
      continue;
    }
    for (const run of pieces) {
      if (key === "range_m") {
        const outline = [...points(run, "range_low_m"), ...points(run, "range_high_m").reverse()];
        sheet.line(outline, { fill: colour, alpha: 0.18 });
      }
      const line = points(run);
      sheet.line([line[0], ...line], { stroke: colour, ...(run[0].active ? { width: 2.5 } : { alpha: 0.6 }) });
    }
  }
}

function drawTruths(chart, truths, { key }) {
  const dots = new Path2D();
  for (const { time_s, sources } of truths.filter((truth) => Math.round(truth.time_s * 20) % 8 === 0)) {
    for (const source of sources.filter((each) => each[key] !== null)) {
      dots.rect(chart.x(time_s) - 0.7, chart.y(source[key]) - 0.7, 1.4, 1.4);
    }
  }
  chart.sheet.draw(dots, { fill: "--ink", alpha: 0.8 });
}

/** Each name once, over the newest end of its line, with its kind unless a star says that. */
function nameTracks(chart, tracks, { key }) {
  const ends = tracks.flatMap((track) => track.findLast((source) => source[key] !== null) ?? []);
  const named = new Set();
  for (const source of ends.sort((a, b) => b.time_s - a.time_s)) {
    if (named.has(nameOf(source))) continue;
    named.add(nameOf(source));
    const text = [brief(nameOf(source)), source.kind !== "impulse" && source.kind].filter(Boolean).join(", ");
    const place = [Math.max(chart.x(source.time_s) + 7, chart.left + 7 * text.length + 12), chart.y(source[key]) - 10];
    chart.sheet.tag(text, place, { colour: source.colour, side: -1, size: 10.5 });
  }
}

/** A track cut wherever `key` is unknown, the source pauses, its bearing wraps or the input was away. */
function runs(track, key) {
  const found = [];
  track.forEach((source, i) => {
    if (source[key] === null) return;
    const last = track[i - 1];
    const joins = last && last[key] !== null && last.active === source.active && source.time_s - last.time_s < GAP_S
      && !(Math.abs(last.theta_deg - source.theta_deg) > 180);
    if (joins) found.at(-1).push(source);
    else found.push([source]);
  });
  return found;
}
