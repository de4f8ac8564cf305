// Draws the lanes of a recording on a canvas, and turns pointers into ticks.

import { RATE, clock } from "./clock.js";

const MIN_GUTTER = 68;
const VALUE_WIDTH = 38;
const AXIS_HEIGHT = 18;
const GAP = 3;
const LINE = 1.5;
const AT_REST = 0.02;
const ACCENT = "#33398f";
const INK = "#1b1e28";
const QUIET = "#5c6170";
const STRIPE_PIXELS = 6;
const MIN_TICKS = 5 * RATE;
const AXIS_STEPS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600].map((seconds) => seconds * RATE);

/** A pattern of thin diagonal lines. */
function stripes(context, colour) {
  const tile = new OffscreenCanvas(STRIPE_PIXELS, STRIPE_PIXELS).getContext("2d");
  tile.fillStyle = colour;
  for (let y = 0; y < STRIPE_PIXELS; y++) {
    for (const x of [y, y + 1]) tile.fillRect(STRIPE_PIXELS - 1 - (x % STRIPE_PIXELS), y, 1, 1);
  }
  return context.createPattern(tile.canvas, "repeat");
}

/**
 * A lane is { name, height } and one of:
 *   colourAt(tick)  a colour, or nothing; with `whole`, a single tick fills its column,
 *                   and where `isStripedAt(tick)`, the colour is only drawn in stripes
 *   series          [{ valueAt(tick), colour }], drawn from 0 within `span`, with `textAt(tick)` beside it
 *   spans           [{ start, end, name, colour }]
 */
export class Timeline {
  #lanes = [];
  #backdrop = null; // the lanes, which change far less often than the playhead
  #gutter = MIN_GUTTER; // holds the lanes' names
  tick = 0;
  selection = null;

  constructor(canvas, ticks) {
    this.canvas = canvas;
    this.ticks = ticks;
    this.view = { start: 0, length: ticks };
    new ResizeObserver(() => this.#repaint()).observe(canvas);
  }

  set lanes(lanes) {
    this.#lanes = lanes;
    this.canvas.style.height = `${lanes.reduce((sum, lane) => sum + lane.height + GAP, AXIS_HEIGHT)}px`;
    this.#repaint();
  }

  /** Always a tick in view, or a drag past the edge would move the view at every twitch. */
  tickAt(x) {
    const { start, length } = this.view;
    return start + Math.max(0, Math.min(Math.floor(((x - this.#gutter) / this.#width) * length), length - 1));
  }

  moveTo(tick) {
    this.tick = tick;
    const { start, length } = this.view;
    if (tick < start || tick >= start + length) this.#show(tick - length * 0.1, length);
    else this.draw();
  }

  zoom(factor) {
    const length = Math.min(this.ticks, Math.max(MIN_TICKS, Math.ceil(this.view.length * factor)));
    this.#show(this.tick - length / 2, length);
  }

  draw() {
    if (!this.#backdrop) return;
    const context = this.canvas.getContext("2d");
    const height = this.canvas.clientHeight - AXIS_HEIGHT;
    context.reset();
    context.drawImage(this.#backdrop, 0, 0);
    context.scale(devicePixelRatio, devicePixelRatio);
    if (this.selection) {
      const [left, right] = this.selection.map((tick) => Math.max(this.#gutter, this.#x(tick)));
      context.fillStyle = `${ACCENT}30`;
      context.strokeStyle = ACCENT;
      context.fillRect(left, 0, right - left, height);
      context.strokeRect(left, 0.5, right - left, height - 1);
    }
    if (this.canvas.clientWidth > 600) this.#writeValues(context);
    const x = this.#x(this.tick + 0.5);
    context.fillStyle = "white";
    context.fillRect(x - 2, 0, 4, height);
    context.fillStyle = INK;
    context.fillRect(x - 1, 0, 2, height);
  }

  #writeValues(context) {
    Object.assign(context, { font: `12px ${this.#fontFamily}`, textBaseline: "middle", textAlign: "right", fillStyle: INK });
    let top = 0;
    for (const lane of this.#lanes) {
      context.fillText(lane.textAt?.(this.tick) ?? "", this.#gutter - 5, top + lane.height / 2);
      top += lane.height + GAP;
    }
  }

  get #fontFamily() {
    return getComputedStyle(this.canvas).fontFamily;
  }

  get #width() {
    return this.canvas.clientWidth - this.#gutter;
  }

  #x(tick) {
    return this.#gutter + ((tick - this.view.start) / this.view.length) * this.#width;
  }

  #show(start, length) {
    this.view = { start: Math.max(0, Math.min(Math.round(start), this.ticks - length)), length };
    this.#repaint();
  }

  #repaint() {
    const { canvas } = this;
    if (!canvas.clientWidth) return;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    this.#backdrop = new OffscreenCanvas(canvas.width, canvas.height);
    const context = this.#backdrop.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${this.#fontFamily}`;
    context.textBaseline = "middle";
    const room = (lane) => (lane.textAt && canvas.clientWidth > 600 ? VALUE_WIDTH : 0) + 6;
    const needed = this.#lanes.map((lane) => context.measureText(lane.name).width + room(lane));
    this.#gutter = Math.ceil(Math.min(Math.max(MIN_GUTTER, ...needed), canvas.clientWidth / 3));
    canvas.dataset.gutter = this.#gutter;
    let top = 0;
    for (const lane of this.#lanes) {
      context.fillStyle = QUIET;
      context.fillText(lane.name, 0, top + lane.height / 2, this.#gutter - room(lane));
      context.fillStyle = "#f3f1ec";
      context.fillRect(this.#gutter, top, this.#width, lane.height);
      if (lane.spans) this.#paintSpans(context, lane, top);
      else if (lane.series) this.#paintSeries(context, lane, top);
      else this.#paintColours(context, lane, top);
      top += lane.height + GAP;
    }
    this.#paintAxis(context, top);
    this.draw();
  }

  /** Each column of pixels, with the values of the ticks that it covers. */
  *#columns(valueAt) {
    for (let x = this.#gutter; x < this.canvas.clientWidth; x++) {
      const first = this.tickAt(x);
      const length = Math.max(1, this.tickAt(x + 1) - first);
      yield [x, Array.from({ length }, (_, n) => valueAt(first + n))];
    }
  }

  /** A column that covers many ticks is shared among their colours, so none is lost. */
  #paintColours(context, lane, top) {
    const fills = new Map();
    const keyAt = (tick) => {
      const colour = lane.colourAt(tick);
      if (!colour || !lane.isStripedAt?.(tick)) return colour;
      const key = `striped ${colour}`;
      if (!fills.has(key)) fills.set(key, stripes(context, colour));
      return key;
    };
    for (const [x, keys] of this.#columns(keyAt)) {
      let y = top;
      for (const [key, alike] of Map.groupBy(keys.filter(Boolean).sort(), (value) => value)) {
        const height = lane.whole ? lane.height : (lane.height * alike.length) / keys.length;
        context.fillStyle = fills.get(key) ?? key;
        context.fillRect(x, y, 1, height);
        y += height;
      }
    }
  }

  /** A column that covers many ticks spans their lowest and highest value, so no peak is lost. */
  #paintSeries(context, { series, span: [low, high], height }, top) {
    const y = (value) => top + (height - LINE) * (1 - Math.max(0, Math.min((value - low) / (high - low), 1)));
    for (const { valueAt, colour } of series) {
      const [area, line] = [new Path2D(), new Path2D()];
      let before = []; // the last column's last value, which the line joins
      for (const [x, column] of this.#columns(valueAt)) {
        const values = column.filter((value) => value !== undefined);
        const cover = (path, reach, extra) => {
          const [upper, lower] = [y(Math.max(...values, ...reach)), y(Math.min(...values, ...reach))];
          path.rect(x, upper, 1, lower - upper + extra);
        };
        // Labels at rest would all share one line, in the colour of the last.
        if (values.length && (!colour || Math.max(...values, ...before) > AT_REST)) {
          cover(area, [0], LINE);
          cover(line, before, LINE);
        }
        before = values.slice(-1);
      }
      context.fillStyle = colour ? `${colour}99` : "#c9cbe6";
      context.fill(area);
      // Darkened, since yellow alone would not show on the lane.
      context.fillStyle = colour ? `color-mix(in srgb, ${colour} 80%, black)` : ACCENT;
      context.fill(line);
    }
  }

  #paintSpans(context, lane, top) {
    for (const { start, end, name, colour } of lane.spans) {
      const left = Math.max(this.#gutter, this.#x(start));
      const width = Math.min(this.#x(end), this.canvas.clientWidth) - left;
      if (width <= 0) continue;
      context.fillStyle = colour;
      context.fillRect(left, top, Math.max(1, width - 1), lane.height);
      if (width < lane.height) continue; // there may be thousands, and measuring text is slow
      const needed = context.measureText(name).width + 6;
      if (needed + 4 > width) continue;
      context.fillStyle = "#ffffffd8";
      context.fillRect(left + 2, top + 2, needed, lane.height - 4);
      context.fillStyle = INK;
      context.fillText(name, left + 5, top + lane.height / 2 + 0.5);
    }
  }

  #paintAxis(context, top) {
    const { start, length } = this.view;
    const step = AXIS_STEPS.find((ticks) => (ticks / length) * this.#width > 56) ?? AXIS_STEPS.at(-1);
    context.fillStyle = QUIET;
    for (let tick = Math.ceil(start / step) * step; tick < start + length; tick += step) {
      context.fillRect(this.#x(tick), top, 1, 6);
      context.fillText(clock(tick).slice(0, -2), this.#x(tick) + 4, top + 9);
    }
  }
}
