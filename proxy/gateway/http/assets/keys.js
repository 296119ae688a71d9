// The keys that choose and answer cards.

import { byId } from "./dom.js";
import { hint, say } from "./message.js";
import { pressByKey } from "./steady.js";

const STEPS = { j: 1, k: -1 };
const BUTTONS = {
  y: ".approve", t: ".approve-transaction", f: ".open-standing", n: ".reject", r: ".open-reason",
};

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

export function onCardKey(event) {
  if (event.key in STEPS) choose(STEPS[event.key]);
  else if (event.key in BUTTONS && !event.repeat) press(BUTTONS[event.key], event);
  else return;
  event.preventDefault();
}
