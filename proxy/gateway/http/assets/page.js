// The approval page: its views, and the connection that keeps them up to date.

import { refreshActivity } from "./activity.js";
import { get, hasToken, setToken } from "./api.js";
import { showCards } from "./cards.js";
import { byId, setText } from "./dom.js";
import { showHistory } from "./history.js";
import { onCardKey } from "./keys.js";
import { say } from "./message.js";
import { refreshSessions, showAliases } from "./sessions.js";

const RETRY_MS = 2000;
// How to fetch what a view shows beside the overview.
const REFRESHERS = { approvals: () => {}, sessions: refreshSessions, activity: refreshActivity };
const VIEWS = Object.keys(REFRESHERS);

const main = document.querySelector("main");
let view;
let isRefreshing = false;
let newestWatch = 0;

// Changes can come faster than a view is fetched, and their requests must not pile up.
async function refreshView() {
  if (isRefreshing || document.hidden) return;
  isRefreshing = true;
  try {
    await REFRESHERS[view]();
  } finally {
    isRefreshing = false;
  }
}

function showView(name) {
  view = name;
  for (const part of main.querySelectorAll("[data-views]")) {
    part.hidden = !part.dataset.views.split(" ").includes(name);
  }
  for (const each of VIEWS) byId(`show-${each}`).ariaCurrent = each === name ? "page" : null;
  REFRESHERS[name]();
}

function showHealth(text, isGood) {
  setText(byId("health"), text);
  byId("health").classList.toggle("good", isGood);
}

function troublesOf({ ready, notReadyBecause, policy }) {
  return [
    !ready && `Requests are refused, because ${notReadyBecause}.`,
    policy.state === "grace" &&
      `The policy's source is gone. The policy is dropped in ${policy.dropInSeconds} s.`,
    policy.rejectedUpdate && `The last policy update was rejected: ${policy.rejectedUpdate}`,
  ].filter(Boolean);
}

function showStatus(status) {
  const { sha256 } = status.policy;
  const troubles = troublesOf(status);
  showHealth(troubles.length ? "Needs attention" : "Live", !troubles.length);
  setText(byId("trouble"), troubles.join("\n"));
  setText(byId("policy"),
    sha256 ? `Policy ${sha256.slice(0, 12)} · Levee ${status.version}` : "No policy");
  setText(byId("calm-reason"), status.unattended
    ? "The gateway runs unattended, so writes that need approval are refused at once."
    : "A write that needs your approval appears here by itself.");
  showAliases(status);
}

// Shows one of the three: the views, the form for the token, or that nothing is known.
function showOnly(shown) {
  for (const part of [main, byId("unlock"), byId("offline")]) part.hidden = part !== shown;
}

function showLocked() {
  showOnly(byId("unlock"));
  byId("wrong-token").hidden = !hasToken();
  showHealth("Locked", false);
  document.title = "Locked · Levee";
}

function showOffline(cause) {
  showOnly(byId("offline"));
  setText(byId("offline-cause"), `The cause: ${cause}. This page keeps trying.`);
  showHealth("The gateway does not answer", false);
  document.title = "Offline · Levee";
}

function showOverview(overview) {
  showOnly(main);
  showStatus(overview.status);
  if (overview.cards) {
    showCards(overview.cards);
    showHistory(overview);
  }
  refreshView();
}

// Each request is held until something changes. A timer would not do: hidden tabs throttle those.
async function watch() {
  const thisWatch = ++newestWatch;
  for (let revision = 0; thisWatch === newestWatch;) {
    try {
      const overview = await get("overview", { after: revision });
      if (thisWatch !== newestWatch) return;
      showOverview(overview);
      ({ revision } = overview.status);
    } catch (error) {
      if (thisWatch !== newestWatch) return;
      if (error.status === 401) return showLocked();
      revision = 0;
      showOffline(error.message);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

function start() {
  if (location.href.includes("token=")) setToken(location.href);
  history.replaceState(null, "", location.pathname);
  if (hasToken()) watch();
  else showLocked();
}

function onKey(event) {
  if (event.key === "Escape") say("");
  const isTyping = event.target.matches("input:not([type=checkbox]), select");
  if (event.ctrlKey || event.metaKey || event.altKey || isTyping || main.hidden) return;
  if (VIEWS[event.key - 1]) {
    showView(VIEWS[event.key - 1]);
  } else if (event.key === "/") {
    event.preventDefault();
    showView("activity");
    byId("filter").focus();
  } else if (view === "approvals") {
    onCardKey(event);
  }
}

byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  byId("wrong-token").hidden = true;
  setToken(byId("token").value);
  byId("token").value = "";
  watch();
});
for (const name of VIEWS) byId(`show-${name}`).addEventListener("click", () => showView(name));
document.addEventListener("keydown", onKey);
window.addEventListener("hashchange", start);
showView("approvals");
start();
