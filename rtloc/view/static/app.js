// Follows the server's events and keeps the page true. Text from a stream is only ever textContent.

import { drawChannels, drawHistory, drawSpectrum, drawStrengths } from "./charts.js";
import { signed, sourceColour } from "./paint.js";
import { drawPlan } from "./plan.js";
import { Store } from "./store.js";

const SILENT_S = 2.5; // a daemon says something every second
const TITLES = {
  connecting: "Connecting",
  waiting: "No daemon",
  starting: "Starting",
  running: "Live",
  no_input: "No input",
  fault: "Input fault",
  gone: "Daemon gone",
  unplugged: "Disconnected",
};

const byId = (id) => document.getElementById(id);
const fixed = (value, digits, unit = "") => (value == null ? "–" : signed((+value.toFixed(digits)).toFixed(digits)) + unit);
const metres = (value) => fixed(value, value < 10 ? 2 : value < 100 ? 1 : 0);

let store = new Store();
let news = null; // the server's last word
let heard_ms = performance.now();
let isPending = false;

const events = new EventSource("events");
events.onopen = () => (store = new Store()); // the server starts with all that it has
events.onmessage = ({ data }) => {
  [news, heard_ms] = [JSON.parse(data), performance.now()];
  for (const [topic, message] of news.messages) store.take(topic, message);
  if (news.messages.length) refresh();
};
setInterval(refresh, 500);
addEventListener("resize", refresh);

function refresh() {
  if (!isPending) requestAnimationFrame(render);
  isPending = true;
}

/** The state's name, and what to say of it. */
function condition() {
  if (performance.now() - heard_ms > 1000 * SILENT_S) {
    return ["unplugged", "rtloc has stopped or cannot be reached. What is below is old; this page resumes by itself."];
  }
  if (!news) return ["connecting", ""];
  if (news.silent_s === null) return ["waiting", `Nothing is publishing at ${news.address} yet. Start rtloc run.`];
  if (news.silent_s > SILENT_S) {
    return ["gone", `Nothing for ${news.silent_s.toFixed(0)} s: the daemon has stopped, or its replay has ended.`];
  }
  return [store.status?.state ?? "running", store.status?.detail ?? ""];
}

function render() {
  isPending = false;
  const [state, detail] = condition();
  const isLive = state === "running";
  Object.assign(document.body.dataset, { state, span: store.span_deg() });
  byId("state").textContent = TITLES[state];
  show(byId("alarm"), !isLive, [TITLES[state], detail]);
  byId("notice").hidden = !(isLive && detail);
  byId("notice").textContent = detail;
  showHeader();
  showSources(isLive ? store.estimate : null);
  showHealth();
  byId("truth-key").hidden = !store.truths.length;
  byId("strengths-title").textContent = store.insight?.kind === "votes" ? "Vote peaks" : "Eigenvalues";
  drawPlan(store, isLive);
  for (const draw of [drawHistory, drawSpectrum, drawStrengths, drawChannels]) draw(store);
}

/** Leaves unchanged text alone, so that a screen reader announces it once. */
function show(element, isShown, texts) {
  element.hidden = !isShown;
  texts.forEach((text, i) => {
    if (element.children[i].textContent !== text) element.children[i].textContent = text;
  });
}

function showHeader() {
  const { estimate, status } = store;
  const stream = (status ?? estimate)?.stream ?? "";
  document.title = stream ? `${stream} · rtloc` : "rtloc";
  const texts = {
    stream,
    time: fixed(estimate?.time_s, 1, " s"),
    frequency: `${+(estimate?.frequency_hz / 1e6).toFixed(5)} MHz`,
    counter: status?.counter,
    locator: status?.locator,
    load: fixed(status?.load && 100 * status.load, 0, "%"),
    lost: status?.frames_lost,
  };
  for (const [id, text] of Object.entries(texts)) byId(id).textContent = text ?? "–";
  byId("frequency").parentElement.hidden = !estimate?.frequency_hz;
}

function showSources(estimate) {
  const sources = estimate?.sources ?? [];
  byId("count").textContent = estimate?.count ?? "–";
  byId("sources").replaceChildren(...sources.map(sourceRow));
  byId("sources").parentElement.classList.toggle("raised", sources.some((s) => s.elevation_deg !== null));
}

function sourceRow(source) {
  const { range_m, range_low_m, range_high_m } = source;
  const row = document.createElement("tr");
  row.className = source.active ? "" : "held";
  row.style.setProperty("--colour", `var(${sourceColour(source.slot)})`);
  const interval = range_high_m === null ? `≥ ${metres(range_low_m)}` : `${metres(range_low_m)}–${metres(range_high_m)}`;
  const texts = [
    `#${source.id}`,
    fixed(source.theta_deg, 1, "°"),
    fixed(source.elevation_deg, 0, "°"),
    range_m === null ? "–" : `${metres(range_m)} m`,
    range_low_m === null ? "–" : `${interval} m`,
    fixed(source.level_db, 0, " dB"),
  ];
  for (const text of texts) row.insertCell().textContent = text;
  row.cells[1].appendChild(document.createElement("small")).textContent = ` ±${fixed(source.theta_std_deg, 1)}`;
  row.cells[2].className = "raised";
  return row;
}

function showHealth() {
  const channels = store.status?.channels ?? [];
  const ailing = channels.flatMap(({ health }, m) => (health === "ok" ? [] : `${store.scene?.channels[m] ?? m} ${health}`));
  byId("health").textContent = ailing.join(", ") || (channels.length ? `${channels.length} healthy` : "");
  byId("health").className = ailing.length ? "bad" : "";
}
