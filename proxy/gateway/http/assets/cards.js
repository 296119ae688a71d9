// The writes that wait for an answer.

import { post } from "./api.js";
import { byId, duration, fill, fromTemplate, keyedList, setText, whenChanged } from "./dom.js";
import { dangerBlock, impactBlock } from "./impact.js";
import { hint, say } from "./message.js";
import {
  agentOf, describeWrite, parametersBlock, sqlBlock, writtenBlock,
} from "./statement.js";
import { guard, unsettle } from "./steady.js";

const EXPIRES_SOON_SECONDS = 30;

function notify(card) {
  if (document.hasFocus() || window.Notification?.permission !== "granted") return;
  const body = `${agentOf(card)} waits: ${card.kind === "commit" ? "COMMIT" : describeWrite(card)}`;
  try {
    const notice = new Notification(`Run on the ${card.alias} database?`, { body, tag: card.id });
    notice.addEventListener("click", () => window.focus());
  } catch {
    // Browsers on Android grant the permission, and then refuse to show a page's notification.
  }
}

function describe(card, part) {
  const isCommit = card.kind === "commit";
  fill(part(".question"), isCommit ? "Commit" : "Run");
  fill(part(".alias"), card.alias);
  fill(part(".kind"), card.kind);
  fill(part(".agent"), agentOf(card));
  fill(part(".summary"), isCommit ? "to keep the writes below" : `for ${describeWrite(card)}`);
  fill(part(".reads"), card.readTables.length > 0 && `It only reads ${card.readTables.join(", ")}.`);
  fill(part(".statement"), sqlBlock(card.sql), parametersBlock(card.parameters), writtenBlock(card));
  fill(part(".origin"), `${card.id} from ${card.client}`);
  fill(part(".scope"), `Lets ${card.standingFor} run ${describeWrite(card)} without asking, ` +
    "on any rows.");
  part(".approve-transaction").hidden = isCommit || !card.inTransaction;
  part(".open-standing").hidden = !card.standingFor;
  if (!isCommit) return;
  fill(part(".approve"), "Commit");
  fill(part(".reject"), "Roll back");
}

// Makes `button` open and close `form`, and Escape close it.
function connectForm(button, form) {
  function setOpen(isOpen) {
    form.hidden = !isOpen;
    button.ariaExpanded = String(isOpen);
    (isOpen ? form.elements[0] : button).focus();
  }
  button.addEventListener("click", () => setOpen(form.hidden));
  form.addEventListener("keydown", (event) => {
    if (event.key === "Escape") setOpen(false);
  });
}

function buildCard(card) {
  const node = fromTemplate("card");
  const part = (selector) => node.querySelector(selector);
  let isAnswered = false;

  async function answer(path, query) {
    if (isAnswered) return hint("This card's answer is on its way.");
    isAnswered = true;
    isAnswered = await post(path, { id: card.id, ...query });
  }

  // Only the operator's own answer chooses the next card. After any other ending, the next key was
  // still meant for this one.
  function passFocus(neighbour) {
    if (!isAnswered) return byId("message").hidden && say(`The card ${card.id} no longer waits.`);
    if (!neighbour) return;
    unsettle(neighbour);
    neighbour.focus({ preventScroll: true });
  }

  const showImpact = whenChanged((now) => {
    node.classList.toggle("dangerous", Boolean(now.danger));
    fill(part(".danger"), dangerBlock({ ...card, ...now }));
    fill(part(".impact"), impactBlock({ ...card, ...now }));
    unsettle(node);
  });
  const reject = () => answer("reject", { reason: part(".reason").value.trim() });

  node.dataset.id = card.id;
  node.dataset.expires = Date.now() + card.expiresInSeconds * 1000;
  describe(card, part);
  connectForm(part(".open-standing"), part(".standing-form"));
  connectForm(part(".open-reason"), part(".reason-form"));
  guard(part(".approve"), () => answer("approve"));
  guard(part(".approve-transaction"), () => answer("approve", { transaction: 1 }));
  guard(part(".approve-standing"), () => answer("approve", { for: part(".duration").value }));
  guard(part(".reject"), reject);
  guard(part(".reject-with-reason"), reject);
  notify(card);
  return { node, passFocus, update: ({ danger, impact }) => showImpact({ danger, impact }) };
}

function showExpiry() {
  for (const node of byId("cards").children) {
    const seconds = (node.dataset.expires - Date.now()) / 1000;
    const label = node.querySelector(".expiry");
    setText(label, `expires in ${duration(seconds)}`);
    label.classList.toggle("soon", seconds < EXPIRES_SOON_SECONDS);
  }
}

const showList = keyedList(byId("cards"), (card) => card.id, buildCard);

// New cards go last and never take the focus, so a key cannot hit one that was not chosen.
export function showCards(cards) {
  showList(cards);
  showExpiry();
  byId("calm").hidden = cards.length > 0;
  setText(byId("waiting-count"), cards.length ? String(cards.length) : "");
  document.title = cards.length ? `(${cards.length}) Levee` : "Levee";
}

byId("notify").hidden = window.Notification?.permission !== "default";
byId("notify").addEventListener("click", async () => {
  byId("notify").hidden = await Notification.requestPermission() !== "default";
});
setInterval(showExpiry, 1000);
