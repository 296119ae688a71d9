// The approval page. What an agent wrote only ever becomes a text node.

import { guard } from "./steady.js";

const RETRY_MS = 2000;
const EXPIRES_SOON_MS = 30000;

const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");
// By id: the card's element, when it expires, and whether an answer is on its way.
const cards = new Map();
let watching = new AbortController();

// Text, with the spelled-out invisible characters marked.
function element(tag, text = "", className = "") {
  const made = document.createElement(tag);
  made.className = className;
  String(text).split(/(<U\+[0-9A-F]{4,6}>|<0x[0-9A-F]{2}>)/).forEach((part, index) => {
    if (index % 2) made.appendChild(document.createElement("mark")).textContent = part;
    else made.append(part);
  });
  return made;
}

function appendRow(section, cells) {
  const row = section.appendChild(document.createElement("tr"));
  for (const cell of cells) row.append(cell);
}

function fillTable(body, rows, whenEmpty) {
  body.replaceChildren();
  for (const cells of rows) appendRow(body, cells);
  if (!rows.length) appendRow(body, [Object.assign(element("td", whenEmpty, "none"), { colSpan: 5 })]);
}

function showHealth(text, good) {
  if (byId("health").textContent !== text) byId("health").textContent = text;
  byId("health").classList.toggle("good", good);
}

function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

function request(path, options) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  return fetch(`api/${path}`, { headers, ...options });
}

async function answer(id, action) {
  const card = cards.get(id);
  if (card.answering) return;
  card.answering = true;
  try {
    const response = await request(`${action}?id=${id}`, { method: "POST" });
    showProblem(response.ok ? "" : await response.text());
  } catch {
    showProblem("The gateway did not answer. Look under the recent decisions before you try again.");
  }
  card.answering = false;
}

function fillParameters(section, executions) {
  const width = executions[0]?.length ?? 0;
  const many = executions.length > 1;
  section.hidden = !width && !many;
  section.querySelector("h3").textContent =
    many ? `Runs ${executions.length} times, with these values` : "With these values";
  appendRow(section.querySelector("thead"),
    Array.from({ length: width }, (_, index) => element("th", `$${index + 1}`)));
  const body = section.querySelector("tbody");
  for (const values of executions) {
    appendRow(body, values.map((value) => value === null
      ? element("td", "NULL", "code none")
      : element("td", `'${value.replaceAll("'", "''")}'`, "code")));
  }
}

function buildCard(card) {
  const article = byId("card").content.firstElementChild.cloneNode(true);
  const part = (selector) => article.querySelector(selector);
  const tables = card.tables.length ? ` on ${card.tables.join(", ")}` : "";

  article.dataset.id = card.id;
  article.classList.toggle("unbounded", card.withoutWhere);
  part(".alias").textContent = card.alias;
  part(".kind").textContent = card.kind;
  part(".summary").append(element("span", card.verbs.join(", ") + tables));
  part(".warning").hidden = !card.withoutWhere;
  part(".sql").replaceWith(element("pre", card.sql, "sql"));
  fillParameters(part(".parameters"), card.parameters);
  part(".written").hidden = !card.alreadyWritten.length;
  for (const line of card.alreadyWritten) part(".written ol").append(element("li", line, "code"));
  part(".origin").textContent = `${card.id} from ${card.client}`;
  for (const action of ["approve", "reject"]) {
    guard(part(`.${action}`), () => answer(card.id, action),
      () => showProblem("That card had just moved, so nothing was sent. Look at it again."));
  }
  return article;
}

function notify(card) {
  if (document.hasFocus() || window.Notification?.permission !== "granted") return;
  const notice = new Notification(`Run on the ${card.alias} database?`,
    { body: `${card.verbs.join(", ")} is waiting for approval`, tag: "levee" });
  notice.addEventListener("click", () => window.focus());
}

// New cards go last and never take the focus, so a key cannot hit one that was not chosen.
function showCards(waiting) {
  const ids = new Set(waiting.map((card) => card.id));
  for (const [id, card] of cards) {
    if (!ids.has(id)) {
      card.article.remove();
      cards.delete(id);
    }
  }
  for (const card of waiting.filter(({ id }) => !cards.has(id))) {
    const article = byId("cards").appendChild(buildCard(card));
    cards.set(card.id, { article, expires: Date.now() + card.expiresInSeconds * 1000 });
    notify(card);
  }
  byId("calm").hidden = cards.size > 0;
  document.title = cards.size ? `(${cards.size}) Levee` : "Levee";
  showExpiry();
}

function showExpiry() {
  for (const { article, expires } of cards.values()) {
    const left = Math.max(0, expires - Date.now());
    const seconds = Math.round(left / 1000);
    const label = article.querySelector(".expiry");
    label.textContent =
      `expires in ${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    label.classList.toggle("soon", left < EXPIRES_SOON_MS);
  }
}

function showDecisions(decisions) {
  fillTable(byId("decisions"), decisions.map((past) => [
    element("td", new Date(past.time * 1000).toLocaleTimeString(), "none"),
    element("td", past.decision, past.decision),
    element("td", past.alias),
    Object.assign(element("td", past.sql, "code"), { title: past.sql }),
    element("td", past.decidedBy, "none"),
  ]), "None since the gateway started.");
}

function describeWrites(alias, unattended) {
  if (alias.writesNeedApproval) return unattended ? "refused: unattended" : "need approval";
  return alias.verbs.some((verb) => verb !== "SELECT") ? "run without approval" : "never";
}

function showStatus(status) {
  const { policy } = status;
  if (!status.ready) showHealth(`Refusing requests: ${status.notReadyBecause}`, false);
  else if (policy.state === "grace") showHealth("The policy's source is gone", false);
  else if (policy.rejectedUpdate) showHealth("The last policy update was rejected", false);
  else showHealth("Live", true);
  byId("policy").textContent =
    policy.sha256 ? `Policy ${policy.sha256.slice(0, 12)} · Levee ${status.version}` : "No policy";
  byId("calm-reason").textContent = status.unattended
    ? "The gateway runs unattended, so writes that need approval are refused at once."
    : "A write that needs your approval appears here by itself.";
  fillTable(byId("aliases"), status.aliases.map((alias) => [
    element("td", alias.alias, "name"),
    element("td", alias.verbs.join(", ") || "nothing"),
    element("td", describeWrites(alias, status.unattended)),
    element("td", `${alias.connections} of ${alias.maxConnections}`),
  ]), "The policy has no rules.");
}

function showLocked(locked) {
  byId("unlock").hidden = !locked;
  main.hidden = locked;
  if (!locked) return;
  showCards([]);
  showHealth("Locked", false);
  document.title = "Locked · Levee";
}

// Each request is held until something changes. A timer would not do: hidden tabs throttle those.
async function watch() {
  watching.abort();
  watching = new AbortController();
  const { signal } = watching;
  for (let revision = 0; !signal.aborted;) {
    try {
      const response = await request(`overview?after=${revision}`, { signal });
      if (response.status === 401) return showLocked(true);
      const overview = await response.json();
      showLocked(false);
      showStatus(overview.status);
      if (overview.cards) {
        showCards(overview.cards);
        showDecisions(overview.decisions);
      }
      revision = overview.status.revision;
    } catch {
      if (signal.aborted) return;
      revision = 0;
      showCards([]);
      showHealth("The gateway does not answer; trying again", false);
      document.title = "Offline · Levee";
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

// Takes a link or a bare token.
function unlock(text) {
  sessionStorage.setItem("token", encodeURIComponent(text.trim().split("token=").pop()));
  watch();
}

function start() {
  const link = location.href;
  history.replaceState(null, "", location.pathname);
  if (link.includes("token=")) unlock(link);
  else if (sessionStorage.getItem("token")) watch();
  else showLocked(true);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || main.hidden) return;
  const articles = [...byId("cards").children];
  const chosen = document.activeElement.closest(".card");
  const at = articles.indexOf(chosen);
  if (event.key === "j") articles[Math.min(at + 1, articles.length - 1)]?.focus();
  else if (event.key === "k") articles[Math.max(at - 1, 0)]?.focus();
  else if (event.key === "y") chosen?.querySelector(".approve").click();
  else if (event.key === "n") chosen?.querySelector(".reject").click();
}

byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  unlock(byId("token").value);
  byId("token").value = "";
});
byId("notify").hidden = window.Notification?.permission !== "default";
byId("notify").addEventListener("click", async () => {
  byId("notify").hidden = await Notification.requestPermission() !== "default";
});
document.addEventListener("keydown", onKey);
window.addEventListener("hashchange", start);
setInterval(showExpiry, 1000);
start();
