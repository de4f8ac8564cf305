// <live-view>: sends the newest webcam frame, one at a time, and shows its measures, labels and episodes.
// A new model changes `data-frames` and the panel of readings. The camera and its recording go on.

import { api, pause } from "../api.js";
import { Component, element, fixed } from "../dom.js";
import { Camera } from "../recordings/camera.js";
import { upload } from "../recordings/upload.js";
import "../training/map.js";
import { RATE, clock } from "./clock.js";

const TICK_MILLISECONDS = 1000 / RATE;
const MAX_SIDE = 640;
const TRAIL_LENGTH = 8;
const BLANK = "\u00a0"; // keeps a line's height

/** The bar runs from 0, so that a value below it, such as a valence, goes to the left. */
function fill(meter, value) {
  meter.value = value ?? 0;
  meter.nextElementSibling.textContent = fixed(value, meter.dataset.decimals) ?? "";
  const place = (at) => `${(100 * (at - meter.min)) / (meter.max - meter.min)}%`;
  meter.style.setProperty("--from", place(Math.min(0, meter.value)));
  meter.style.setProperty("--to", place(Math.max(0, meter.value)));
  meter.style.setProperty("--fill", meter.dataset.colour ?? "var(--accent)");
}

class LiveView extends Component {
  #watching = false;
  #hasLostPicture = false;
  #isDoubted = false;
  #trail = [];
  #listed = null; // the episodes on the page, as JSON
  #timings = []; // [sent, answered] of the last few frames
  #stopRecording = null;
  #unsaved = null;

  connectedCallback() {
    this.snapshot = element("canvas");
    this.recordButton = this.querySelector(".record");
    this.camera = new Camera(this.querySelector(".camera"), (isOn) => this.#cameraChanged(isOn));
    this.camera.open();
    this.recordButton.addEventListener("click", () => this.#toggleRecording());
    this.on(document, "page-updated", () => this.#hasLostPicture && this.#showNothing("No picture"));
    this.guardLeaving(() => this.#stopRecording || this.#unsaved);
  }

  disconnectedCallback() {
    super.disconnectedCallback();
    this.camera.close();
  }

  #cameraChanged(isOn) {
    this.#hasLostPicture = !isOn;
    this.recordButton.disabled = !isOn;
    if (!isOn) this.#showNothing("No picture");
    if (!isOn && this.#stopRecording) this.#toggleRecording();
    if (isOn && !this.#watching) this.#watch();
  }

  /** The next frame is taken only after the last answer, so a slow server builds no queue. */
  async #watch() {
    this.#watching = true;
    const began = performance.now();
    const elapsed = () => (performance.now() - began) / TICK_MILLISECONDS;
    let [url, state] = [null, {}];
    for (let tick = 0; this.camera.isOn; tick = Math.max(tick + 1, Math.floor(elapsed()))) {
      await pause((tick - elapsed()) * TICK_MILLISECONDS);
      const sent = performance.now();
      // One model's state and cells mean nothing to another.
      if (url !== this.dataset.frames) [url, state, this.#trail, this.#listed] = [this.dataset.frames, {}, [], null];
      try {
        const body = JSON.stringify({ frame: this.#grab(), tick, state });
        const answer = await api(url, { method: "POST", body });
        state = answer.state;
        if (url === this.dataset.frames) this.#show(answer);
        this.#notePace(sent);
      } catch (error) {
        this.#showNothing("No answer", error.message);
        await pause(1000);
      }
    }
    this.#watching = false;
  }

  /** The current picture, as a JPEG in base64. */
  #grab() {
    const { video } = this.camera;
    const scale = Math.min(1, MAX_SIDE / Math.max(video.videoWidth, video.videoHeight));
    const { snapshot } = this;
    [snapshot.width, snapshot.height] = [video.videoWidth * scale, video.videoHeight * scale];
    snapshot.getContext("2d", { willReadFrequently: true }).drawImage(video, 0, 0, snapshot.width, snapshot.height);
    return snapshot.toDataURL("image/jpeg", 0.9).split(",")[1];
  }

  #show({ status, doubted, labels, tracks, measures, expression, cell, episodes }) {
    if (episodes) this.#list(episodes);
    if (status === "no_face" && !doubted) return this.#showNothing("No face");
    this.#trail = labels ? [...this.#trail, cell].slice(-TRAIL_LENGTH) : [];
    this.#doubt(doubted);
    if (doubted) {
      const { subject } = this.dataset;
      const detail = labels ? `If it is ${subject}, the label is ${labels.femap}.` : `Nobody in view looks like ${subject}.`;
      return this.#display("Someone else?", detail, { ...tracks, ...measures }, labels);
    }
    if (!labels) {
      if (status === "obscured") return this.#display("Obscured", "The face is turned too far, or covered.", measures);
      return this.#display("Measuring", expression ? `The action units match ${expression}.` : BLANK, measures);
    }
    this.#display(status === "ok" ? labels.femap : `${labels.femap}? (${status})`, BLANK, { ...tracks, ...measures }, labels);
  }

  #showNothing(heading, reason = BLANK) {
    this.#trail = [];
    this.#doubt(false);
    this.#display(heading, reason, {});
  }

  /** Written only when it changes, since a screen reader announces each writing. */
  #doubt(isDoubted) {
    if (isDoubted === this.#isDoubted) return;
    this.#isDoubted = isDoubted;
    this.camera.prompt.textContent = isDoubted ? `This does not seem to be ${this.dataset.subject}` : "";
  }

  /** Lists the episodes, the newest first. */
  #list(episodes) {
    const [panel, listed] = [this.querySelector(".live-episodes"), JSON.stringify(episodes)];
    if (!panel || listed === this.#listed) return;
    this.#listed = listed;
    const tags = [...panel.querySelector("template").content.children];
    const rows = episodes.map(({ label, start_s: start, end_s: end, peak_intensity: intensity, status, faint }) => {
      const [row, name] = [element("tr"), element("td")];
      name.append(tags.find((tag) => tag.textContent.trim() === label)?.cloneNode(true) ?? label);
      const notes = [faint && "faint", status !== "ok" && status].filter(Boolean).join(", ");
      if (notes) name.append(" ", element("span", `(${notes})`, { className: "quiet small" }));
      row.append(name, element("td", `${clock(Math.round(start * RATE))}–${clock(Math.round(end * RATE))}`), element("td", fixed(intensity, 2), { className: "figure-cell" }));
      return row;
    });
    panel.querySelector("tbody").replaceChildren(...rows.reverse());
  }

  #display(heading, detail, values, labels = null) {
    this.querySelector(".reading h2").textContent = heading;
    this.querySelector(".detail").textContent = detail;
    for (const meter of this.querySelectorAll("meter")) fill(meter, values[meter.dataset.name]);
    const others = this.querySelector(".others");
    if (others) others.textContent = labels ? `SVM: ${labels.svm} · Swarms: ${labels.gpso}` : BLANK;
    const femap = this.querySelector("fe-map");
    if (femap) femap.trail = this.#trail;
  }

  #notePace(sent) {
    const timings = (this.#timings = [...this.#timings, [sent, performance.now()]].slice(-2 * RATE));
    if (timings.length < 2) return;
    const rate = (1000 * (timings.length - 1)) / (sent - timings[0][0]);
    const delay = timings.reduce((sum, [from, to]) => sum + to - from, 0) / timings.length;
    this.querySelector(".pace").textContent = `${rate.toFixed(0)} frames a second, answered in ${delay.toFixed(0)} ms`;
  }

  async #toggleRecording() {
    const status = this.querySelector(".saving");
    if (!this.#stopRecording && !this.#unsaved) {
      this.#stopRecording = this.camera.record(`live ${new Date().toLocaleString("sv").replaceAll(":", ".")}`);
      this.recordButton.textContent = "Stop and save";
      status.textContent = "Recording, without sound…";
      return;
    }
    this.recordButton.disabled = true;
    status.textContent = "Saving…";
    this.#unsaved ??= await this.#stopRecording();
    this.#stopRecording = null;
    try {
      if (!this.#unsaved.size) {
        this.#unsaved = null;
        throw new Error("That was too short to save.");
      }
      const { name, page } = await upload(this.dataset.uploads, this.#unsaved, { purpose: "analysis" });
      this.#unsaved = null;
      status.replaceChildren("Saved as ", element("a", name, { href: page }));
    } catch (error) {
      status.replaceChildren(`${error.message} `);
      if (this.#unsaved) status.append(element("button", "Discard it", { className: "btn btn-plain btn-sm", onclick: () => this.#discard() }));
    }
    this.#offerNext();
  }

  #discard() {
    this.#unsaved = null;
    this.querySelector(".saving").textContent = "Nothing was stored.";
    this.#offerNext();
  }

  #offerNext() {
    this.recordButton.textContent = this.#unsaved ? "Save again" : "Record";
    this.recordButton.disabled = !this.#unsaved && !this.camera.isOn;
  }
}

customElements.define("live-view", LiveView);
