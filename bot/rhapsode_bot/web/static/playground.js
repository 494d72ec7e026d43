// The playground: a bot's settings, and a sample that is shown as it is written.

import { ask, askForPage, keep, kept, one, parse, remember, showNotice } from "./page.js";

const form = one("#sample-form");
const result = one("#result");

function fitModel() {
  const why = form.elements.model.selectedOptions[0]?.dataset.noVerse ?? "";
  one("#verse").disabled = Boolean(why);
  one("#no-verse").textContent = why;
  ask("/warm", { model: form.elements.model.value }).catch(() => null); // Sampling will say what is wrong.
}

function fitBot() {
  for (const [name, value] of Object.entries(form.elements.bot.selectedOptions[0].dataset)) {
    // What the person typed stays, unless this bot has a prompt of its own.
    const isTyped = name === "seed" && !value && ![...form.elements.bot].some(isSeedOf);
    if (!isTyped) form.elements.namedItem(name).value = value;
  }
  remember(form);
}

const isSeedOf = (option) => option.dataset.seed === form.elements.seed.value;

async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

export async function sample() {
  const fields = new FormData(form);
  const response = await ask("/", fields, "application/x-ndjson");
  const before = [...result.childNodes];
  const draft = one("#writing").content.firstElementChild.cloneNode(true);
  one(".prompt", draft).textContent = fields.get("seed");
  result.replaceChildren(draft);
  draft.scrollIntoView({ block: "nearest" });
  try {
    for await (const { text, page, error } of messages(response)) {
      if (error) throw new Error(error);
      if (!page) {
        one("span", draft).textContent = text;
        continue;
      }
      const whole = parse(page);
      result.replaceChildren(...one("#result", whole).childNodes);
      result.firstElementChild.scrollIntoView({ block: "nearest" });
      showNotice(whole);
      return keep("result", result.innerHTML);
    }
    throw new Error("The sample broke off. The terminal that runs rhapsode web has the details.");
  } catch (error) {
    result.replaceChildren(...before);
    throw error;
  }
}

function markQueued(isQueued) {
  const button = one("#queue-it button");
  if (!button) return;
  button.dataset.label ??= button.textContent;
  Object.assign(button, { disabled: isQueued, textContent: isQueued ? "Queued ✓" : button.dataset.label });
  keep("result", result.innerHTML);
}

// "Queue it", or the notice's Undo.
export async function sendFromPlayground(sent) {
  const page = await askForPage(sent.action, new FormData(sent));
  if (!one(".notice[role=alert]", page)) markQueued(sent.id === "queue-it");
  showNotice(page);
}

if (form) {
  if (kept("result")) result.replaceChildren(...parse(kept("result")).body.childNodes);
  fitModel();
  form.addEventListener("change", ({ target }) => {
    if (target.name === "bot") fitBot();
    if (target.name === "bot" || target.name === "model") fitModel();
  });
}
