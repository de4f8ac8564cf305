// <guided-recording>: prompts each take, has it checked at once, and offers a retake.

import { api, pause, post } from "../api.js";
import { Component, element } from "../dom.js";
import { notify } from "../page.js";
import { Camera } from "./camera.js";
import { upload } from "./upload.js";

const NEUTRAL = "neutral";
const REST_SECONDS = 1.5;

/** Each take has an expression, a pattern, a sentence about it, and [prompt, seconds] in turn. */
function planTakes(names, { repetitions, hold, neutral }) {
  const rest = ["Neutral", REST_SECONDS];
  const takes = names.filter((name) => name !== NEUTRAL).map((expression) => ({
    expression,
    pattern: "alternating",
    about: `Show ${expression} when the prompt says so, and relax in between.`,
    prompts: [rest, ...Array.from({ length: repetitions }, (_, n) => [[`Show ${expression} (${n + 1} of ${repetitions})`, hold], rest]).flat()],
  }));
  if (neutral > 0) {
    const about = `Keep a relaxed, neutral face for ${neutral} seconds.`;
    takes.push({ expression: NEUTRAL, pattern: "held", about, prompts: [["Stay neutral", neutral]] });
  }
  return takes;
}

class GuidedRecording extends Component {
  #unsaved = false;

  connectedCallback() {
    const form = this.querySelector("form");
    this.camera = new Camera(this.querySelector(".camera"), (isOn) => (form.querySelector("button").disabled = !isOn));
    this.camera.open();
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#begin(Object.fromEntries(new FormData(form))).catch((error) => notify(error.message));
    });
    this.guardLeaving(() => this.#unsaved);
  }

  disconnectedCallback() {
    super.disconnectedCallback();
    this.camera.close();
  }

  /** The server spells the names first, so that no take is made for one that it would refuse. */
  async #begin(protocol) {
    const { names } = await post(this.dataset.names, { expressions: protocol.expressions });
    const takes = planTakes(names, protocol);
    if (!takes.length) throw new Error("Name at least one expression.");
    if (!this.querySelector("[data-step=plan]").hidden) await this.#run(takes);
  }

  async #run(takes) {
    const entries = takes.map(({ expression }) => element("li", expression));
    this.querySelector(".planned-takes").replaceChildren(...entries);
    this.#goTo("take");
    for (const [index, take] of takes.entries()) {
      entries[index].ariaCurrent = "step";
      this.querySelector(".take-name").textContent = `Take ${index + 1} of ${takes.length}: ${take.expression}`;
      entries[index].classList.toggle("kept", await this.#take(take));
      entries[index].ariaCurrent = null;
    }
    this.camera.close();
    this.#goTo("done");
  }

  /** Whether a take was kept. An earlier one is removed only once its successor has been checked. */
  async #take(take) {
    let kept = null; // as stored, and whether it `isUsable`
    let choice = await this.#ask(take.about, ["record", "skip"]);
    while (choice === "record" || choice === "retake") {
      const file = await this.#record(take);
      const stored = file && (await this.#send(file, take));
      if (!stored) {
        const status = `That take was not stored.${kept ? " The one before it is still there." : ""}`;
        choice = await this.#ask(status, ["retake", kept ? "earlier" : "skip"]);
        continue;
      }
      const earlier = kept?.id === stored.id ? null : kept;
      const checked = await this.#check(stored, take);
      if (!checked) {
        if (earlier) notify(`Both takes of ${take.expression} are kept, since the second was not checked. Remove one on Recordings.`);
        return true;
      }
      [kept, choice] = await this.#choose(earlier, { ...stored, ...checked });
    }
    return Boolean(kept);
  }

  /** Removes one of two takes, and returns the other with what the researcher wants next. */
  async #choose(earlier, latest) {
    const { findings } = latest;
    const remove = (take) => post(take.remove).catch((error) => notify(error.message));
    // `isUsable` is unknown if the check itself failed, and then the researcher decides.
    const isGood = findings.every(({ ok }) => ok);
    if (isGood || !earlier || earlier.isUsable === false) {
      if (earlier) await remove(earlier);
      const [verdict, choices] = isGood ? ["A good take.", ["keep", "retake"]] : ["A retake may be better.", ["retake", "keep"]];
      return [latest, await this.#ask(verdict, choices, findings)];
    }
    if (latest.isUsable === false) {
      await remove(latest);
      return [earlier, await this.#ask("That take has no usable face. The one before it is still there.", ["retake", "earlier"], findings)];
    }
    const status = "This take may be no better. The one before it stays unless you keep this one.";
    const choice = await this.#ask(status, ["retake", "keep", "earlier"], findings);
    this.#tell("Removing the other take…");
    await remove(choice === "keep" ? earlier : latest);
    return [choice === "keep" ? latest : earlier, choice];
  }

  /** The file, or null if the camera was lost. */
  async #record({ expression, prompts }) {
    this.#tell("Recording…");
    await this.#prompt([[3, 1], [2, 1], [1, 1]]);
    if (!this.camera.isOn) return null;
    this.#unsaved = true;
    const stop = this.camera.record(expression);
    await this.#prompt(prompts);
    const file = await stop();
    return this.camera.isOn ? file : null;
  }

  async #prompt(prompts) {
    for (const [text, seconds] of prompts) {
      this.camera.prompt.textContent = text;
      await pause(seconds * 1000);
    }
    this.camera.prompt.textContent = "";
  }

  async #send(file, { expression, pattern }) {
    for (;;) {
      this.#tell("Saving the take…");
      try {
        const stored = await upload(this.dataset.uploads, file, { expression, pattern, take: "yes" });
        this.#unsaved = false;
        return stored;
      } catch (error) {
        if ((await this.#ask(error.message, ["resend", "skip"])) === "skip") {
          this.#unsaved = false;
          return null;
        }
      }
    }
  }

  /** The `findings` and whether the take `isUsable`, or null if the researcher does not wait. */
  async #check(stored, { prompts }) {
    const planned = prompts.reduce((sum, [, seconds]) => sum + Number(seconds), 0);
    let waiting = true;
    this.#ask("Checking the take…", ["onward"]).then(() => (waiting = false));
    while (waiting) {
      try {
        const { findings, usable } = await api(`${stored.check}?seconds=${planned}`);
        if (findings && waiting) return { findings, isUsable: usable };
      } catch (error) {
        if (!error.unreachable) return { findings: [{ topic: "Check", text: error.message, ok: false }] };
      }
      await pause(250);
    }
    return null;
  }

  #tell(status, findings = []) {
    this.querySelector(".take-status").textContent = status;
    this.querySelector(".findings").replaceChildren(
      ...findings.toSorted((a, b) => a.ok - b.ok).map(({ topic, text, ok }) => {
        const row = element("li");
        row.classList.toggle("concern", !ok);
        row.append(element("strong", topic), element("span", text));
        return row;
      }),
    );
    for (const button of this.querySelectorAll("[data-choice]")) button.hidden = true;
  }

  /** Shows the buttons of these choices, the first one foremost, and waits for one. */
  #ask(status, choices, findings) {
    this.#tell(status, findings);
    return new Promise((resolve) => {
      for (const choice of choices) {
        const button = this.querySelector(`[data-choice=${choice}]`);
        button.className = `btn ${choice === choices[0] ? "btn-primary" : "btn-soft"}`;
        button.hidden = false;
        button.onclick = () => resolve(choice);
        if (choice === choices[0]) button.focus();
      }
    });
  }

  #goTo(step) {
    for (const section of this.querySelectorAll("[data-step]")) section.hidden = section.dataset.step !== step;
  }
}

customElements.define("guided-recording", GuidedRecording);
