// The header, and whatever must be said about the daemon. Banners lie over the page, and never move it.

import { byId, write } from "./dom.js";
import { clock, fixed, hertz } from "./format.js";

const NOTICE_MS = 4000; // long enough to read
const TITLES = {
  connecting: "Connecting",
  waiting: "No daemon",
  starting: "Starting",
  running: "Live",
  no_input: "No input",
  fault: "Input fault",
  ended: "Ended",
  gone: "Daemon gone",
  unplugged: "Disconnected",
  analysing: "Analysing",
  review: "Review",
  empty: "No estimates",
};
const CALM = ["running", "ended", "analysing", "review"];

let noticeEnds_ms = 0;

/** `progress` is from 0 to 1, where it is known. */
export function showCondition({ state, detail, progress }) {
  const [isCalm, title] = [CALM.includes(state), TITLES[state]];
  Object.assign(document.body.dataset, { state, calm: isCalm });
  write("state", progress == null ? title : `${title} ${Math.floor(100 * progress)}%`);
  byId("alarm").hidden = isCalm;
  write("alarm-title", title);
  write("alarm-detail", detail ?? "");
  byId("progress").hidden = state !== "starting";
  if (progress == null) byId("progress").removeAttribute("value");
  else byId("progress").value = progress;

  if (!isCalm) noticeEnds_ms = 0;
  else if (detail) {
    write("notice", detail);
    noticeEnds_ms = performance.now() + NOTICE_MS;
  }
  byId("notice").hidden = performance.now() >= noticeEnds_ms;
}

export function showHeader({ estimate, status, scene, now_s }, { isSite }, isReview) {
  const stream = (status ?? estimate)?.stream ?? "";
  document.title = stream ? `${stream} · rtloc` : "rtloc";
  write("stream", stream);
  const unix_s = isReview && estimate?.unix_s;
  const texts = {
    time: !isReview && (estimate ? clock(now_s, 1) : "–"),
    recorded: unix_s && new Date(1000 * (unix_s + now_s - estimate.time_s)).toLocaleString(),
    frequency: estimate?.frequency_hz && hertz(estimate.frequency_hz, 5),
    counter: !isSite && (status?.counter ?? "–"),
    locator: !isSite && (status?.locator ?? "–"),
    load: !isReview && fixed(status?.load && 100 * status.load, 0, "%"),
    lost: !isSite && String(status?.frames_lost ?? "–"),
  };
  for (const [id, text] of Object.entries(texts)) {
    byId(id).parentElement.hidden = !text;
    write(id, text || "");
  }

  const channels = status?.channels ?? [];
  const ailments = new Set(scene ? channels.map(({ health }) => health).filter((health) => health !== "ok") : []);
  const ailing = [...ailments].map((ailment) => {
    const numbers = scene.channels.filter((_, m) => channels[m]?.health === ailment);
    return numbers.length > 1 ? `channels ${numbers.join(", ")}: ${ailment}` : `channel ${numbers} is ${ailment}`;
  });
  const isWell = channels.every(({ health }) => health === "ok");
  write("health", isWell && channels.length ? "all healthy" : ailing.join("; "));
  byId("health").className = isWell ? "" : "bad";
}
