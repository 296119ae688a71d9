// The one message to the operator. It is fixed to the window, so it is in sight and moves nothing.

import { byId, fill } from "./dom.js";

const HINT_MS = 6000;

let hiding;

// Shows `text` until the next action. The empty text hides the message.
export function say(text) {
  clearTimeout(hiding);
  byId("message").hidden = !text;
  fill(byId("message-text"), text);
}

export function hint(text) {
  say(text);
  hiding = setTimeout(() => say(""), HINT_MS);
}

byId("dismiss").addEventListener("click", () => say(""));
