// Keeps a second click, or a second Enter, from doing the same thing again.
//
//   button[data-repeats]   counts every click of a double click

const PLAIN_FORM_MILLISECONDS = 15_000; // no event says that the person has stopped a page from loading

let pressedButton = false; // by the first click of this run of clicks
let unanswered = null; // the last submission, until its answer is shown

// By the second click the page may have changed, so it is dropped whatever it lands on.
addEventListener(
  "click",
  (event) => {
    const isButton = Boolean(event.target.closest?.("button:not([data-repeats])"));
    if (event.detail === 1) pressedButton = isButton;
    if (event.detail < 2 || !(isButton || pressedButton)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  { capture: true },
);

addEventListener("pageshow", () => (unanswered = null));

/** What a submission asks for, without the fields that a refresh of the page changes. */
function meaningOf(url, body) {
  const fields = [...body].filter(([name]) => name !== "csrf_token" && !name.startsWith("was_"));
  return JSON.stringify([url, fields.map(([name, value]) => [name, value instanceof File ? [value.name, value.size] : value])]);
}

/** Whether this is the last submission again, before its answer. Changing a value back is no repeat. */
export function isRepeat(url, body, submitter) {
  // Undo sends the same for each step back.
  return unanswered?.meaning === meaningOf(url, body) && submitter?.getAttribute("aria-keyshortcuts") !== "U";
}

/** Notes a submission, and returns the function to call once it has been answered. */
export function noteSent(url, body) {
  const sent = (unanswered = { meaning: meaningOf(url, body) });
  return () => unanswered === sent && (unanswered = null);
}

/** Notes a submission whose answer is a new page. */
export function noteLeaving(url, body) {
  setTimeout(noteSent(url, body), PLAIN_FORM_MILLISECONDS);
}
