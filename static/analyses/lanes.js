// What a recording's timeline shows: its analysis, measures and spans as lanes, and a tick in words.

import { fixed } from "../dom.js";

const MAX_SPAN_LANES = 6;
const MARKER_COLOUR = "#c9cbee";
const LEAST_SPAN = 0.3;
const HEADROOM = 1.2; // a label's intensity is not clipped at the apex
const MISSING = {
  obscured: "Obscured: turned too far, or covered",
  doubted: "Doubted: this may be someone else",
  damaged: "The file is damaged here",
};

const capitalised = (word) => word[0].toUpperCase() + word.slice(1);

const flagLane = (name, isSet, colour = "#3a3d4a") => ({ name, height: 12, whole: true, colourAt: (tick) => isSet(tick) && colour });

/** An analysis as the server's `timeline.json` gives it. */
export class Analysis {
  #missing = []; // by tick, the status that keeps it out of summaries

  constructor(answer) {
    Object.assign(this, answer);
    for (const { status, stretches } of this.missing) {
      for (const [start, end] of stretches) for (let tick = start; tick < end; tick++) this.#missing[tick] = status;
    }
    /** The labels' own intensities. */
    this.graded = this.tracks.filter(({ colour }) => colour);
    this.overall = this.tracks.filter(({ colour }) => !colour);
  }

  valueAt({ percent }, tick) {
    return this.cells[tick] >= 0 ? percent[tick] / 100 : undefined;
  }

  /** `methods` is how many of them are shown, and `picked` a cell of the map or null. */
  lanes(methods, picked) {
    const series = (track) => ({ colour: track.colour, valueAt: (tick) => this.valueAt(track, tick) });
    const [intensity, ...others] = this.overall.map((track) => ({
      name: track.name,
      height: 44,
      span: track.span,
      series: [series(track)],
      textAt: (tick) => this.valueAt(track, tick)?.toFixed(2),
    }));
    const byLabel = this.graded.length ? { height: 76, span: [0, HEADROOM], series: this.graded.map(series) } : {};
    return [
      ...this.methods.slice(0, methods).map(({ name, guesses }) => ({
        name,
        height: 22,
        colourAt: (tick) => this.labels[guesses[tick]]?.colour,
        isStripedAt: (tick) => this.unfamiliar[tick] > 0 || Boolean(this.#missing[tick]),
      })),
      { ...intensity, ...byLabel },
      ...others,
      flagLane("Unfamiliar", (tick) => this.#isUnfamiliar(tick)),
      ...this.missing.map(({ status, colour }) => flagLane(capitalised(status), (tick) => this.#missing[tick] === status, colour)),
      ...(picked === null ? [] : [flagLane("This cell", (tick) => this.cells[tick] === picked)]),
    ];
  }

  verdict(tick, methods) {
    const missing = MISSING[this.#missing[tick]];
    if (this.cells[tick] < 0) return missing ?? "No face";
    const guesses = this.methods.slice(0, methods).map(({ name, guesses }) => `${name}: ${this.labels[guesses[tick]].name}`);
    const levels = this.overall.map((track) => `${track.name.toLowerCase()} ${this.valueAt(track, tick).toFixed(2)}`);
    return [missing, ...guesses, ...levels, this.#isUnfamiliar(tick) && "unfamiliar"].filter(Boolean).join(" · ");
  }

  #isUnfamiliar(tick) {
    return this.unfamiliar[tick] > 0 && !this.#missing[tick];
  }
}

/** Each run of one label, under its name. */
function labelSpans(labels, colours) {
  const spans = [];
  labels.forEach((name, tick) => {
    if (name && name === labels[tick - 1]) spans.at(-1).end++;
    else if (name) spans.push({ start: tick, end: tick + 1, name, colour: colours[name] });
  });
  return spans;
}

/** From zero to a measure's extremes, but no less than part of its usual span, or noise would look large. */
function fittedSpan(values, low, high) {
  const known = values.filter((value) => value !== null);
  return [known.reduce((a, b) => Math.min(a, b), LEAST_SPAN * low), known.reduce((a, b) => Math.max(a, b), LEAST_SPAN * high)];
}

/** From the data of the measure's tick box, and its `track.json`. */
export function measureLane({ title, low, high, decimals }, { values = [], colours } = {}) {
  if (colours) return { name: title, height: 22, spans: labelSpans(values, colours) };
  return {
    name: title,
    height: 26,
    span: fittedSpan(values, low, high),
    series: [{ valueAt: (tick) => values[tick] ?? undefined }],
    textAt: (tick) => fixed(values[tick], decimals),
  };
}

/** Spans that overlap get lanes of their own, so that none hides another. */
export function spanLanes({ title, spans, colours }) {
  const rows = [];
  for (const [start, end, name] of spans) {
    const span = { start, end, name, colour: Object.hasOwn(colours, name) ? colours[name] : MARKER_COLOUR };
    const free = rows.find((row) => row.at(-1).end <= start) ?? rows[MAX_SPAN_LANES - 1];
    if (free) free.push(span);
    else rows.push([span]);
  }
  return rows.map((row, n) => ({ name: n ? "" : title, height: 20, spans: row }));
}
