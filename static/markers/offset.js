// <clock-offset>: sets a recording's offset so that a stimulus begins where the page's video stands.

import { notify } from "../page.js";

const PREVIEW_RATE = 30; // as in preview.py

class ClockOffset extends HTMLElement {
  connectedCallback() {
    this.addEventListener("click", ({ target }) => target.matches(".from-player") && this.#takeFromPlayer());
  }

  #takeFromPlayer() {
    const video = document.querySelector("recording-player video");
    if (!video?.readyState) return notify("The video is not ready yet.");
    if (!video.paused) return notify("Pause the video where that stimulus begins.");
    const field = this.querySelector("[name=offset]");
    const frameBegan = Math.floor(video.currentTime * PREVIEW_RATE) / PREVIEW_RATE;
    field.value = (frameBegan - Number(this.querySelector("select").value)).toFixed(3);
    field.form.requestSubmit();
  }
}

customElements.define("clock-offset", ClockOffset);
