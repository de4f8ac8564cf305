// What the page's own elements share.

export const element = (tag, textContent = "", properties = {}) =>
  Object.assign(document.createElement(tag), { textContent }, properties);

/** An element that listens outside itself only for as long as it is on the page. */
export class Component extends HTMLElement {
  #listening = new AbortController();

  on(target, type, handle, options = {}) {
    target.addEventListener(type, handle, { ...options, signal: this.#listening.signal });
  }

  /** Has the browser ask before the page is left while `isBusy()`. */
  guardLeaving(isBusy) {
    this.on(window, "beforeunload", (event) => isBusy() && event.preventDefault());
  }

  disconnectedCallback() {
    this.#listening.abort();
  }
}

/** With that many decimals, and no minus before a zero. Nothing for a missing value. */
export const fixed = (value, decimals) => value?.toFixed(decimals).replace(/^-(?=[0.]+$)/, "");
