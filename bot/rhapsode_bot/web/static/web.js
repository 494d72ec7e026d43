// Sends forms without leaving the page, and keeps it fresh. All markup comes from the server.

import { askForPage, complain, one } from "./page.js";
import { noteAction, noteMoves } from "./gestures.js";
import { sample, sendFromPlayground } from "./playground.js";
import { measured, send } from "./queue.js";
import { redraw } from "./redraw.js";

const REFRESH = 3000; // Milliseconds.

let actions = 0; // Goes up as each begins and ends, so that a refresh from before one is thrown away.
let silence = ""; // Why the last refresh failed.

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  // Sampling and asking for more are slow and publish nothing, so an Undo does not wait for them.
  if (form.matches("[aria-busy]") || one("form[aria-busy]:not(#more, #sample-form)")) return;
  form.setAttribute("aria-busy", "true");
  actions++;
  try {
    if (form.matches(".editor")) await measured(form);
    if (form.id === "sample-form") await sample();
    else await (one("#sample-form") ? sendFromPlayground(form) : send(form, submitter));
  } catch (error) {
    complain(error.message);
  } finally {
    form.removeAttribute("aria-busy");
    actions++;
    noteAction();
  }
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-close]")) target.closest(".notice").hidden = true; // Its undo key still works.
});

async function refresh() {
  if (document.hidden || !one("#health") || one("form[aria-busy]")) return;
  const before = actions;
  try {
    const page = await askForPage(one("#live") ? location.href : "/health");
    if (actions === before) noteMoves(() => redraw(page));
    if (silence && one(".notice p")?.textContent === silence) one("#notices").replaceChildren();
    silence = "";
  } catch (error) {
    if (silence !== error.message) complain((silence = error.message));
  }
}

setInterval(refresh, REFRESH);
document.addEventListener("visibilitychange", refresh);
