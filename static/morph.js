// Makes one element look like another while keeping focus, scroll and loaded images.
// The inside of an element marked data-keep belongs to its script.

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep")) return;
  copyAttributes(old, fresh);

  const wanted = new Set([...fresh.children].map(idOf));
  for (const child of [...old.children]) {
    if (idOf(child) && !wanted.has(idOf(child))) child.remove();
  }
  let cursor = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const match = findMatch(cursor, child);
    if (!match) {
      old.insertBefore(child, cursor);
      continue;
    }
    while (cursor !== match) cursor = removeAndStep(cursor);
    morph(match, child);
    cursor = match.nextSibling;
  }
  while (cursor) cursor = removeAndStep(cursor);
}

// Not `.id`, which on a form may be a field.
const idOf = (node) => node.getAttribute?.("id") ?? null;

function findMatch(cursor, child) {
  const alike = (node) => node.nodeName === child.nodeName && idOf(node) === idOf(child);
  if (!idOf(child)) return cursor && alike(cursor) ? cursor : null;
  while (cursor && !alike(cursor)) cursor = cursor.nextSibling;
  return cursor;
}

function removeAndStep(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function copyAttributes(old, fresh) {
  const valueChanged = old.getAttribute("value") !== fresh.getAttribute("value");
  const choiceChanged = old instanceof HTMLOptionElement && old.defaultSelected !== fresh.defaultSelected;
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (valueChanged && old instanceof HTMLInputElement) old.value = fresh.value;
  if (choiceChanged) old.selected = old.defaultSelected;
}
