// Shows the face at the time that is being chosen, by the slider or in a take's field.

import { clock } from "../analyses/clock.js";

const STEPS = { ArrowUp: 1, ArrowDown: -1 };

/** The tick of `75.5` or `1:15.5`. The server reads other forms too, and says what is wrong. */
const tickOf = (text) =>
  Math.round(10 * text.replace(",", ".").split(":").reduce((sum, part) => 60 * sum + parseFloat(part), 0));

class TakeEditor extends HTMLElement {
  connectedCallback() {
    for (const type of ["input", "focusin"]) this.addEventListener(type, ({ target }) => this.#follow(target));
    this.addEventListener("keydown", (event) => this.#step(event));
    this.addEventListener("click", ({ target }) => {
      const field = target.form?.elements[target.dataset.sets];
      if (field) field.value = clock(this.#slider.valueAsNumber + this.#overhang(field));
    });
  }

  get #slider() {
    return this.querySelector("[type=range]");
  }

  /** An end lies just past its take's last face. */
  #overhang(field) {
    return field.name === "end" ? 1 : 0;
  }

  #follow(field) {
    if (!field.matches("input")) return;
    const tick = field === this.#slider ? field.valueAsNumber : tickOf(field.value) - this.#overhang(field);
    if (Number.isNaN(tick)) return;
    this.#slider.value = tick;
    const shown = this.#slider.valueAsNumber;
    const [face, caption] = this.querySelector(".viewer").children;
    face.src = this.dataset.face.replace(/0\.jpg$/, `${shown}.jpg`);
    face.alt = `The face at ${clock(shown)}`;
    caption.textContent = this.#slider.ariaValueText = clock(shown);
  }

  #step(event) {
    const field = event.target;
    if (!(event.key in STEPS && field.matches(".take-times input"))) return;
    event.preventDefault();
    const tick = field.value ? tickOf(field.value) + STEPS[event.key] : this.#slider.valueAsNumber;
    if (tick >= 0) field.value = clock(tick);
    this.#follow(field);
  }
}

customElements.define("take-editor", TakeEditor);
