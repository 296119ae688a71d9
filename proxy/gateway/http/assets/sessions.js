// The open connections and the aliases, with the buttons that stop them.

import { get, post } from "./api.js";
import { byId, duration, element, fromTemplate, keyedList, setText } from "./dom.js";
import { agentOf, entryRow, factsBlock, sqlBlock } from "./statement.js";
import { guard, unsettle } from "./steady.js";

const TRANSACTIONS = { open: "in a transaction", failed: "in a failed transaction" };

function describeSession(session) {
  const state = session.state === "waiting" ? "waiting for approval" : session.state;
  return {
    verdict: session.sql ? `${state}, ${duration(session.sqlSeconds)}` : state,
    tone: session.sql ? "open" : "",
    who: `${agentOf(session)} on ${session.alias ?? "no alias yet"}`,
    when: `connected ${duration(session.ageSeconds)} ago`,
    sql: session.sql ?? TRANSACTIONS[session.transaction] ?? "no statement",
    details: () => [
      session.sql && sqlBlock(session.sql),
      session.sql && new Blob([session.sql]).size < session.sqlBytes &&
        element("p.warning", "This is only its start. The audit trail has all of it."),
      factsBlock({
        Session: session.session,
        From: session.client,
        User: session.user,
        Transaction: session.transaction,
      }),
    ],
  };
}

function buildSession({ session }) {
  const { node: entry, update } = entryRow(describeSession);
  const button = element("button.kill", "Kill");

  button.title = "End this connection and its query";
  guard(button, async () => {
    await post("kill", { session });
    refreshSessions();
  });
  return { node: element("div.row.subject", entry, button), update };
}

const showSessions = keyedList(byId("sessions"), (session) => session.session, buildSession);

export async function refreshSessions() {
  try {
    showSessions(await get("sessions"));
    byId("sessions").dataset.empty = "No client is connected.";
  } catch (error) {
    showSessions([]);
    byId("sessions").dataset.empty = `The sessions are not known: ${error.message}`;
  }
}

function describeWrites({ writesNeedApproval, verbs, unattended }) {
  if (writesNeedApproval) return unattended ? "Writes are refused." : "Writes need approval.";
  return verbs.some((verb) => verb !== "SELECT") ? "Writes run without approval." : "No writes.";
}

function describeRule(rule) {
  if (!rule.verbs) return "It has no rule of its own.";
  return `${describeWrites(rule)} May ${rule.verbs.join(", ") || "do nothing"}.`;
}

function buildAlias({ alias }) {
  const node = fromTemplate("alias-row");
  const part = (selector) => node.querySelector(selector);
  let isPaused;

  function update(rule) {
    // The button now does the opposite, and a press that is on its way did not mean that.
    if (rule.paused !== isPaused) unsettle(node);
    isPaused = rule.paused;
    part(".verdict").hidden = !isPaused;
    setText(part(".pause"), isPaused ? "Resume" : "Pause");
    setText(part(".who"), describeRule(rule));
    setText(part(".when"),
      rule.verbs ? `${rule.connections} of ${rule.maxConnections} connections` : "");
  }

  setText(part(".name"), alias);
  guard(part(".pause"), () => post(isPaused ? "resume" : "pause", { alias }));
  return { node, update };
}

const showAliasList = keyedList(byId("aliases"), (rule) => rule.alias, buildAlias);

// An alias can be paused without having a rule.
export function showAliases({ aliases, paused, unattended }) {
  const ruled = new Set(aliases.map(({ alias }) => alias.toLowerCase()));
  const others = paused.filter((alias) => !ruled.has(alias.toLowerCase()));
  showAliasList([
    ...aliases.map((rule) => ({ ...rule, unattended })),
    ...others.map((alias) => ({ alias, paused: true })),
  ]);
}
