// Keeps a press from reaching a button that has just appeared or moved, because it was meant for
// whatever stood there before. Places are measured on the screen, so the cause of a move does not
// matter: a card that left or grew, a scroll, or a resized window.

import { hint } from "./message.js";

const SETTLE_MS = 600;
const MEASURE_EVERY_MS = 100;
// How much of the window a card must fill to be in sight, if it is not all there.
const ENOUGH_OF_WINDOW = 0.6;

// For each guarded button: what it does, its place, and since when it has been there.
const guards = new WeakMap();

function isUncovered(button) {
  const { left, top, width, height } = button.getBoundingClientRect();
  return button.contains(document.elementFromPoint(left + width / 2, top + height / 2));
}

function placeOf(button) {
  const { left, top, width, height } = button.getBoundingClientRect();
  return [left, top, width, height, isUncovered(button)].map(Math.round).join();
}

const hasSettled = (button, time) => time - guards.get(button).since >= SETTLE_MS;

function measure() {
  const buttons = [...document.querySelectorAll(".guarded")];
  for (const button of buttons) {
    const state = guards.get(button);
    const place = placeOf(button);
    if (state.place !== place) Object.assign(state, { place, since: performance.now() });
  }
  // A button that is really disabled would lose the focus, and could not say why it does nothing.
  for (const button of buttons) {
    const waits = String(!hasSettled(button, performance.now()));
    if (button.ariaDisabled !== waits) button.ariaDisabled = waits;
  }
}

// Treats the buttons in `part` as if they had just moved.
export function unsettle(part) {
  for (const button of part.querySelectorAll(".guarded")) guards.get(button).place = null;
}

// The event's own time counts, since a busy browser may deliver it much later.
function wasSteady(button, event) {
  measure();
  return hasSettled(button, event.timeStamp);
}

// The card or row that a button acts on.
const subjectOf = (button) => button.closest(".subject");

function isInSight(button) {
  const { top, bottom, height } = subjectOf(button).getBoundingClientRect();
  const shown = Math.min(bottom, innerHeight) - Math.max(top, 0);
  return isUncovered(button) && shown >= Math.min(0.9 * height, ENOUGH_OF_WINDOW * innerHeight);
}

function refuseTooSoon() {
  hint("Too soon: that had just moved or changed, so nothing was sent. Look at it, and try again.");
}

// A key, unlike a pointer, can reach what is not on the screen.
export function pressByKey(button, event) {
  if (!isInSight(button)) {
    hint("That was out of sight, so nothing was sent. Look at it, and try again.");
    subjectOf(button).scrollIntoView({ block: "end" });
  } else if (wasSteady(button, event)) {
    guards.get(button).act();
  } else {
    refuseTooSoon();
  }
}

// Calls `act` when the button is pressed after it has stood still.
export function guard(button, act) {
  let wasSteadyAtFirst = false;
  guards.set(button, { act });
  button.classList.add("guarded");
  button.ariaDisabled = "true";
  button.addEventListener("pointerdown", (event) => {
    wasSteadyAtFirst = wasSteady(button, event);
  });
  button.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  });
  // `detail` counts the clicks in a row, and is 0 for a key.
  button.addEventListener("click", (event) => {
    event.preventDefault();
    if (event.detail === 0) pressByKey(button, event);
    else if (event.detail === 1 && wasSteadyAtFirst && wasSteady(button, event)) act();
    else refuseTooSoon();
  });
}

new MutationObserver(measure).observe(document.body, { childList: true, subtree: true });
document.addEventListener("scroll", measure, { capture: true, passive: true });
document.addEventListener("visibilitychange", () => unsettle(document));
setInterval(measure, MEASURE_EVERY_MS);
