// A question that arrives while the page is open may lie above the screen.

class ModelQuestion extends HTMLElement {
  connectedCallback() {
    if (document.readyState === "complete") this.scrollIntoView({ block: "nearest" });
  }
}

customElements.define("model-question", ModelQuestion);
