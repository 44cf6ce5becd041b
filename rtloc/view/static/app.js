// Keeps the page true to its server: a daemon as it runs, or recordings to review.

import { drawBand } from "./band.js";
import { showCondition, showHeader } from "./banner.js";
import { Dial } from "./dial.js";
import { byId, write } from "./dom.js";
import { drawHistory } from "./history.js";
import { Link, SILENT_S } from "./link.js";
import { SiteMap } from "./map.js";
import { Plan } from "./plan.js";
import { Review } from "./review.js";
import { senses } from "./senses.js";
import { Store } from "./store.js";
import { showArrays, showSources } from "./table.js";
import { drawWhy } from "./why.js";

const PICTURES = {
  plan: [Plan, "Plan", "from above, with 90% regions"],
  dial: [Dial, "Bearings", "from above"],
  map: [SiteMap, "Site", "from above, with 95% regions"],
};
const REST = 8; // times as long as the last picture took

const live = new Store();
let review = null;
let isPending = false;
let rested_ms = 0;

const link = new Link((news) => {
  if (news.recordings) (review ??= new Review(redraw)).take(news);
  for (const [topic, message] of news.messages ?? []) live.take(topic, message);
  if (news.messages?.length) redraw();
});
setInterval(redraw, 500);
addEventListener("resize", redraw);

/** A slow machine draws less often, since the daemon may need the same processor. */
function redraw() {
  if (isPending) return;
  isPending = true;
  setTimeout(requestAnimationFrame, rested_ms - performance.now(), () => {
    const began_ms = performance.now();
    isPending = false;
    render();
    rested_ms = performance.now() + Math.min(REST * (performance.now() - began_ms), 500);
  });
}

/** The state's name, and what to say of it. */
function condition() {
  const { news, isLost } = link;
  if (isLost) {
    return { state: "unplugged", detail: "rtloc has stopped or cannot be reached. This page resumes by itself." };
  }
  if (!news) return { state: "connecting" };
  if (review) return review.condition();
  if (news.silent_s === null) {
    return news.address
      ? { state: "waiting", detail: `Nothing is publishing at ${news.address} yet. Start rtloc run.` }
      : { state: "starting" };
  }
  if (news.silent_s > SILENT_S && live.status?.state !== "ended") {
    return { state: "gone", detail: `Nothing has come for ${news.silent_s.toFixed(0)} s.` };
  }
  return live.status ?? { state: "running" };
}

function render() {
  review?.show();
  const now = condition();
  const store = review?.store ?? live;
  if (!review && (now.state === "gone" || now.state === "unplugged")) store.isCurrent = false;
  const sensed = senses(store);
  const picture = sensed.isSite ? "map" : sensed.hasRange ? "plan" : "dial";
  const [Picture, title, note] = PICTURES[picture];
  const hasBand = store.spectra.length > 0;

  Object.assign(document.body.dataset, { picture, span: sensed.span_deg, band: hasBand, review: review !== null });
  showCondition(now);
  showHeader(store, sensed, review !== null);
  showSources(store, sensed);
  write("plan-title", title);
  write("plan-note", picture === "dial" && sensed.elevations_deg ? "and elevations, from the rim inwards" : note);
  byId("truth-key").hidden = !store.truths.length;
  if (sensed.isSite) showArrays(store);
  else drawWhy(store, sensed);
  new Picture(store, sensed).draw();
  drawHistory(store, sensed);
  if (hasBand) drawBand(store);
}
