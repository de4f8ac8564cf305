// <recording-player>: the video, its timeline and the FEMap's trail, on the video's clock.
// It opens at the moment that `?t=SECONDS` in the page's address gives.

import { api } from "../api.js";
import { Component } from "../dom.js";
import { notify } from "../page.js";
import "../training/map.js";
import { RATE, clock, tickOf } from "./clock.js";
import { Overlay, drawOverlay } from "./overlay.js";
import { Timeline } from "./timeline.js";

const TRAIL_TICKS = 12;
const MAX_SPAN_LANES = 6;
const DRAG_PIXELS = 5;
const STEPS = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10 * RATE, PageUp: 10 * RATE, Home: -Infinity, End: Infinity };

class RecordingPlayer extends Component {
  #analysis = null; // stays null for a recording that has not been analysed
  #picked = null; // the map cell whose visits are shown
  #drag = null;
  #values = new Map(); // of the chosen measures, by their address

  async connectedCallback() {
    this.canvas = this.querySelector(".timeline");
    this.femap = this.querySelector("fe-map");
    this.timeline = new Timeline(this.canvas, Number(this.dataset.ticks));
    this.overlay = new Overlay(this.dataset.overlay);
    this.#recallTracks();
    this.#listen();
    this.#seek(tickOf(new URLSearchParams(location.search).get("t")));
    if (this.dataset.timeline) this.#analysis = await api(this.dataset.timeline).catch((error) => notify(error.message));
    await this.#loadTracks();
  }

  /** Missing while the preview is being made. */
  get #video() {
    return this.querySelector("video");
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
    on(this.querySelector(".show-overlay"), "change", () => this.#show(this.timeline.tick));
    on(this, "change", ({ target }) => target.closest(".track-picker") && this.#chooseTracks());
    on(document, "page-updated", () => this.#loadTracks());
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

  /** It changes whenever the values may have, such as with another rest or mirroring. */
  #address(box) {
    return `${this.dataset.track}&name=${box.value}`;
  }

  #recallTracks() {
    const names = localStorage.getItem("tracks")?.split(" ");
    if (names) for (const box of this.querySelectorAll(".track-picker input")) box.checked = names.includes(box.value);
  }

  #chooseTracks() {
    localStorage.setItem("tracks", this.#chosen.map((box) => box.value).join(" "));
    this.#loadTracks();
  }

  async #loadTracks() {
    const wanted = this.#chosen.map((box) => this.#address(box));
    const load = async (url) => [url, this.#values.get(url) ?? (await api(url)).values];
    const loaded = await Promise.all(wanted.map(load)).catch((error) => notify(error.message));
    // A later choice has its own call.
    if (wanted.join() !== this.#chosen.map((box) => this.#address(box)).join()) return;
    this.#values = new Map(loaded);
    this.#layOut();
    this.#show(this.timeline.tick);
  }

  #measureLane(box) {
    const values = this.#values.get(this.#address(box)) ?? [];
    const [low, high] = [Number(box.dataset.low), Number(box.dataset.high)];
    const level = (value) => Math.max(0, Math.min((value - low) / (high - low), 1));
    return {
      name: box.dataset.title,
      height: 26,
      base: level(0),
      levelAt: (tick) => (typeof values[tick] === "number" ? level(values[tick]) : -1),
      textAt: (tick) => values[tick]?.toFixed(box.dataset.decimals),
    };
  }

  #layOut() {
    const lanes = [...(this.#analysis ? this.#analysisLanes() : []), ...this.#chosen.map((box) => this.#measureLane(box))];
    if (!lanes.length) lanes.push({ name: "Time", height: 22, spans: [] });
    for (const [kind, name] of [["reference", "Reference"], ["marker", "Markers"]]) {
      const spans = [...document.querySelectorAll(`[data-span=${kind}]`)].map((row) => {
        const { start, end } = row.querySelector(".stretch").dataset;
        return { ...row.dataset, start: Number(start), end: Number(end) };
      });
      // Spans that overlap get lanes of their own, so that none hides another.
      const rows = [];
      for (const span of spans.sort((a, b) => a.start - b.start)) {
        const free = rows.find((row) => row.at(-1).end <= span.start) ?? rows[MAX_SPAN_LANES - 1];
        if (free) free.push(span);
        else rows.push([span]);
      }
      lanes.push(...rows.map((row, n) => ({ name: n ? "" : name, height: 20, spans: row })));
    }
    this.timeline.lanes = lanes;
    this.querySelector(".play").disabled = !this.#video;
  }

  #analysisLanes() {
    const { labels, methods, tracks, unfamiliar, cells } = this.#analysis;
    const flags = (name, isSet, colour = "#3a3d4a") => ({ name, height: 12, whole: true, colourAt: (tick) => isSet(tick) && colour });
    return [
      ...methods.map(({ name, guesses }) => ({ name, height: 22, colourAt: (tick) => labels[guesses[tick]]?.colour })),
      ...tracks.map(({ name, percent }) => ({ name, height: 44, levelAt: (tick) => percent[tick] / 100 })),
      flags("Unfamiliar", (tick) => unfamiliar[tick] > 0),
      ...(this.#analysis.damaged.length ? [flags("Damaged", (tick) => this.#isDamaged(tick), "#8c2f39")] : []),
      ...(this.#picked === null ? [] : [flags("This cell", (tick) => cells[tick] === this.#picked)]),
    ];
  }

  #isDamaged(tick) {
    return this.#analysis.damaged.some(([start, end]) => start <= tick && tick < end);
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
    const verdict = this.#verdict(tick);
    this.querySelector(".clock").textContent = `${clock(tick)} / ${clock(this.timeline.ticks)}`;
    this.querySelector(".now").textContent = verdict;
    this.canvas.ariaValueNow = tick / RATE;
    this.canvas.ariaValueText = `${clock(tick)} ${verdict}`;
    if (this.#analysis) {
      const recent = this.#analysis.cells.slice(Math.max(0, tick - TRAIL_TICKS), tick + 1);
      this.femap.trail = recent.slice(recent.lastIndexOf(-1) + 1);
    }
    const lines = this.querySelector(".show-overlay").checked ? await this.overlay.at(tick, this.timeline.ticks) : {};
    if (this.#video && tick === this.timeline.tick) drawOverlay(this.querySelector(".overlay"), this.#video, lines);
  }

  #verdict(tick) {
    if (!this.#analysis) return "";
    const { labels, methods, tracks, unfamiliar, cells } = this.#analysis;
    if (cells[tick] < 0) return this.#isDamaged(tick) ? "The file is damaged here" : "No face";
    const guesses = methods.map(({ name, guesses }) => `${name}: ${labels[guesses[tick]].name}`);
    const levels = tracks.map(({ name, percent }) => `${name.toLowerCase()} ${(percent[tick] / 100).toFixed(2)}`);
    return [...guesses, ...levels, ...(unfamiliar[tick] ? ["unfamiliar"] : [])].join(" · ");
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
