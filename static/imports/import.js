// <folder-import>: previews a folder's manifest, then uploads its rows one after another.

import { api, post } from "../api.js";
import { Component, element } from "../dom.js";
import { notify } from "../page.js";
import { upload } from "../recordings/upload.js";
import { draftManifests } from "./drafts.js";
import { droppedFiles } from "./dropped.js";

const TABLE = /(^|\/)[^/.~][^/]*\.(csv|tsv|txt|xlsx)$/i;
const HIDDEN = /\/\./;
const MANIFEST = /manifest[^/]*$/i;
const MAX_TABLE = 7_000_000;
const MAX_GUESSES = 8; // tables that are tried as the manifest; a folder may hold hundreds of logs
const [SAMPLES, SAMPLE_BYTES] = [16, 4096]; // as in imports/plan.py

const isText = (path) => /\.txt$/i.test(path);

/** The CRC-32 of a few pieces of a file, which tells it from others of its size. */
async function sampleOf(file) {
  const starts = Array.from({ length: SAMPLES }, (_, number) => Math.floor((number * file.size) / SAMPLES));
  const pieces = new Blob(starts.map((start) => file.slice(start, start + SAMPLE_BYTES)));
  let crc = -1;
  for (const byte of new Uint8Array(await pieces.arrayBuffer())) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (0xedb88320 & -(crc & 1));
  }
  return ~crc >>> 0;
}

class FolderImport extends Component {
  #files = new Map(); // by path
  #drafts = new Map(); // by title
  #rows = [];
  #busy = false;
  #previews = 0; // so that a slow answer cannot cover a later one
  #tally;

  connectedCallback() {
    this.picker = this.querySelector("input");
    this.manifests = this.querySelector("select");
    this.button = this.querySelector("button");
    this.status = this.querySelector("[role=status]");
    this.picker.addEventListener("change", () => {
      this.#open([...this.picker.files].map((file) => [file.webkitRelativePath, file]));
      this.picker.value = "";
    });
    this.manifests.addEventListener("change", () => this.#preview());
    this.querySelector(".preview").addEventListener("change", ({ target }) => this.#preview(target.name));
    this.button.addEventListener("click", () => this.#import(this.#rows));

    // The whole window takes drops, so that a near miss does not leave the page.
    this.on(window, "dragover", (event) => {
      event.preventDefault();
      this.classList.toggle("dragging", !this.#busy);
    });
    this.on(window, "dragleave", () => this.classList.remove("dragging"));
    this.on(window, "drop", (event) => {
      event.preventDefault();
      this.classList.remove("dragging");
      this.#drop(event.dataTransfer).catch((error) => notify(error.message));
    });
    this.guardLeaving(() => this.#busy);
  }

  async #drop(transfer) {
    const files = [...(await droppedFiles(transfer))];
    if (this.#busy) return notify("Wait until this import has ended.");
    // Several things that are dropped together count as the content of one folder.
    const tops = new Set(files.map(([path]) => path.slice(0, path.indexOf("/") + 1)));
    this.#open(tops.size === 1 && !tops.has("") ? files : files.map(([path, file]) => [`dropped/${path}`, file]));
  }

  /** `files` are pairs of a path, which starts with the chosen folder, and a file. */
  #open(files) {
    const paths = files.map(([path]) => path).filter((path) => !HIDDEN.test(path));
    const [tables, drafts] = [paths.filter((path) => TABLE.test(path)).sort(), draftManifests(paths)];
    if (!tables.length && !drafts.size) return notify("That folder has no videos, no stills and no manifest.");
    [this.#files, this.#drafts] = [new Map(files), drafts];
    const depth = (path) => path.split("/").length;
    tables.sort((a, b) => depth(a) - depth(b) || MANIFEST.test(b) - MANIFEST.test(a) || isText(a) - isText(b));
    this.manifests.replaceChildren(...[...tables, ...drafts.keys()].map((name) => new Option(name)));
    this.querySelector("section").hidden = false;
    this.#previewLikeliest(tables.filter((path, index) => index < MAX_GUESSES || MANIFEST.test(path)));
  }

  /** Previews the first table that is a manifest or is named as one, or else the first draft. */
  async #previewLikeliest(tables) {
    let passedOver = "";
    for (const path of [...tables, ...[...this.#drafts.keys()].slice(0, 1)]) {
      this.manifests.value = path;
      const turn = this.#previews + 1;
      const error = await this.#preview();
      if (turn !== this.#previews || error?.unreachable || MANIFEST.test(path)) return;
      if (!error) {
        // It may be a manifest with a mistyped header.
        if (this.#drafts.has(path)) this.status.textContent = passedOver;
        return;
      }
      if (!isText(path)) passedOver ||= `${path} is not used as a manifest. ${error.message}`;
    }
  }

  /** `changed` names a tick box of the preview; without one, it starts afresh. Returns the error that it shows, if any. */
  async #preview(changed) {
    const [path, turn] = [this.manifests.value, ++this.#previews];
    this.#tally = { added: 0, restored: 0, here: 0, asked: 0 };
    const manifest = this.#drafts.get(path) ?? this.#files.get(path);
    const preview = this.querySelector(".preview");
    const ticked = changed ? [...preview.querySelectorAll("input:checked")] : [];
    preview.replaceChildren();
    this.querySelector(".failures").replaceChildren();
    this.button.hidden = this.querySelector(".onward").hidden = true;
    this.status.textContent = "Reading the manifest…";
    try {
      if (manifest.size > MAX_TABLE) throw new Error("This table is too large for the browser. Use femap import.");
      const sizes = Object.fromEntries([...this.#files].map(([name, file]) => [name, file.size]));
      const body = new FormData();
      body.set("manifest", manifest);
      body.set("manifest_path", path);
      body.set("sizes", new Blob([JSON.stringify(sizes)]));
      for (const box of ticked) body.set(box.name, "yes");
      let answer = await api(this.dataset.preview, { method: "POST", body });
      if (answer.to_sample.length) {
        const samples = {};
        for (const name of answer.to_sample) samples[name] = await sampleOf(this.#files.get(name));
        body.set("samples", new Blob([JSON.stringify(samples)]));
        answer = await api(this.dataset.preview, { method: "POST", body });
      }
      if (turn !== this.#previews) return;
      const { html, rows } = answer;
      preview.innerHTML = html; // rendered, and so escaped, by our own template
      if (changed) preview.querySelector(`[name=${changed}]`)?.focus();
      this.#offer(rows, "Import");
      this.status.textContent = "";
    } catch (error) {
      if (turn !== this.#previews) return;
      const way = this.#drafts.size && !this.#drafts.has(path) ? " If this is no manifest, choose “None” above." : "";
      this.status.textContent = error.message + way;
      return error;
    }
  }

  #offer(rows, verb) {
    this.#rows = rows;
    this.button.textContent = `${verb} ${rows.length} ${rows.length === 1 ? "file" : "files"}`;
    this.button.hidden = !rows.length;
  }

  async #import(rows) {
    const [bar, failures] = [this.querySelector("progress"), this.querySelector(".failures")];
    const failed = this.#rows.filter((row) => !rows.includes(row));
    this.querySelector(".preview").replaceChildren();
    this.#setBusy(true);
    for (const [index, row] of rows.entries()) {
      this.status.textContent = `Uploading ${index + 1} of ${rows.length}. Keep this page open.`;
      row.notice?.remove();
      const tell = (...what) => {
        row.notice = element("li", `Row ${row.row}, ${row.path}: `, { className: "text-break mb-1" });
        row.notice.append(...what);
        failures.append(row.notice);
      };
      try {
        const stored = await this.#store(row, (share) => (bar.value = (index + share) / rows.length));
        if (stored.question) tell(`${stored.question} `, this.#yesButton(row));
        this.#tally[stored.question ? "asked" : stored.new ? "added" : stored.restored ? "restored" : "here"] += 1;
      } catch (error) {
        failed.push(row);
        tell(error.message);
      }
    }
    this.#setBusy(false);
    const { added, restored, here, asked } = this.#tally;
    const rare = (restored ? `${restored} restored; ` : "") + (asked ? `${asked} left out unless you say yes; ` : "");
    this.status.textContent = `Added ${added}; ${here} already here; ${rare}${failed.length} failed.`;
    this.querySelector(".onward").hidden = false;
    this.#offer(failed, "Retry");
  }

  /** A row that is not stored takes back the subject that was added for it. */
  async #store(row, onProgress) {
    const { uploads, done, undo } = await post(this.dataset.subject, row.subject);
    const fields = { ...row.fields, ask_if_shared: row.mayBeShared ? "" : "yes" };
    let stored;
    try {
      stored = await upload(uploads, this.#files.get(row.path), fields, onProgress);
    } finally {
      if (stored?.id) await post(done, row.subject);
      else if (undo) await post(undo);
    }
    return stored;
  }

  #yesButton(row) {
    const button = element("button", "Yes, add it", { type: "button", className: "btn btn-soft btn-sm", disabled: true });
    button.addEventListener("click", () => {
      row.mayBeShared = true;
      this.#tally.asked -= 1;
      this.#import([row]);
    });
    return button;
  }

  #setBusy(busy) {
    this.#busy = this.picker.disabled = this.manifests.disabled = this.button.hidden = busy;
    this.querySelector("progress").hidden = !busy;
    for (const button of this.querySelectorAll(".failures button")) button.disabled = busy;
  }
}

customElements.define("folder-import", FolderImport);
