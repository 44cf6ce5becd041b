// The three panels that say why: the spatial spectrum, what the counter saw, and the channels.

import { write } from "./dom.js";
import { degrees } from "./format.js";
import { Chart, Sheet, multiples } from "./paint.js";

const GAP_DEG = 45; // bearings further apart than this have the far side of a line between them

export function drawWhy(store, senses) {
  write("strengths-title", store.insight?.kind === "votes" ? "Vote peaks" : "Eigenvalues");
  drawSpectrum(store, senses);
  drawStrengths(store);
  drawChannels(store);
}

function drawSpectrum({ insight, sources }, { span_deg }) {
  const sheet = new Sheet("spectrum");
  const chart = new Chart(sheet, [-span_deg, span_deg], [0, 1.08]);
  chart.rows([0, 0.5, 1], String);
  chart.columns(multiples(span_deg / (sheet.width > 340 ? 3 : 2), -span_deg, span_deg), degrees);
  if (!insight) return;
  chart.inside(() => {
    for (const arc of arcs(insight)) {
      const points = unstepped(arc).map(([theta_deg, height]) => [chart.x(theta_deg), chart.y(height)]);
      const floor = [[points.at(-1)[0], chart.bottom], [points[0][0], chart.bottom]];
      sheet.line([...points, ...floor], { fill: "--soft", alpha: 0.2 });
      sheet.line(points, { stroke: "--ink", width: 1.2 });
    }
    for (const { theta_deg, colour } of sources) {
      const x = chart.x(theta_deg);
      sheet.line([[x - 5, chart.top], [x, chart.top + 8], [x + 5, chart.top]], { fill: colour });
      sheet.line([[x, chart.top], [x, chart.bottom]], { stroke: colour, alpha: 0.6 });
    }
  });
}

/** The spectrum as runs of [bearing, height], with bearings rising within (-180, 180]. */
function arcs({ theta_deg, spectrum }) {
  const samples = theta_deg.map((bearing, i) => [180 - ((900 - bearing) % 360), spectrum[i]]);
  const found = [];
  samples.sort((a, b) => a[0] - b[0]).forEach((sample, i) => {
    if (sample[0] - samples[i - 1]?.[0] < GAP_DEG) found.at(-1).push(sample);
    else found.push([sample]);
  });
  return found;
}

/** One point in the middle of each level stretch, which is one cell of a coarser grid. */
function unstepped(points) {
  const starts = points.flatMap(([, y], i) => (y === points[i - 1]?.[1] ? [] : i));
  const middles = starts.map((start, n) => points[(start + (starts[n + 1] ?? points.length) - 1) >> 1]);
  return [...points.slice(0, 1), ...middles, ...points.slice(-1)];
}

function drawStrengths({ insight }) {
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
  const words = count ? `${count} counted` : "none stands out";
  const look = { colour: "--good", align: isLeft ? "right" : "left", bold: true, halo: "--well" };
  sheet.text(words, [x + (isLeft ? -7 : 7), chart.top + 9], look);
}

function drawChannels({ status, scene }) {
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
