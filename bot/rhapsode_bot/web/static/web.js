// Sends forms without leaving the page, and gives the queue its keys. All markup comes from the server.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

async function post(address, data) {
  const response = await fetch(address, { method: "POST", body: new URLSearchParams(data) }).catch(() => {
    throw new Error("There is no answer. See that rhapsode web, and any tunnel to it, is still running.");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text.replaceAll("`", ""));
  return parse(text);
}

function complain(words) {
  const notice = Object.assign(document.createElement("p"), { className: "notice", textContent: words });
  notice.setAttribute("role", "alert");
  notice.addEventListener("click", () => notice.remove());
  one("#notices").replaceChildren(notice);
}

function select(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

// The card to select after an action: the same, or a neighbour. Never one of another section, where a
// key pressed once too often would reject a post that was just approved.
function successor(form) {
  const before = all(".post").map((card) => card.id);
  if (form.id === "more") return () => all("#candidates .post").find((card) => !before.includes(card.id));
  const card = form.closest(".post");
  if (!card) return () => null;
  const section = card.closest("section").id;
  const near = [card, card.nextElementSibling, card.previousElementSibling].filter((each) => each?.id);
  return () => near.map((each) => one(`#${section} #${each.id}`)).find(Boolean);
}

// Draws the queue afresh, keeping what is being typed in the forms that were not sent.
function redraw(page, sent) {
  const next = successor(sent);
  for (const kept of all(".editing, #write, #more")) {
    if (kept.id === "more" || !kept.contains(sent)) page.getElementById(kept.id)?.replaceWith(kept);
  }
  one("#main").replaceChildren(...one("#main", page).childNodes);
  select(next());
}

function show(page, form) {
  if (form.dataset.done) {
    Object.assign(one("button", form), { disabled: true, textContent: form.dataset.done });
  } else if (form.id === "sample-form") {
    one("#result").replaceChildren(...one("#result", page).childNodes);
    one("#result > *").scrollIntoView({ block: "nearest" });
  } else {
    redraw(page, form);
  }
  one("#notices").replaceChildren(...one("#notices", page).childNodes);
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (one("form[aria-busy]")) return;
  const { target: form, submitter } = event;
  form.setAttribute("aria-busy", "true");
  try {
    show(await post(submitter?.getAttribute("formaction") ?? form.action, new FormData(form, submitter)), form);
  } catch (error) {
    complain(error.message);
  } finally {
    form.removeAttribute("aria-busy");
  }
});

async function measure(field) {
  const text = field.value;
  const page = await post(field.dataset.measure, { text }).catch(() => null); // Saving will say what is wrong.
  if (page && field.value === text) one(".meters", field.closest(".post")).replaceWith(one(".meters", page));
}

function toggleEditor(card) {
  const field = one("textarea", card);
  field.form.hidden = !card.classList.toggle("editing");
  if (field.form.hidden) {
    field.form.reset();
    measure(field);
    select(card);
  } else {
    field.focus();
    field.setSelectionRange(field.value.length, field.value.length);
  }
}

// Each model starts from its bot's settings, and only some can rhyme.
function fitModel({ selectedOptions: [{ dataset }], form }) {
  one("#verse").disabled = !("rhyme" in dataset);
  for (const [name, value] of Object.entries(dataset)) {
    if (dataset.bot && form.elements[name]) form.elements[name].value = value;
  }
}

document.addEventListener("click", ({ target }) => target.closest("[data-edit]") && toggleEditor(target.closest(".post")));
document.addEventListener("input", ({ target }) => target.dataset.measure && measure(target));
document.addEventListener("change", ({ target }) => target.name === "model" && fitModel(target));

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const card = target.closest(".post");
  const editing = card?.classList.contains("editing");
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
    (one("#sample-form") ?? (editing ? one(".editor", card) : target.closest("#write")))?.requestSubmit();
  } else if (key === "Escape" && editing && !event.isComposing) {
    toggleEditor(card);
  } else if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, select, textarea")) {
    return;
  } else if (key === "j" || key === "k") {
    const cards = all(".post");
    select(card ? cards[cards.indexOf(card) + (key === "j" ? 1 : -1)] : cards[0]);
  } else {
    const buttons = [...(card && !editing ? all("[data-key]", card) : []), ...all("#more [data-key]")];
    const button = buttons.find((each) => each.dataset.key === key);
    if (!button || event.repeat) return; // A key that is held down must not approve the whole queue.
    button.click();
  }
  event.preventDefault();
});

one("#candidates .post")?.focus({ preventScroll: true });
