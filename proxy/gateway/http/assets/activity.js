// What agents ran and what was refused, from the audit trail. An entry is an array of records: a
// request, then its approval and its results.

import { get } from "./api.js";
import { byId, counted, dateAndTime, keyedList, setText, whenChanged } from "./dom.js";
import { agentOf, entryRow, factsBlock, parametersBlock, sqlBlock } from "./statement.js";

const TYPING_PAUSE_MS = 150;

// The verdict and its tone, from the entry's last record.
function judge(entry) {
  const last = entry.at(-1);
  const approval = entry.findLast(({ event }) => event === "approval");
  if (approval && approval.decision !== "approved") return [approval.decision, "bad"];
  if (last.decision === "deny") return [last.event === "connect" ? "turned away" : "refused", "bad"];
  if (last.event === "result" && last.sqlstate !== "00000") return [`failed: ${last.sqlstate}`, "bad"];
  if (last.event === "result") {
    return [`ran: ${counted(last.rows, "row")}${last.truncated ? ", cut short" : ""}`, "good"];
  }
  if (last.decision === "approve") return ["needs approval", "open"];
  if (last.decision === "allow" || approval) return ["allowed, no result yet", "open"];
  if (last.event === "operator") return [last.decision, "open"];
  return [`${last.event} ${last.decision ?? ""}`.trim(), last.decision === "rejected" ? "bad" : ""];
}

function whoActed(request) {
  const actor = request.decidedBy ?? (request.session ? agentOf(request) : "the gateway");
  return request.alias ? `${actor} on ${request.alias}` : actor;
}

// Levee's own messages start with their reason code already.
function explain(reason, detail) {
  if (!reason || detail?.startsWith(reason)) return detail;
  return detail ? `${reason}: ${detail}` : reason;
}

function describeEntry(entry) {
  const [request] = entry;
  const latest = (key) => entry.findLast((record) => key in record)?.[key];
  const [verdict, tone] = judge(entry);
  const sql = request.sql && request.sql + (request.sqlRest ?? "");
  const microseconds = latest("durationUs");
  return {
    verdict,
    tone,
    who: whoActed(request),
    when: dateAndTime(request.time),
    sql,
    why: explain(latest("reason"), latest("detail")),
    details: () => [
      sql && sqlBlock(sql),
      Array.isArray(latest("parameters")) && parametersBlock(latest("parameters")),
      factsBlock({
        Tables: request.tables?.join(", "),
        Took: microseconds && `${microseconds / 1000} ms`,
        Card: latest("approvalId"),
        "Decided by": latest("decidedBy"),
        Session: [request.session, request.client].filter(Boolean).join(" from "),
        "Audit record": String(request.seq),
      }),
    ],
  };
}

function buildEntry() {
  const { node, update } = entryRow(describeEntry);
  return { node, update: whenChanged(update) };
}

function describeReach({ isWhole, searchedBackTo }) {
  if (isWhole) return "The whole audit trail was searched.";
  const reach = searchedBackTo ? `back to ${dateAndTime(searchedBackTo)}` : "only at its very end";
  return `The audit trail was searched ${reach}. The command “levee audit” reads all of it.`;
}

const showEntries = keyedList(byId("activity"), ([request]) => request.seq, buildEntry);
let newestRequest = 0;
let typing;

export async function refreshActivity() {
  const request = ++newestRequest;
  const query = { filter: byId("filter").value, refused: Number(byId("only-refused").checked) };
  const activity = await get("activity", query).catch((error) => ({ entries: [], error }));
  if (request !== newestRequest) return;
  showEntries(activity.entries);
  byId("activity").hidden = Boolean(activity.error);
  setText(byId("reach"), activity.error
    ? `The activity is not known: ${activity.error.message}` : describeReach(activity));
}

byId("activity-filter").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(refreshActivity, TYPING_PAUSE_MS);
});
