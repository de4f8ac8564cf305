// <fe-map>: a FEMap that pans across its wrapping edges.
// It sends "ready", "point" (the cell under the pointer or keys), "pick" (a click) and "pan".

import { api } from "../api.js";
import { notify } from "../page.js";
import { CellFaces } from "./faces.js";
import { nameWidth, paintName, paintTile, paintTrail } from "./painting.js";

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const DRAG_PIXELS = 4;

class FeMap extends HTMLElement {
  #look = { view: "labels", spotlight: null };
  #tile = null;
  #drag = null;
  #trail = [];
  #names = []; // each with its label, and its centre in cells of the torus
  #namesAsked = null;
  pointed = null;

  async connectedCallback() {
    this.canvas = this.querySelector("canvas");
    try {
      this.map = await api(this.dataset.map);
      this.faces = await CellFaces.load(this.dataset.faces, this.map);
    } catch {
      return notify("The map could not be fetched. Reload the page.");
    }
    [this.top, this.left] = this.map.origin;
    new ResizeObserver(() => this.#resize()).observe(this.canvas);
    this.canvas.addEventListener("pointerdown", (event) => this.#grab(event));
    this.canvas.addEventListener("pointermove", (event) => this.#move(event));
    this.canvas.addEventListener("pointerup", (event) => this.#release(event));
    this.canvas.addEventListener("pointercancel", () => (this.#drag = null));
    this.canvas.addEventListener("keydown", (event) => this.#press(event));
    await this.#resize();
    this.toggleAttribute("data-ready", true);
    this.#tell("ready");
  }

  /** Changes `view` or `spotlight`. */
  restyle(changes) {
    Object.assign(this.#look, changes);
    this.#tile = null;
    if (changes.view) this.#settle();
    this.draw();
  }

  point(cell) {
    if (cell === this.pointed) return;
    this.pointed = cell;
    this.draw();
    this.#tell("point", cell);
  }

  /** Shows where the face has just been: cells, oldest first. */
  set trail(cells) {
    this.#trail = cells;
    this.draw();
  }

  draw() {
    const side = this.canvas.width;
    if (!this.faces || !side) return;
    const context = this.canvas.getContext("2d");
    const unit = side / this.map.size;
    this.#tile ??= paintTile(this.map, this.faces, this.#look.view, this.#look.spotlight, side);
    const [x, y] = [-Math.round(this.left * unit), -Math.round(this.top * unit)];
    for (const across of [0, side]) for (const down of [0, side]) context.drawImage(this.#tile, x + across, y + down);

    for (const { label, row, col } of this.#names) {
      if ((this.#look.spotlight ?? label) !== label) continue;
      const centre = [this.#wrap(col - this.left) * unit, this.#wrap(row - this.top) * unit];
      paintName(context, this.map.labels[label], ...centre, this.#nameHeight * unit);
    }
    paintTrail(context, this.#trail.map((cell) => this.#centre(cell)), unit);
    if (this.pointed !== null) this.#ring(context, this.pointed, unit);
  }

  /** In cells. */
  get #nameHeight() {
    return Math.max(1.15, (19 * this.map.size) / this.canvas.clientWidth);
  }

  /** Panning cuts regions into other pieces, and resizing changes how much a name covers. */
  async #placeNames() {
    if (!this.canvas.clientWidth) return;
    const [top, left, height] = [Math.round(this.top), Math.round(this.left), this.#nameHeight];
    const unit = this.canvas.width / this.map.size;
    const context = this.canvas.getContext("2d");
    const widths = this.map.labels.map(({ name }) => ["width", nameWidth(context, name, height * unit) / unit]);
    const url = `${this.dataset.names}?${new URLSearchParams([...Object.entries({ top, left, height }), ...widths])}`;
    if (url === this.#namesAsked) return;
    this.#namesAsked = url;
    const names = await api(url).catch((error) => notify(error.message));
    if (!names || url !== this.#namesAsked) return;
    this.#names = names.map(({ label, y, x }) => ({ label, row: top + y, col: left + x }));
    this.draw();
  }

  #ring(context, cell, unit) {
    const [x, y] = this.#centre(cell);
    for (const [colour, width] of [["white", 0.3], ["#1b1e28", 0.13]]) {
      context.strokeStyle = colour;
      context.lineWidth = unit * width;
      context.beginPath();
      context.roundRect(x - unit * 0.56, y - unit * 0.56, unit * 1.12, unit * 1.12, unit * 0.28);
      context.stroke();
    }
  }

  #wrap(value) {
    return ((value % this.map.size) + this.map.size) % this.map.size;
  }

  #centre(cell) {
    const unit = this.canvas.width / this.map.size;
    const [row, col] = [Math.floor(cell / this.map.size), cell % this.map.size];
    return [this.#wrap(col + 0.5 - this.left) * unit, this.#wrap(row + 0.5 - this.top) * unit];
  }

  #cellAt({ offsetX, offsetY }) {
    const unit = this.canvas.clientWidth / this.map.size;
    const row = Math.floor(this.#wrap(this.top + offsetY / unit));
    return row * this.map.size + Math.floor(this.#wrap(this.left + offsetX / unit));
  }

  #resize() {
    // A whole number of pixels for each cell keeps the grid even.
    const unit = Math.ceil((this.canvas.clientWidth * Math.max(devicePixelRatio, 2)) / this.map.size);
    this.canvas.width = this.canvas.height = unit * this.map.size;
    this.restyle({});
    return this.#placeNames();
  }

  #panTo(top, left) {
    [this.top, this.left] = [this.#wrap(top), this.#wrap(left)];
    this.draw();
  }

  /** Comes to rest on whole cells, or on whole faces, which are two cells wide. */
  #settle() {
    const step = this.#look.view === "faces" ? 2 : 1;
    this.#panTo(...[this.top, this.left].map((place) => Math.round(place / step) * step));
    this.#placeNames();
  }

  #grab(event) {
    this.#drag = { x: event.clientX, y: event.clientY, top: this.top, left: this.left, moved: false };
    this.canvas.setPointerCapture(event.pointerId);
  }

  #move(event) {
    const drag = this.#drag;
    if (!drag) return this.point(this.#cellAt(event));
    const [right, down] = [event.clientX - drag.x, event.clientY - drag.y];
    drag.moved ||= Math.hypot(right, down) > DRAG_PIXELS;
    const unit = this.canvas.clientWidth / this.map.size;
    if (drag.moved) this.#panTo(drag.top - down / unit, drag.left - right / unit);
  }

  #release(event) {
    if (this.#drag?.moved) {
      this.#settle();
      this.#tell("pan");
    } else if (this.#drag) {
      this.point(this.#cellAt(event));
      this.#tell("pick", this.pointed);
    }
    this.#drag = null;
  }

  #press(event) {
    if (event.key === "Enter" && this.pointed !== null) return this.#tell("pick", this.pointed);
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const [down, right] = ARROWS[event.key];
    if (event.shiftKey) {
      this.#panTo(this.top + down, this.left + right);
      this.#placeNames();
      return this.#tell("pan");
    }
    const { size } = this.map;
    const from = this.pointed ?? this.top * size + this.left;
    this.point(this.#wrap(Math.floor(from / size) + down) * size + this.#wrap((from % size) + right));
  }

  #tell(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail, bubbles: true }));
  }
}

customElements.define("fe-map", FeMap);
