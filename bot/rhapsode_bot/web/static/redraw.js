// Brings the page up to date, touching only what differs, so that focus, selection and typing stay.

import { all, one } from "./page.js";

const CONTAINERS = "#live, section, .heading, [data-version]";
const LEFT_ALONE = ".editing, [data-remember], details";

// Each child by its id, or else by its kind and its place among those of that kind.
function keyed(parent) {
  const children = new Map();
  for (const child of parent.children) {
    let key = child.id || `${child.tagName} ${child.className}`;
    while (children.has(key)) key += "+";
    children.set(key, child);
  }
  return children;
}

// Returns the element that stands in the page afterwards.
function patch(old, fresh) {
  if (old.matches(LEFT_ALONE) || old.isEqualNode(fresh)) return old;
  if (!old.matches(CONTAINERS) || old.dataset.version !== fresh.dataset.version) {
    old.replaceWith(fresh);
    return fresh;
  }
  const olds = keyed(old);
  const freshes = keyed(fresh);
  for (const [key, child] of olds) {
    if (!freshes.has(key) && !child.matches(".editing, :has(.editing)")) child.remove();
  }
  let last = null;
  for (const [key, child] of freshes) {
    const placed = olds.has(key) ? patch(olds.get(key), child) : child;
    const isInOrder = placed.parentNode === old && (!last || last.compareDocumentPosition(placed) & Node.DOCUMENT_POSITION_FOLLOWING);
    if (!isInOrder) last ? last.after(placed) : old.prepend(placed);
    last = placed;
  }
  return old;
}

const wordsOf = (card) => all("p.words, .warning", card).map((each) => each.textContent).join("\n");

// A card that is being edited stays as it was seen, so that saving it is refused if it has changed.
// Any other whose words have changed loses its buttons until it is read, unless it is `own`: just saved here.
export function redraw(page, own) {
  const before = new Map(all(".post").map((card) => [card.id, [wordsOf(card), card.matches(".changed")]]));
  for (const card of all(".editing")) page.getElementById(card.id)?.remove();
  for (const part of ["#health", "#live"]) {
    if (one(part) && one(part, page)) patch(one(part), one(part, page));
  }
  for (const card of all(".post")) {
    const [words, isUnread] = before.get(card.id) ?? [wordsOf(card), false];
    if (card.id !== own && (isUnread || words !== wordsOf(card))) card.classList.add("changed");
  }
}
