// The drop zone, and its list of files that wait, travel or were refused.

import { post } from "../api.js";
import { Component, element } from "../dom.js";
import { droppedFiles } from "../imports/dropped.js";
import { notify, refresh } from "../page.js";
import { upload } from "./upload.js";

class FileUploader extends Component {
  #waiting = new Map(); // row → file
  #sending = Promise.resolve();
  #underWay = 0;

  connectedCallback() {
    this.form = this.querySelector("form");
    this.list = this.querySelector(".files");
    const picker = this.querySelector("input[type=file]");
    picker.addEventListener("change", () => {
      this.#add([...picker.files]);
      picker.value = "";
    });
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#sendAll();
    });

    // The whole window takes drops, so that a near miss does not open the video instead.
    this.on(window, "dragover", (event) => {
      event.preventDefault();
      this.classList.add("dragging");
    });
    this.on(window, "dragleave", () => this.classList.remove("dragging"));
    this.on(window, "drop", (event) => {
      event.preventDefault();
      this.classList.remove("dragging");
      droppedFiles(event.dataTransfer).then(
        (files) => (files.size ? this.#add([...files.values()]) : notify("That holds no files.")),
        (error) => notify(error.message),
      );
    });
    this.guardLeaving(() => this.#underWay);
  }

  async #add(files) {
    const { purpose } = this.dataset;
    try {
      const names = files.map((file) => ["name", file.name]);
      const guesses = purpose ? [] : await post(this.dataset.guesses, names);
      files.forEach((file, index) => this.#waiting.set(this.#addRow(file, guesses[index]), file));
    } catch (error) {
      return notify(error.message);
    }
    this.#updateForm();
    if (purpose) this.#sendAll();
    else this.form.lastElementChild.focus();
  }

  #addRow(file, guess) {
    const row = this.querySelector("template").content.firstElementChild.cloneNode(true);
    row.querySelector(".name").textContent = file.name;
    row.querySelector(".details").hidden = !guess;
    row.querySelector("input").value = guess?.expression ?? "";
    row.querySelector("select").value = guess?.pattern;
    row.querySelector("button").addEventListener("click", () => {
      this.#waiting.delete(row);
      row.remove();
      this.#updateForm();
    });
    this.list.append(row);
    return row;
  }

  #updateForm() {
    const count = this.#waiting.size;
    const button = this.form.lastElementChild;
    button.textContent = `Upload ${count} ${count === 1 ? "file" : "files"}`;
    button.hidden = !count;
    this.form.hidden = !this.list.children.length;
  }

  #sendAll() {
    for (const [row, file] of this.#waiting) this.#enqueue(row, file);
    this.#waiting.clear();
    this.#updateForm();
  }

  #enqueue(row, file, mayBeShared = false) {
    this.#underWay += 1;
    showProgress(row, true);
    this.#sending = this.#sending.then(() => this.#send(row, file, mayBeShared));
  }

  async #send(row, file, mayBeShared) {
    const outcome = row.querySelector(".outcome");
    const fields = {
      purpose: this.dataset.purpose ?? "calibration",
      expression: row.querySelector("input").value,
      pattern: row.querySelector("select").value,
      ask_if_shared: mayBeShared ? "" : "yes",
    };
    let dismiss = "Dismiss";
    try {
      const onProgress = (share) => (row.querySelector("progress").value = share);
      const stored = await upload(this.dataset.uploads, file, fields, onProgress);
      if (stored.new) row.remove();
      if (stored.question) {
        const yes = element("button", "Yes, add it", { type: "button", className: "btn btn-soft btn-sm" });
        yes.addEventListener("click", () => this.#enqueue(row, file, true));
        outcome.replaceChildren(`${stored.question} `, yes);
        dismiss = "Leave out";
      } else if (stored.restored) {
        outcome.textContent = `The stored original of “${stored.name}” was missing or damaged, and has been restored.`;
      } else {
        outcome.textContent = `It is here already as “${stored.name}”, and is stored only once.`;
      }
      refresh();
    } catch (error) {
      row.classList.add("failed");
      outcome.textContent = error.message;
      if (error.unreachable) this.#waiting.set(row, file);
    }
    showProgress(row, false);
    row.querySelector(".details").hidden = !this.#waiting.has(row) || "purpose" in this.dataset;
    row.querySelector("button").textContent = dismiss;
    this.#underWay -= 1;
    this.#updateForm();
  }
}

function showProgress(row, sending) {
  row.querySelector("progress").hidden = !sending;
  row.querySelector("button").hidden = sending;
  row.querySelector("input").disabled = row.querySelector("select").disabled = sending;
  if (sending) {
    row.classList.remove("failed");
    row.querySelector(".outcome").textContent = "";
  }
}

customElements.define("file-uploader", FileUploader);
