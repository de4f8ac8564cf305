// <marker-import>: previews the chosen tables whenever its form changes.

import { api } from "../api.js";
import { element } from "../dom.js";
import { morph } from "../morph.js";

class MarkerImport extends HTMLElement {
  #previews = 0; // so that a slow answer cannot cover a later one

  connectedCallback() {
    this.addEventListener("change", ({ target }) => this.#preview(target));
    this.#preview(this.querySelector("[type=file]")); // files may have been chosen before this script came
  }

  async #preview(changed) {
    const [shown, turn] = [this.querySelector("#marker-preview > div"), ++this.#previews];
    // Columns that were picked for other files go with their preview.
    if (changed.type === "file") shown.replaceChildren();
    const { files } = changed.form.elements.table;
    if (!files.length) return;
    const fresh = element("div");
    try {
      if ([...files].reduce((sum, file) => sum + file.size, 0) > Number(this.dataset.maxBytes)) {
        throw new Error("That is too much for the browser at once. Choose fewer files, or use femap markers.");
      }
      const { html } = await api(this.dataset.preview, { method: "POST", body: new FormData(changed.form) });
      fresh.innerHTML = html; // rendered, and so escaped, by our own template
    } catch (error) {
      fresh.append(element("p", error.message, { className: "callout callout-danger", role: "alert" }));
    }
    if (turn === this.#previews) morph(shown, fresh);
  }
}

customElements.define("marker-import", MarkerImport);
