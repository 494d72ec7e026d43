// The queue's forms, its editor and its keys.

import { freeKeys, holdKeys, isInView, keysAreHeld } from "./gestures.js";
import { all, askForPage, one, remember, showNotice } from "./page.js";
import { redraw } from "./redraw.js";

function select(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

// The card to select after an action: the same, or a neighbour. Never one of another section, where a
// key pressed once too often would reject a post that was just approved.
function successor(form) {
  const card = form.closest(".post");
  if (form.id === "more" || one("[data-undo]", form)) {
    const candidates = all("#candidates .post").map((each) => each.id);
    return () => all("#candidates .post").find((each) => !candidates.includes(each.id));
  }
  if (!card) return () => null;
  const section = card.closest("section").id;
  const near = [card, card.nextElementSibling, card.previousElementSibling].filter((each) => each?.id);
  return () => near.map((each) => one(`#${section} #${each.id}`)).find(Boolean);
}

export async function send(form, submitter) {
  const card = form.closest(".post");
  const fields = new FormData(form, submitter);
  const page = await askForPage(submitter?.getAttribute("formaction") ?? form.action, fields);
  const isRefused = Boolean(one(".notice[role=alert]", page));
  const isEdit = form.matches(".editor");
  const next = successor(form);
  if (isEdit) card.classList.remove("editing", "changed");
  if (form.id === "write" && one("#own").value === fields.get("text").replaceAll("\r\n", "\n")) setOwn("");
  redraw(page, isEdit && !isRefused ? card.id : null);
  showNotice(page);
  if (isEdit && isRefused) return rescue(card, fields.get("text"));
  // A slow answer must not take the keys from a field, or the next letter typed would be a command.
  if (!isEdit && document.activeElement.matches("textarea")) return;
  const selected = next();
  select(selected);
  if (isRefused || selected?.id !== card?.id) holdKeys();
}

// What was typed for a post that has changed goes back in its editor, or else under "Write your own".
function rescue({ id, dataset }, text) {
  const card = one(`#${id}:has(.editor)`);
  if (card) {
    card.classList.add("changed");
    one("textarea", card).value = text;
    return openEditor(card);
  }
  one("#write").elements.bot.value = dataset.bot;
  setOwn([one("#own").value, text].filter(Boolean).join("\n\n"));
  one("#own").focus();
  one(".notice p").append(" What you typed is under “Write your own”.");
}

function setOwn(text) {
  one("#own").value = text;
  remember(one("#write"));
  measure(one("#own"));
}

// One request at a time for each field, so that a late one cannot hold a post whose editor has closed.
const measuring = new WeakMap();

function measure(field) {
  const card = field.closest(".card");
  const request = async () => {
    const sent = new FormData(field.form);
    if (!card.matches(".editing, #write")) return;
    const page = await askForPage(field.dataset.measure, sent).catch(() => null); // Saving will say what is wrong.
    if (page) one(".meters", card).replaceWith(one(".meters", page));
  };
  measuring.set(field.form, (measuring.get(field.form) ?? Promise.resolve()).then(request));
}

export const measured = (form) => measuring.get(form);

function openEditor(card) {
  const field = one("textarea", card);
  card.classList.add("editing");
  field.focus();
  field.setSelectionRange(field.value.length, field.value.length);
  measure(field);
}

async function closeEditor(card) {
  const form = one(".editor", card);
  card.classList.remove("editing", "changed");
  form.reset();
  select(card);
  await measured(form);
  await askForPage(form.dataset.cancel, {}).catch(() => null); // Its wait runs out by itself.
}

function press(card, key) {
  const button = one(`[data-key="${CSS.escape(key)}"]`, card);
  if (!button?.checkVisibility() || (keysAreHeld() && key !== "e")) return;
  if (isInView(card)) return button.click();
  one("p.words", card).scrollIntoView({ block: "center" });
  holdKeys();
}

document.addEventListener("click", ({ target }) => {
  const card = target.closest(".post");
  if (target.closest("[data-edit]")) openEditor(card);
  if (target.closest("[data-cancel-edit]")) closeEditor(card);
  if (target.closest("[data-read]")) {
    card.classList.remove("changed");
    select(card);
  }
});

document.addEventListener("input", ({ target }) => {
  const field = target.form && one("[data-measure]", target.form);
  if (field) measure(field);
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const card = target.closest(".post");
  const editing = card?.classList.contains("editing");
  if (key === "Enter" && event.repeat && !target.matches("textarea")) {
    // A key that is held down must not work through the whole queue.
  } else if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
    (one("#sample-form") ?? (editing ? one(".editor", card) : target.closest("#write")))?.requestSubmit();
  } else if (key === "Escape" && editing && !event.isComposing) {
    closeEditor(card);
  } else if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, select, textarea")) {
    return;
  } else if (key === "j" || key === "k") {
    const cards = all(".post");
    select(card ? cards[cards.indexOf(card) + (key === "j" ? 1 : -1)] : cards[0]);
    freeKeys();
  } else if (event.repeat || !"aermu".includes(key)) {
    return;
  } else if (key === "m") {
    one("#more button")?.click();
  } else if (key === "u") {
    (one("#notices [data-undo]") ?? one("[data-undo]"))?.click();
  } else if (card) {
    press(card, key);
  }
  event.preventDefault();
});

if (one("#own")) measure(one("#own"));
(one("#candidates .post") ?? one("#scroller"))?.focus({ preventScroll: true });
