// The tracked points, drawn over the video. They are fetched a minute at a time.

import { api } from "../api.js";
import { notify } from "../page.js";
import { RATE } from "./clock.js";

export class TrackedPoints {
  #minutes = new Map();

  constructor(url) {
    this.url = url;
  }

  async at(tick) {
    const minute = Math.floor(tick / (60 * RATE));
    if (!this.#minutes.has(minute)) {
      this.#minutes.set(minute, api(`${this.url}?minute=${minute}`).catch((error) => notify(error.message)));
    }
    return (await this.#minutes.get(minute))?.[tick] ?? [];
  }
}

/** `points` are shares of the picture. The canvas takes the video's shape, so both fit alike. */
export function drawPoints(canvas, video, points) {
  [canvas.width, canvas.height] = [1200, (1200 * video.videoHeight) / video.videoWidth || 1];
  const context = canvas.getContext("2d");
  const radius = Math.min(canvas.width, canvas.height) / 150;
  context.fillStyle = "white";
  context.strokeStyle = "#1b1e28";
  context.lineWidth = radius / 2.5;
  for (const [x, y] of points) {
    context.beginPath();
    context.arc(x * canvas.width, y * canvas.height, radius, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  }
}
