// The keys that choose and answer cards.

import { byId } from "./dom.js";
import { hint, say } from "./message.js";
import { pressByKey } from "./steady.js";

const STEPS = { j: 1, k: -1 };
const BUTTONS = {
  y: ".approve", t: ".approve-transaction", f: ".open-standing", n: ".reject", r: ".open-reason",
};

// A card can end while a reason is typed into it, and the rest of the sentence must answer no other.
const TYPING_PAUSE_MS = 1500;

let lastTyped = -Infinity;

const chosenCard = () => document.activeElement.closest(".card");

function choose(step) {
  const cards = [...byId("cards").children];
  const wanted = cards.indexOf(chosenCard()) + step;
  const card = cards[Math.max(0, Math.min(wanted, cards.length - 1))];
  say("");
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: card.offsetHeight > innerHeight ? "start" : "nearest" });
}

function press(selector, event) {
  const button = chosenCard()?.querySelector(selector);
  if (!button) hint("No card is chosen. Press j to choose one.");
  else if (button.hidden) hint("This card cannot be answered in that way.");
  else if (button.matches(".guarded")) pressByKey(button, event);
  else button.click();
}

function ignoreTyping(event) {
  lastTyped = event.timeStamp;
  if (byId("message").hidden) hint("Keys answer no card while you type. Pause, and try again.");
}

byId("cards").addEventListener("input", (event) => {
  lastTyped = event.timeStamp;
});

export function onCardKey(event) {
  const isTyping = event.key.length === 1 && event.timeStamp - lastTyped < TYPING_PAUSE_MS;
  if (isTyping) ignoreTyping(event);
  else if (event.key in STEPS) choose(STEPS[event.key]);
  else if (event.key in BUTTONS && !event.repeat) press(BUTTONS[event.key], event);
  else return;
  event.preventDefault();
}
