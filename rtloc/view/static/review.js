// Reviewing recordings: joins the controls to the player, the timeline and the tape.

import { byId, make, write } from "./dom.js";
import { clock } from "./format.js";
import { Player } from "./player.js";
import { Tape } from "./tape.js";
import { Timeline } from "./timeline.js";

const TICK_MS = 50;
const STEP_S = 5;
const DRAG_PX = 4; // a pointer that moves less has clicked

export class Review {
  #recordings = [];
  #isRefreshing = false;

  /** `redraw` is called whenever the picture may have changed. */
  constructor(redraw) {
    this.redraw = redraw;
    this.#open(0);
    this.#listen();
    setInterval(() => {
      if (!this.tape.overview || !this.player.isPlaying) return;
      this.player.tick();
      redraw();
    }, TICK_MS);
  }

  get store() {
    return this.tape.store;
  }

  /** Hear how far the analysis has come. */
  async take({ recordings }) {
    const choice = byId("choice");
    for (const { name } of recordings.slice(choice.length)) choice.append(make("option", {}, name));
    choice.hidden = recordings.length < 2;
    this.#recordings = recordings;
    const { tape } = this;
    const recording = recordings[tape.number];
    if (this.#isRefreshing || !recording?.has_estimates || recording.revision === tape.overview?.revision) return;
    this.#isRefreshing = true;
    await tape.refresh().catch(() => {}); // the next news tries again
    this.#isRefreshing = false;
    this.redraw();
  }

  condition() {
    const { overview, number } = this.tape;
    const recording = this.#recordings[number];
    if (!overview) {
      const { detail, progress } = recording ?? {};
      return recording?.is_done && !recording.has_estimates ? { state: "empty", detail } : { state: "starting", detail, progress };
    }
    const { state, detail } = this.store.status ?? {};
    if (state === "fault" || state === "no_input") return { state, detail };
    const said = this.player.trouble ?? detail;
    if (overview.is_done) return { state: "review", detail: said };
    const share = Math.min((overview.end_s - overview.start_s) / overview.duration_s, 1);
    return { state: "analysing", detail: said, progress: overview.duration_s && share };
  }

  /** Bring the store and the timeline to the playhead. */
  show() {
    const { tape, player } = this;
    byId("review").hidden = false;
    byId("review").classList.toggle("empty", !tape.overview);
    if (!tape.overview) return;
    player.tick();
    tape.wind(player.time_s);
    this.timeline.show(tape.overview, player.time_s, player.solo);
    write("play", player.isPlaying ? "Pause" : "Play");
    write("clock", `${clock(player.time_s, 1)} / ${clock(tape.overview.end_s)}`);
    byId("hint").hidden = !tape.overview.lanes.some((lane) => lane.clips.length);
  }

  #open(number) {
    this.tape = new Tape(number, this.redraw);
    [this.player, this.timeline] = [new Player(this.tape), new Timeline()];
  }

  #listen() {
    const on = (target, type, act) => target.addEventListener(type, (event) => {
      if (this.tape.overview) act(event, this.player, this.timeline);
      this.redraw();
    });
    const toggle = (_, player) => (player.isPlaying ? player.pause() : player.play());
    byId("choice").onchange = ({ target }) => this.#open(target.selectedIndex);
    on(byId("play"), "click", toggle);
    on(byId("scrub"), "input", ({ target }, player) => player.seek(target.valueAsNumber));
    on(byId("zoom-in"), "click", (_, __, timeline) => (timeline.zoom *= 3));
    on(byId("zoom-out"), "click", (_, __, timeline) => (timeline.zoom /= 3));
    on(byId("lanes"), "scroll", () => {});
    on(byId("names"), "click", ({ target }, player, timeline) => {
      const lane = timeline.lanes.find(({ key }) => key === target.closest("button")?.dataset.key);
      if (lane) player.listen(lane.key === player.solo ? null : lane);
    });
    on(document, "keydown", (event, player) => {
      const step = { ArrowLeft: -STEP_S, ArrowRight: STEP_S }[event.key];
      if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches("select")) return;
      if (step) player.seek(player.time_s + step);
      else if (event.key === " " && !event.target.matches("button")) toggle(event, player);
      else return;
      event.preventDefault();
    });
    for (const id of ["ticks", "bars"]) this.#listenForDrags(byId(id), on);
  }

  /** A drag moves the playhead. A click on a bar that has sound also plays it. */
  #listenForDrags(target, on) {
    let press = null;
    on(target, "pointerdown", (event, player, timeline) => {
      if (event.button) return;
      press = { x: event.clientX, wasPlaying: player.isPlaying, lane: target.id === "bars" && timeline.under(event).lane };
      target.setPointerCapture(event.pointerId);
      player.pause();
      player.listen(null);
      player.seek(timeline.under(event).time_s);
    });
    on(target, "pointermove", (event, player, timeline) => {
      if (!press) return;
      if (Math.abs(event.clientX - press.x) > DRAG_PX) press.lane = null;
      player.seek(timeline.under(event).time_s);
    });
    on(target, "pointercancel", () => (press = null));
    on(target, "pointerup", (_, player) => {
      if (press?.lane?.clips?.length) player.listen(press.lane);
      else if (press?.wasPlaying && player.time_s < this.tape.overview.end_s) player.play();
      press = null;
    });
  }
}
