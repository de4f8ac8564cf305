// Labelling by keyboard. A key works the control that names it in aria-keyshortcuts:
// the one in the focused category, or else the one in the toolbar.

import { Component } from "../dom.js";
import { inTurn } from "../page.js";

class LabelKeys extends Component {
  #place = -1; // which category has the focus, to return to when a split or merge replaces it

  connectedCallback() {
    this.on(document, "keydown", (event) => this.#press(event));
    this.on(document, "page-updated", () => this.#refocus());
    this.addEventListener("focusin", ({ target }) => {
      this.#place = this.#cards.indexOf(target.closest(".category"));
    });
  }

  get #cards() {
    return [...this.querySelectorAll(".category")];
  }

  #focus(place) {
    const card = this.#cards[Math.max(0, Math.min(place, this.#cards.length - 1))];
    card?.focus({ preventScroll: true });
    card?.scrollIntoView({ block: "nearest" });
  }

  #refocus() {
    if (this.#place >= 0 && document.activeElement === document.body) this.#focus(this.#place);
  }

  #press(event) {
    const key = event.key.toUpperCase();
    if (key === "ESCAPE" && this.#place >= 0) return this.#focus(this.#place);
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input:not([type=checkbox]), select")) return;
    if (key === "J" || key === "K") return this.#focus(this.#place + (key === "J" ? 1 : -1));

    const selector = `[aria-keyshortcuts="${CSS.escape(key)}"]`;
    const tool = this.querySelector(`.toolbar ${selector}`);
    // A disabled one gets its chance after the labels typed before it have been saved.
    if (tool) return tool.disabled ? inTurn(() => tool.click()) : tool.click();
    if (!this.querySelector(selector)) return;
    event.preventDefault();
    if (this.#place < 0) this.#focus(0);
    const control = this.#cards[this.#place].querySelector(selector);
    if (control?.matches("input")) return control.focus();
    control?.click();
    if (control?.name === "label") this.#focus(this.#place + 1);
  }
}

customElements.define("label-keys", LabelKeys);
