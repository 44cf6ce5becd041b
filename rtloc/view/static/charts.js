// The timelines, and the three panels that say why.

import { Chart, Sheet, multiples, roundStep, sourceColour } from "./paint.js";
import { HISTORY_S } from "./store.js";

const degrees = (value) => `${value}°`;

export function drawHistory(store) {
  const sheet = new Sheet("history");
  const [tracks, span_deg] = [store.tracks(HISTORY_S), store.span_deg()];
  const most = Math.max(3, ...store.estimates.map((estimate) => estimate.count));
  const far_m = 1.35 * store.reach_m() || 1;
  const band = (yRange, from, to) => {
    const height = sheet.height - 8;
    const chart = new Chart(sheet, [HISTORY_S, 0], yRange, 6 + from * height, to * height - 10);
    chart.columns(multiples(5, 0, HISTORY_S), to === 1 && ((age_s) => (age_s ? `-${age_s} s` : "now")));
    return chart;
  };

  const count = band([0, most + 0.5], 0, 0.22);
  count.rows([0, most], String);
  const steps = store.estimates.flatMap(({ time_s, count: n }, i) => {
    const x = count.x(store.estimate.time_s - time_s);
    return [[x, count.y(store.estimates[i - 1]?.count ?? n)], [x, count.y(n)]];
  });
  count.sheet.line(steps, { stroke: "--ink", width: 1.3 });
  count.caption("count");

  const bearing = band([-span_deg, span_deg], 0.22, 0.63);
  bearing.rows(multiples(span_deg / (sheet.height > 240 ? 2 : 1), -span_deg, span_deg), degrees);
  drawTracks(bearing, store, tracks, "theta_deg");
  bearing.caption("bearing");

  const range = band([0, far_m], 0.63, 1);
  if (store.reach_m()) range.rows(multiples(roundStep(far_m / 4), 0, far_m), (value) => `${value} m`);
  for (const run of tracks.flatMap((track) => runs(track, "range_m"))) {
    const edge = (key) => run.map((source) => [range.x(source.age_s), range.y(source[key])]);
    const outline = [...edge("range_low_m"), ...edge("range_high_m").reverse()];
    range.inside(() => sheet.line(outline, { fill: sourceColour(run[0].slot), alpha: 0.18 }));
  }
  drawTracks(range, store, tracks, "range_m");
  range.caption(store.reach_m() || !tracks.length ? "range" : "range: too far for this array to tell");
}

function drawTracks(chart, store, tracks, key) {
  const truth = new Path2D();
  for (const { time_s, sources } of store.estimate ? store.truths : []) {
    if (Math.round(time_s * 20) % 8) continue; // dotted
    for (const source of sources.filter((each) => each[key] !== null)) {
      truth.rect(chart.x(store.estimate.time_s - time_s) - 0.7, chart.y(source[key]) - 0.7, 1.4, 1.4);
    }
  }
  chart.inside(() => {
    for (const run of tracks.flatMap((track) => runs(track, key))) {
      const points = run.map((source) => [chart.x(source.age_s), chart.y(source[key])]);
      chart.sheet.line([points[0], ...points], { stroke: sourceColour(run[0].slot), width: 2 });
    }
    chart.sheet.draw(truth, { fill: "--ink", alpha: 0.8 });
  });
}

/** A track cut wherever `key` is unknown, the bearing wraps or the input was away. */
function runs(track, key) {
  const found = [];
  track.forEach((source, i) => {
    if (source[key] === null) return;
    const last = track[i - 1];
    const joins = last && last[key] !== null && last.age_s - source.age_s < 1.5
      && Math.abs(last.theta_deg - source.theta_deg) < 180;
    if (joins) found.at(-1).push(source);
    else found.push([source]);
  });
  return found;
}

export function drawSpectrum(store) {
  const sheet = new Sheet("spectrum");
  const span_deg = store.span_deg();
  const chart = new Chart(sheet, [-span_deg, span_deg], [0, 1.08]);
  chart.rows([0, 0.5, 1], String);
  chart.columns(multiples(span_deg / 3, -span_deg, span_deg), degrees);
  const { theta_deg = [], spectrum = [] } = store.insight ?? {};
  const samples = theta_deg.map((bearing, i) => [chart.x(180 - ((900 - bearing) % 360)), chart.y(spectrum[i])]);
  const points = unstepped(samples.sort((a, b) => a[0] - b[0]));
  if (!points.length) return;
  chart.inside(() => {
    const floor = [[points.at(-1)[0], chart.bottom], [points[0][0], chart.bottom]];
    sheet.line([...points, ...floor], { fill: "--soft", alpha: 0.2 });
    sheet.line(points, { stroke: "--ink", width: 1.2 });
    for (const { theta_deg: bearing, slot } of store.estimate?.sources ?? []) {
      const x = chart.x(bearing);
      sheet.line([[x - 5, chart.top], [x, chart.top + 8], [x + 5, chart.top]], { fill: sourceColour(slot) });
      sheet.line([[x, chart.top], [x, chart.bottom]], { stroke: sourceColour(slot), alpha: 0.6 });
    }
  });
}

/** One point in the middle of each level stretch, which is one cell of a coarser grid. */
function unstepped(points) {
  const starts = points.flatMap(([, y], i) => (y === points[i - 1]?.[1] ? [] : i));
  const middles = starts.map((start, n) => points[(start + (starts[n + 1] ?? points.length) - 1) >> 1]);
  return [...points.slice(0, 1), ...middles, ...points.slice(-1)];
}

export function drawStrengths({ insight }) {
  const sheet = new Sheet("strengths");
  const { strengths = [], count = 0 } = insight ?? {};
  const levels_db = strengths.slice(0, 16).map((strength) => 10 * Math.log10(strength));
  const floor_db = insight?.kind === "votes" ? -30 : levels_db.at(-1) < -38 ? -80 : -40;
  const chart = new Chart(sheet, [-0.5, levels_db.length - 0.5], [floor_db, 0]);
  chart.rows([floor_db, floor_db / 2, 0], (value) => value || "0 dB");
  bars(chart, levels_db, (i) => ({ label: i + 1, fill: i < count ? "--ink" : "--rule" }));
  if (!levels_db.length) return;
  const x = chart.x(Math.min(count, levels_db.length) - 0.5);
  const isLeft = x > sheet.width * 0.6;
  sheet.line([[x, chart.top], [x, chart.bottom]], { stroke: "--good", width: 1.5, dash: [4, 4] });
  const words = count ? `gap after ${count}` : "none stands out";
  const look = { colour: "--good", align: isLeft ? "right" : "left", bold: true, halo: "--well" };
  sheet.text(words, [x + (isLeft ? -7 : 7), chart.top + 9], look);
}

export function drawChannels({ status, scene }) {
  const sheet = new Sheet("channels");
  const channels = status?.channels ?? [];
  const chart = new Chart(sheet, [-0.5, channels.length - 0.5], [-100, 0]);
  chart.rows([-100, -50, 0], (value) => value || "0 dB");
  const isWell = (m) => channels[m].health === "ok";
  const look = (m) => ({ label: scene?.channels[m] ?? m, fill: isWell(m) ? "--soft" : "--bad" });
  bars(chart, channels.map((channel) => channel.level_db ?? -Infinity), look);
  channels.forEach((_, m) => {
    if (!isWell(m)) sheet.text("×", [chart.x(m), chart.top + 10], { colour: "--bad", size: 20, halo: "--well" });
  });
}

function bars(chart, values, look) {
  const pitch = chart.x(1) - chart.x(0);
  const width = Math.min(0.62 * pitch, 26);
  values.forEach((value, i) => {
    const { label, fill } = look(i);
    const top = Math.max(Math.min(chart.y(value), chart.bottom - 1), chart.top);
    chart.sheet.box(chart.x(i) - width / 2, top, width, chart.bottom - top, { fill });
    if (i % Math.ceil(18 / pitch) === 0) chart.sheet.text(label, [chart.x(i), chart.bottom + 11]);
  });
}
