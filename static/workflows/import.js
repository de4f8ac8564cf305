// <folder-import>: previews a folder's manifest, then uploads its rows one after another.

import { api, post } from "../api.js";
import { Component, element } from "../dom.js";
import { notify } from "../page.js";
import { upload } from "../recordings/upload.js";

const TABLE = /(^|\/)[^/.~][^/]*\.(csv|tsv|txt|xlsx)$/i;
const LARGEST_TABLE = 7_000_000;

class FolderImport extends Component {
  #files = new Map(); // by path
  #rows = [];
  #busy = false;

  connectedCallback() {
    this.picker = this.querySelector("input");
    this.manifests = this.querySelector("select");
    this.button = this.querySelector("button");
    this.status = this.querySelector("[role=status]");
    this.picker.addEventListener("change", () => this.#open());
    this.manifests.addEventListener("change", () => this.#preview());
    this.button.addEventListener("click", () => this.#import());
    this.guardLeaving(() => this.#busy);
  }

  #open() {
    this.#files = new Map([...this.picker.files].map((file) => [file.webkitRelativePath, file]));
    this.picker.value = "";
    const tables = [...this.#files.keys()].filter((path) => TABLE.test(path));
    if (!tables.length) return notify("That folder has no manifest. Add a CSV or xlsx table to it, and choose it again.");
    const depth = (path) => path.split("/").length;
    tables.sort((a, b) => depth(a) - depth(b) || /manifest/i.test(b) - /manifest/i.test(a));
    this.manifests.replaceChildren(...tables.map((path) => new Option(path)));
    this.querySelector("section").hidden = false;
    this.#preview();
  }

  async #preview() {
    const path = this.manifests.value;
    const preview = this.querySelector(".preview");
    preview.replaceChildren();
    this.querySelector(".failures").replaceChildren();
    this.button.hidden = this.querySelector(".onward").hidden = true;
    this.status.textContent = "Reading the manifest…";
    try {
      if (this.#files.get(path).size > LARGEST_TABLE) throw new Error("This table is too large for the browser. Use femap import.");
      const sizes = Object.fromEntries([...this.#files].map(([name, file]) => [name, file.size]));
      const body = new FormData();
      body.set("manifest", this.#files.get(path));
      body.set("manifest_path", path);
      body.set("sizes", new Blob([JSON.stringify(sizes)]));
      const { html, rows } = await api(this.dataset.preview, { method: "POST", body });
      if (path !== this.manifests.value) return;
      preview.innerHTML = html; // rendered, and so escaped, by our own template
      this.#offer(rows, "Import");
      this.status.textContent = "";
    } catch (error) {
      this.status.textContent = error.message;
    }
  }

  #offer(rows, verb) {
    this.#rows = rows;
    this.button.textContent = `${verb} ${rows.length} ${rows.length === 1 ? "file" : "files"}`;
    this.button.hidden = !rows.length;
  }

  async #import() {
    const [rows, failed] = [this.#rows, []];
    const [bar, failures] = [this.querySelector("progress"), this.querySelector(".failures")];
    let added = 0;
    failures.replaceChildren();
    this.#setBusy(true);
    for (const [index, row] of rows.entries()) {
      this.status.textContent = `Uploading ${index + 1} of ${rows.length}. Keep this page open.`;
      try {
        const { uploads } = await post(this.dataset.subject, row.subject);
        const onProgress = (share) => (bar.value = (index + share) / rows.length);
        added += (await upload(uploads, this.#files.get(row.path), row.fields, onProgress)).new;
      } catch (error) {
        failed.push(row);
        failures.append(element("li", `Row ${row.row}, ${row.path}: ${error.message}`));
      }
    }
    this.#setBusy(false);
    this.querySelector(".preview").replaceChildren();
    this.status.textContent = `Added ${added}; ${rows.length - added - failed.length} already here; ${failed.length} failed.`;
    this.querySelector(".onward").hidden = false;
    this.#offer(failed, "Retry");
  }

  #setBusy(busy) {
    this.#busy = this.picker.disabled = this.manifests.disabled = this.button.hidden = busy;
    this.querySelector("progress").hidden = !busy;
  }
}

customElements.define("folder-import", FolderImport);
