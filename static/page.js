// Keeps a server-rendered page current without leaving it.
//
//   form[data-in-place]   is sent in the background; its answer is the page again
//   form[data-autosave]   is sent whenever a field changes, and shows the stored values if that fails
//   form[data-clear]      is emptied once it has been accepted
//   form[data-confirm]    asks first
//   a[data-in-place]      is followed in the background
//   [data-changing]       the page is fetched again and again while one is on it

import { UNREACHABLE, pause } from "./api.js";
import { element } from "./dom.js";
import { morph } from "./morph.js";
import { isRepeat, noteLeaving, noteSent } from "./repeats.js";

const notices = document.getElementById("notices");
let queue = Promise.resolve();
let unsent = 0;
let shownPath = location.pathname;

/** Requests run one at a time, so that an old answer never covers a newer one. */
export function inTurn(action) {
  queue = queue.then(action).catch(() => notify(UNREACHABLE, true));
  return queue;
}

/** The notice of an `outage` goes as soon as the server answers again. */
export function notify(message, outage = false) {
  const notice = element("p", message, { className: "notice notice-danger" });
  notice.toggleAttribute("data-outage", outage);
  notices.replaceChildren(notice);
}

export const refresh = () => inTurn(async () => show(await fetch(location.href)));

async function show(response) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) {
    notify(page.getElementById("problem")?.textContent ?? UNREACHABLE, response.status >= 500);
    return false;
  }
  notices.querySelector("[data-outage]")?.remove();
  const messages = [...page.getElementById("notices").children];
  if (messages.length) notices.replaceChildren(...messages);
  if (new URL(response.url).pathname !== location.pathname) history.pushState(null, "", response.url);
  shownPath = location.pathname;
  document.title = page.title;
  morph(document.getElementById("main"), page.getElementById("main"));
  document.dispatchEvent(new Event("page-updated"));
  return true;
}

/** Leaving the page would drop the saves that are still waiting their turn. */
function afterSaving(event, leave) {
  if (!unsent) return;
  event.preventDefault();
  inTurn(leave);
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (event.defaultPrevented) return;
  const url = submitter?.getAttribute("formaction") ?? form.action;
  const body = new FormData(form, submitter);
  if (isRepeat(url, body, submitter)) return event.preventDefault();
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return event.preventDefault();
  if (!("inPlace" in form.dataset)) {
    // A form that only asks, as for a download, may leave the page open and be sent again.
    if (!unsent && form.method === "post") noteLeaving(url, body);
    return afterSaving(event, () => form.requestSubmit());
  }
  event.preventDefault();
  const noteAnswered = noteSent(url, body);
  const wasSaving = form.hasAttribute("aria-busy");
  form.setAttribute("aria-busy", "true");
  notices.replaceChildren();
  unsent += 1;
  inTurn(async () => {
    // What the form showed is read only now, since an earlier save of ours may have changed it.
    for (const field of form.querySelectorAll("[name^=was_]")) if (wasSaving) body.set(field.name, field.value);
    const answer = await fetch(url, { method: "POST", body }).finally(() => (unsent -= 1));
    const refused = !(await show(answer)) || notices.querySelector(".notice-danger");
    if (!refused && "clear" in form.dataset) form.reset();
    return !refused;
  }).then((saved) => {
    noteAnswered();
    form.removeAttribute("aria-busy");
    // With no button to press again, a refused value would look saved.
    if (!saved && "autosave" in form.dataset) form.reset();
  });
});

// Pages that were shown in place have no entry of their own in the browser's cache.
addEventListener("popstate", () => location.pathname !== shownPath && location.reload());

addEventListener("beforeunload", (event) => unsent && event.preventDefault());

document.addEventListener("change", ({ target }) => {
  if (target.form && "autosave" in target.form.dataset) target.form.requestSubmit();
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) return;
  if (!("inPlace" in link.dataset)) return afterSaving(event, () => link.click());
  event.preventDefault();
  history.replaceState(null, "", link.href);
  refresh();
});

notices.addEventListener("click", () => notices.replaceChildren());
document.addEventListener("keydown", ({ key }) => key === "Escape" && notices.replaceChildren());

async function keepFresh() {
  const isChanging = () => document.querySelector("[data-changing]");
  for (let rounds = 0; ; ) {
    // Quick at first, since most jobs are short; slower when it turns out to be a long wait.
    await pause(Math.min(300 + 20 * rounds, 2000));
    if (isChanging() && !document.hidden) {
      rounds += 1;
      await refresh();
      // A job that ended while the server was writing the page leaves its result off that page.
      if (!isChanging()) await refresh();
    } else {
      rounds = 0;
    }
  }
}
keepFresh();
