// The mesh's outlines and the gaze, drawn over the video. They are fetched ten seconds at a time.

import { api } from "../api.js";
import { notify } from "../page.js";
import { RATE } from "./clock.js";

const PART_TICKS = 10 * RATE;
const PARTS_KEPT = 6;

export class Overlay {
  #parts = new Map();

  constructor(url) {
    this.url = url;
  }

  async at(tick, ticks) {
    const part = Math.floor(tick / PART_TICKS);
    if ((part + 1) * PART_TICKS < ticks) this.#fetch(part + 1);
    return (await this.#fetch(part))?.[tick];
  }

  #fetch(part) {
    const fetched = this.#parts.get(part) ?? api(`${this.url}&part=${part}`).catch((error) => notify(error.message));
    this.#parts.delete(part);
    this.#parts.set(part, fetched);
    if (this.#parts.size > PARTS_KEPT) this.#parts.delete(this.#parts.keys().next().value);
    return fetched;
  }
}

/** Lines are in shares of the picture. The canvas takes the video's shape, so both fit alike. */
export function drawOverlay(canvas, video, { mesh = [], gaze = [] } = {}) {
  [canvas.width, canvas.height] = [1200, (1200 * video.videoHeight) / video.videoWidth || 1];
  const context = canvas.getContext("2d");
  const unit = Math.min(canvas.width, canvas.height) / 400;
  context.lineJoin = context.lineCap = "round";
  for (const [lines, colour, width] of [[mesh, "#ffffffcc", unit], [gaze, "#56e0ff", 2 * unit]]) {
    context.beginPath();
    for (const line of lines) {
      line.forEach(([x, y], n) => context[n ? "lineTo" : "moveTo"](x * canvas.width, y * canvas.height));
    }
    // A dark edge keeps the lines visible on a pale face.
    for (const [style, extra] of [["#1b1e2866", unit], [colour, 0]]) {
      [context.strokeStyle, context.lineWidth] = [style, width + extra];
      context.stroke();
    }
  }
}
