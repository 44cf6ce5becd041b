// A radio's spectrum over its waterfall. Both are grey, so that only stations have colour.

import { brief, nameOf } from "./format.js";
import { Chart, Sheet, clamp, multiples, roundStep } from "./paint.js";
import { HISTORY_S } from "./store.js";

const COLUMNS = 512;
const ROWS_PER_S = 10;
const LONGEST_ROW_S = 1.5;

const picture = new OffscreenCanvas(COLUMNS, ROWS_PER_S * HISTORY_S);
const pooled = new WeakMap();

export function drawBand(store) {
  const sheet = new Sheet("band");
  const { frequency_hz } = store.spectra.at(-1);
  const half_hz = (frequency_hz.at(-1) - frequency_hz[0]) / (frequency_hz.length - 1) / 2;
  const band_hz = [frequency_hz[0] - half_hz, frequency_hz.at(-1) + half_hz];
  const rows = store.spectra.map(row);
  const low_db = 10 * Math.floor(Math.min(...rows.map((each) => each.floor_db)) / 10 - 0.5);
  const high_db = Math.max(10 * Math.ceil(Math.max(...rows.map((each) => each.peak_db)) / 10 + 0.5), low_db + 30);

  const split = 0.4 * sheet.height;
  const spectrum = new Chart(sheet, band_hz, [low_db, high_db], 8, split - 6);
  const waterfall = new Chart(sheet, band_hz, [store.now_s - HISTORY_S, store.now_s], split + 6);
  const ticks_hz = multiples(roundStep((80 * (band_hz[1] - band_hz[0])) / Math.max(sheet.width - 60, 80)), ...band_hz);
  spectrum.columns(ticks_hz);
  spectrum.rows(multiples(roundStep((high_db - low_db) / 4), low_db, high_db), (value) => `${value} dB`);
  waterfall.columns(ticks_hz, (value) => value / 1e6);
  waterfall.rows([0, 10, 20, 30].map((age_s) => store.now_s - age_s), (time_s) =>
    time_s < store.now_s ? `${Math.round(time_s - store.now_s)} s` : "now");

  pour(waterfall, rows, store.now_s, [low_db + 10, high_db - 10]);
  waterfall.inside(() => store.tracks.forEach((track) => tintBand(waterfall, track)));
  for (const source of store.shown.filter(({ centre_hz }) => centre_hz >= band_hz[0] && centre_hz <= band_hz[1])) {
    const [left, right] = edges(spectrum, source);
    const look = { fill: source.colour, alpha: (source.active ? 0.35 : 0.12) * (source.fade ?? 1) };
    spectrum.inside(() => {
      sheet.box(left, spectrum.top, right - left, spectrum.bottom - spectrum.top, look);
      sheet.box(left, spectrum.bottom - 4, right - left, 4, { fill: source.colour });
    });
    sheet.tag(brief(nameOf(source), 10), [(left + right) / 2, spectrum.top + 8], { colour: source.colour, size: 11 });
  }
  if (store.insight) spectrum.inside(() => trace(spectrum, rows.at(-1)));
}

/** A spectrum in `COLUMNS` columns. Each is the highest of its bins, so that no carrier is lost. */
function row(insight) {
  if (!pooled.has(insight)) {
    const { power_db, time_s } = insight;
    const bin = (column) => Math.floor((column * power_db.length) / COLUMNS);
    const highest = (_, column) => Math.max(...power_db.slice(bin(column), Math.max(bin(column + 1), bin(column) + 1)));
    const levels_db = Float32Array.from({ length: COLUMNS }, highest);
    const sorted = levels_db.slice().sort();
    pooled.set(insight, { time_s, levels_db, floor_db: sorted[COLUMNS / 4], peak_db: sorted.at(-1) });
  }
  return pooled.get(insight);
}

function trace(chart, { levels_db }) {
  const x = (column) => chart.left + ((column + 0.5) / COLUMNS) * (chart.right - chart.left);
  const points = Array.from(levels_db, (level_db, column) => [x(column), chart.y(level_db)]);
  chart.sheet.line(points, { stroke: "--ink", width: 1.3 });
}

/** The waterfall, newest at the top: power is opacity, which is then filled with the theme's ink. */
function pour(chart, rows, now_s, [clear_db, solid_db]) {
  const { width, height } = picture;
  const image = new ImageData(width, height);
  const line = (time_s) => clamp(Math.round((now_s - time_s) * ROWS_PER_S), 0, height);
  rows.forEach(({ time_s, levels_db }, i) => {
    const since_s = Math.max(rows[i - 1]?.time_s ?? time_s, time_s - LONGEST_ROW_S);
    for (let y = line(time_s); y < line(since_s); y++) {
      for (let x = 0; x < width; x++) {
        image.data[4 * (y * width + x) + 3] = (255 * (levels_db[x] - clear_db)) / (solid_db - clear_db);
      }
    }
  });
  const pen = picture.getContext("2d");
  pen.putImageData(image, 0, 0);
  Object.assign(pen, { globalCompositeOperation: "source-in", fillStyle: chart.sheet.variable("--ink") });
  pen.fillRect(0, 0, width, height);
  chart.sheet.pen.globalAlpha = 0.85;
  chart.sheet.pen.drawImage(picture, chart.left, chart.top, chart.right - chart.left, chart.bottom - chart.top);
}

/** Tints a station's band for as long as it was heard. */
function tintBand(chart, track) {
  const path = new Path2D();
  track.forEach((source, i) => {
    if (!source.active || source.centre_hz === null) return;
    const [left, right] = edges(chart, source);
    const since_s = Math.max(track[i - 1]?.time_s ?? source.time_s - 0.1, source.time_s - LONGEST_ROW_S);
    path.rect(left, chart.y(source.time_s), right - left, chart.y(since_s) - chart.y(source.time_s));
  });
  chart.sheet.draw(path, { fill: track.at(-1).colour, alpha: 0.5 });
}

/** A station's band in pixels, wide enough to see. */
function edges(chart, { centre_hz, bandwidth_hz }) {
  const half = Math.max(chart.x(centre_hz + (bandwidth_hz ?? 0) / 2) - chart.x(centre_hz), 3);
  return [chart.x(centre_hz) - half, chart.x(centre_hz) + half];
}
