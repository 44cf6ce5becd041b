// The review's clock. While a source's clip sounds, the clip is the clock.

import { byId } from "./dom.js";
import { clamp } from "./paint.js";

const LAST_S = 0.01; // a clip with no more than this left is over

export class Player {
  time_s = 0;
  isPlaying = true;
  solo = null; // the name of the lane that is heard
  trouble = null;
  #audio = byId("audio");
  #clip = null;
  #tick_ms = performance.now();

  constructor(tape) {
    this.tape = tape;
    this.#audio.pause();
  }

  seek(time_s) {
    const { start_s, end_s } = this.tape.overview;
    this.time_s = clamp(time_s, start_s, end_s);
    this.#hush();
  }

  play() {
    if (this.time_s >= this.tape.overview.end_s) this.seek(0);
    [this.isPlaying, this.trouble, this.#tick_ms] = [true, null, performance.now()];
  }

  pause() {
    this.isPlaying = false;
    this.#hush();
  }

  /** Hear one lane alone from here on, or from its start if it has no more sound. null is silence. */
  listen(lane) {
    this.solo = lane?.key ?? null;
    this.#hush();
    if (!lane) return;
    if (!this.#nextClip()) this.seek(lane.clips[0].start_s);
    this.play();
  }

  tick() {
    const { start_s, end_s, is_done } = this.tape.overview;
    const passed_s = (performance.now() - this.#tick_ms) / 1000;
    this.#tick_ms = performance.now();
    if (this.isPlaying && this.solo !== null) this.#followSound();
    else if (this.isPlaying) {
      this.time_s += passed_s;
      if (this.time_s >= end_s && is_done) this.pause();
    }
    this.time_s = clamp(this.time_s, start_s, end_s);
  }

  #nextClip() {
    const { lanes, end_s: last_s } = this.tape.overview;
    const clips = lanes.find((lane) => lane.key === this.solo)?.clips ?? [];
    return clips.find((clip) => Math.min(clip.end_s, last_s) > this.time_s + LAST_S);
  }

  /** The silence between a lane's clips is skipped. */
  #followSound() {
    const audio = this.#audio;
    if (this.#clip && audio.error) return this.#fail("The clip cannot be played: it is gone, or there is no sound output.");
    if (this.#clip && !audio.ended) {
      if (audio.readyState && !audio.seeking) this.time_s = this.#clip.start_s + audio.currentTime;
      return;
    }
    if (this.#clip) this.time_s = this.#clip.end_s;
    const clip = (this.#clip = this.#nextClip());
    if (!clip) {
      this.solo = null;
      return this.pause();
    }
    // The first estimate comes a moment after the first sample, and that sound must not be cut.
    const from_s = this.time_s > this.tape.overview.start_s ? Math.max(this.time_s - clip.start_s, 0) : 0;
    this.time_s = clip.start_s + from_s;
    audio.src = `clips/${clip.number}#t=${from_s.toFixed(3)}`;
    audio.play().catch(({ name }) => name === "NotAllowedError" && this.#fail("The browser does not allow sound."));
  }

  #fail(trouble) {
    [this.solo, this.trouble] = [null, trouble];
    this.pause();
  }

  #hush() {
    this.#clip = null;
    this.#audio.pause();
  }
}
