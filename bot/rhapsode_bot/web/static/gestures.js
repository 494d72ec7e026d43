// One gesture is one action: nothing that has only just come under the pointer or the keys can be pressed.

import { all, one } from "./page.js";

const SETTLING = 600; // Milliseconds; longer than a double click, and shorter than reading a post.
const NEAR = 48; // Pixels that a finger may stray between two taps.

let lastClick = { x: -Infinity, y: -Infinity, time: -Infinity };
let keysFrom = 0;
const arrivals = new WeakMap(); // When a refresh last put each button where it is.

// The action of the last click has only now changed the page.
export function noteAction() {
  if (lastClick.isPending) Object.assign(lastClick, { time: performance.now(), isPending: false });
}

export function noteMoves(change) {
  const place = (button) => Math.round(button.getBoundingClientRect().top);
  const before = new Map(all("#live button").map((button) => [button, place(button)]));
  change();
  for (const button of all("#live button")) {
    if (before.get(button) !== place(button)) arrivals.set(button, performance.now());
  }
}

export const holdKeys = () => (keysFrom = performance.now() + SETTLING);
export const freeKeys = () => (keysFrom = 0);
export const keysAreHeld = () => performance.now() < keysFrom;

// Whether its words are on the screen: all of them, or as many as fit.
export function isInView(card) {
  const screen = one("#scroller").getBoundingClientRect();
  const words = one("p.words", card).getBoundingClientRect();
  const shown = Math.min(words.bottom, screen.bottom) - Math.max(words.top, screen.top);
  return shown >= Math.min(words.height, 0.8 * screen.height) - 1;
}

function isEcho({ clientX, clientY }) {
  return performance.now() - lastClick.time < SETTLING && Math.hypot(clientX - lastClick.x, clientY - lastClick.y) < NEAR;
}

// Nor does the second half of a double click select the card that has come under it.
document.addEventListener("mousedown", (event) => isEcho(event) && !event.target.matches("textarea") && event.preventDefault());

document.addEventListener(
  "click",
  (event) => {
    const button = event.target.closest("button, summary");
    if (!button || !event.detail || button.closest("#sample-form")) return; // A key's click has no count.
    const time = performance.now();
    if (event.detail > 1 || isEcho(event) || time - (arrivals.get(button) ?? -Infinity) < SETTLING) {
      event.preventDefault();
      event.stopImmediatePropagation();
    } else {
      lastClick = { x: event.clientX, y: event.clientY, time, isPending: button.type === "submit" };
    }
  },
  true,
);
