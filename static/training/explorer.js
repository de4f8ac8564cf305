// The FEMap page: ties the map to its switches, its legend and the card of the pointed cell.

import { element } from "../dom.js";
import "./map.js";

const MIN_SHARE = 0.005;

class MapExplorer extends HTMLElement {
  #view = "labels";

  connectedCallback() {
    this.femap = this.querySelector("fe-map");
    this.addEventListener("ready", () => this.#start());
    this.addEventListener("point", ({ detail }) => this.#describe(detail));
    this.addEventListener("pan", () => this.#updateDownloads());
    this.addEventListener("change", ({ target }) => this.#switchTo(target.value));
  }

  #start() {
    const { map } = this.femap;
    for (const entry of this.querySelectorAll(".legend li")) {
      const label = map.labels.findIndex(({ name }) => name === entry.dataset.label);
      entry.addEventListener("pointerenter", () => this.femap.restyle({ spotlight: label }));
      entry.addEventListener("pointerleave", () => this.femap.restyle({ spotlight: null }));
    }
    const purity = map.blend.map((shares) => shares.at(-1));
    this.#describe(purity.indexOf(Math.max(...purity)));
  }

  #switchTo(view) {
    this.#view = view;
    this.femap.restyle({ view });
    for (const caption of this.querySelectorAll("[data-view]")) caption.hidden = caption.dataset.view !== view;
    this.#updateDownloads();
  }

  /** A download shows the map as it is on screen. */
  #updateDownloads() {
    const { top, left } = this.femap;
    for (const link of this.querySelectorAll("a[download]")) {
      link.search = new URLSearchParams({ view: this.#view, top, left });
    }
  }

  #describe(cell) {
    const { map, faces } = this.femap;
    const canvas = this.querySelector(".cell canvas");
    [canvas.width, canvas.height] = [faces.width, faces.height];
    faces.draw(canvas.getContext("2d"), cell, 0, 0, faces.width, faces.height);

    const [row, col] = [Math.floor(cell / map.size), cell % map.size];
    this.querySelector(".cell-label").textContent = map.labels[map.label[cell]].name;
    this.querySelector(".cell-place").textContent = `${map.categoryNames[map.category[cell]]} · row ${row}, column ${col}`;
    const blend = map.labels
      .map((label, index) => ({ ...label, share: map.blend[cell][index] }))
      .filter(({ share }) => share >= MIN_SHARE)
      .sort((a, b) => b.share - a.share);
    this.querySelector(".blend").replaceChildren(...blend.slice(0, 4).map(blendRow));
  }
}

function blendRow({ name, colour, share }) {
  const row = element("li");
  const percent = `${Math.round(share * 100)}%`;
  row.style.setProperty("--colour", colour);
  row.style.setProperty("--share", percent);
  row.append(element("span", name), element("span", percent));
  return row;
}

customElements.define("map-explorer", MapExplorer);
