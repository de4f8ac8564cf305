// <recording-player>: the video, its timeline and the FEMap's trail, on the video's clock.
// It opens at the moment that `?t=SECONDS` in the page's address gives.

import { api } from "../api.js";
import { Component } from "../dom.js";
import { notify } from "../page.js";
import "../training/map.js";
import { RATE, clock, tickOf } from "./clock.js";
import { Analysis, measureLane, spanLanes } from "./lanes.js";
import { Overlay, drawOverlay } from "./overlay.js";
import { Timeline } from "./timeline.js";

const TRAIL_TICKS = 12;
const DRAG_PIXELS = 5;
const STEPS = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10 * RATE, PageUp: 10 * RATE, Home: -Infinity, End: Infinity };

class RecordingPlayer extends Component {
  #analysis = null; // stays null for a recording that has not been analysed
  #picked = null; // the map cell whose visits are shown
  #drag = null;
  #picker = null; // the tracks' tick boxes, which arrive with the measures
  #lastAction = null; // the button that the last stretch was sent with
  #asked = new Map(); // a request for each of `#addresses`, so that none is repeated
  #fetched = new Map(); // their answers

  async connectedCallback() {
    this.canvas = this.querySelector(".timeline");
    this.timeline = new Timeline(this.canvas, Number(this.dataset.ticks));
    this.#catchUp();
    this.#listen();
    this.#seek(tickOf(new URLSearchParams(location.search).get("t")));
    await this.#load();
  }

  /** Missing while the preview is being made. */
  get #video() {
    return this.querySelector("video");
  }

  /** Drops what a refresh of the page has outdated. The place, zoom and selection stay. */
  #catchUp() {
    if (!this.overlay || this.overlay.url !== this.dataset.overlay) this.overlay = new Overlay(this.dataset.overlay);
    if (!this.#fetched.has(this.dataset.timeline)) this.#analysis = this.#picked = null;
    const picker = this.querySelector(".track-picker");
    if (picker !== this.#picker) this.#recallTracks();
    this.#picker = picker;
  }

  #listen() {
    // The video's events do not bubble, and it may not be there yet.
    const on = (target, type, handle) => this.on(target, type, handle, { capture: true });
    on(this.canvas, "pointerdown", (event) => this.#grab(event));
    on(this.canvas, "pointermove", (event) => this.#dragTo(event));
    on(this.canvas, "lostpointercapture", () => (this.#drag = null));
    on(this.canvas, "keydown", (event) => this.#press(event));
    on(this, "pick", ({ detail }) => this.#pick(detail));
    on(this, "play", () => this.#follow());
    on(this, "pause", () => this.#follow());
    on(this, "error", () => notify("The video could not be played. Reload the page."));
    on(this, "loadedmetadata", () => this.#seek(this.timeline.tick));
    on(this, "change", ({ target }) => target.matches(".show-overlay") && this.#show(this.timeline.tick));
    on(this, "change", ({ target }) => target.closest(".track-picker") && this.#chooseTracks());
    on(this, "submit", ({ submitter }) => (this.#lastAction = submitter));
    on(this, "keydown", (event) => event.key === "Enter" && event.target.matches(".selection input") && this.#offerActions(event));
    on(document, "page-updated", () => {
      this.#catchUp();
      this.#load();
    });
    on(document, "click", ({ target }) => {
      if (target.matches(".play, video")) this.#togglePlay();
      if (target.dataset.zoom) this.timeline.zoom(Number(target.dataset.zoom));
      if (target.matches(".stretch")) {
        this.#select(Number(target.dataset.start), Number(target.dataset.end));
        this.#seek(Number(target.dataset.seek));
        this.scrollIntoView({ block: "nearest" });
      }
    });
  }

  get #chosen() {
    return [...this.querySelectorAll(".track-picker :checked")];
  }

  /** An address changes whenever its answer may have, such as with another rest or a new marker. */
  get #addresses() {
    return [this.dataset.timeline, this.dataset.lanes, ...this.#chosen.map((box) => this.#address(box))].filter(Boolean);
  }

  #address(box) {
    return `${this.dataset.track}&name=${box.value}`;
  }

  #recallTracks() {
    const names = localStorage.getItem("tracks")?.split(" ");
    if (names) for (const box of this.querySelectorAll(".track-picker input")) box.checked = names.includes(box.value);
  }

  #chooseTracks() {
    localStorage.setItem("tracks", this.#chosen.map((box) => box.value).join(" "));
    this.#load();
  }

  async #load() {
    const wanted = this.#addresses;
    const ask = (url) =>
      api(url).catch((error) => {
        notify(error.message);
        this.#asked.delete(url);
      });
    this.#asked = new Map(wanted.map((url) => [url, this.#asked.get(url) ?? ask(url)]));
    const answers = await Promise.all(this.#asked.values());
    // A later choice has its own call.
    if (wanted.join() !== this.#addresses.join()) return;
    this.#fetched = new Map(wanted.map((url, n) => [url, answers[n]]));
    const analysis = this.#fetched.get(this.dataset.timeline);
    this.#analysis = analysis ? new Analysis(analysis) : null;
    this.#layOut();
    this.#show(this.timeline.tick);
  }

  #layOut() {
    const measures = this.#chosen.map((box) => measureLane(box.dataset, this.#fetched.get(this.#address(box))));
    const lanes = [...(this.#analysis?.lanes(this.dataset.methods, this.#picked) ?? []), ...measures];
    if (!lanes.length) lanes.push({ name: "Time", height: 22, spans: [] });
    this.timeline.lanes = [...lanes, ...(this.#fetched.get(this.dataset.lanes)?.lanes.flatMap(spanLanes) ?? [])];
    this.querySelector(".play").disabled = !this.#video;
  }

  #togglePlay() {
    // Playing is refused when a pause overtakes it, or with an "error" event.
    if (this.#video?.paused) this.#video.play().catch(() => {});
    else this.#video?.pause();
  }

  #follow() {
    const video = this.#video;
    this.querySelector(".play").textContent = video.paused ? "Play" : "Pause";
    const tick = Math.min(Math.floor(video.currentTime * RATE), this.timeline.ticks - 1);
    if (tick !== this.timeline.tick) this.#show(tick);
    cancelAnimationFrame(this.frame);
    if (!video.paused) this.frame = requestAnimationFrame(() => this.#follow());
  }

  #seek(wanted) {
    const tick = Math.max(0, Math.min(wanted, this.timeline.ticks - 1));
    // A hair past the tick, so that rounding cannot land on the frame before.
    if (this.#video) this.#video.currentTime = (tick + 0.1) / RATE;
    this.#show(tick);
  }

  async #show(tick) {
    this.timeline.moveTo(tick);
    const verdict = this.#analysis?.verdict(tick, this.dataset.methods) ?? "";
    this.querySelector(".clock").textContent = `${clock(tick)} / ${clock(this.timeline.ticks)}`;
    this.querySelector(".now").textContent = verdict;
    this.canvas.ariaValueNow = tick / RATE;
    this.canvas.ariaValueText = `${clock(tick)} ${verdict}`;
    if (this.#analysis) {
      const recent = this.#analysis.cells.slice(Math.max(0, tick - TRAIL_TICKS), tick + 1);
      this.querySelector("fe-map").trail = recent.slice(recent.lastIndexOf(-1) + 1);
      this.querySelectorAll(".intensities data").forEach((figure, n) => {
        figure.textContent = figure.value = this.#analysis.valueAt(this.#analysis.graded[n], tick)?.toFixed(2) ?? "";
      });
    }
    const lines = this.querySelector(".show-overlay").checked ? await this.overlay.at(tick, this.timeline.ticks) : {};
    if (this.#video && tick === this.timeline.tick) drawOverlay(this.querySelector(".overlay"), this.#video, lines);
  }

  /** Shows when the face was at a cell, and goes to its next visit. */
  #pick(cell) {
    if (!this.#analysis) return;
    const { cells } = this.#analysis;
    const arrivals = cells.flatMap((at, tick) => (at === cell && cells[tick - 1] !== cell ? [tick] : []));
    const seconds = (cells.filter((at) => at === cell).length / RATE).toFixed(1);
    this.#picked = cell;
    this.#layOut();
    this.querySelector(".visits").textContent = arrivals.length
      ? `The face was at this cell for ${seconds} s, arriving at ${arrivals.slice(0, 8).map(clock).join(", ")}${arrivals.length > 8 ? "…" : "."}`
      : "The face was never at this cell.";
    if (arrivals.length) this.#seek(arrivals.find((tick) => tick > this.timeline.tick) ?? arrivals[0]);
  }

  #select(start, end) {
    this.timeline.selection = [start, end];
    this.timeline.draw();
    this.querySelector("[name=start]").value = clock(start);
    this.querySelector("[name=end]").value = clock(end);
  }

  /** Enter does not say what the stretch is for, so it only goes to the likeliest button. */
  #offerActions(event) {
    if (event.isComposing) return;
    event.preventDefault();
    (this.#lastAction?.isConnected ? this.#lastAction : this.querySelector(".selection button")).focus();
  }

  #grab(event) {
    this.#drag = { x: event.offsetX, tick: this.timeline.tickAt(event.offsetX) };
    this.canvas.setPointerCapture(event.pointerId);
    this.#seek(this.#drag.tick);
  }

  #dragTo({ offsetX }) {
    if (!this.#drag || Math.abs(offsetX - this.#drag.x) < DRAG_PIXELS) return;
    const tick = this.timeline.tickAt(offsetX);
    this.#select(Math.min(tick, this.#drag.tick), Math.max(tick, this.#drag.tick) + 1);
    this.#seek(tick);
  }

  #press(event) {
    if (event.key === " ") this.#togglePlay();
    else if (event.key in STEPS) this.#seek(this.timeline.tick + STEPS[event.key] * (event.shiftKey ? RATE : 1));
    else return;
    event.preventDefault();
  }
}

customElements.define("recording-player", RecordingPlayer);
