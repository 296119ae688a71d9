// Answers that were given: the standing approvals, and what became of each past card.

import { post } from "./api.js";
import {
  byId, counted, dateAndTime, duration, element, fromTemplate, keyedList, setText, whenChanged,
} from "./dom.js";
import {
  agentOf, describeWrite, entryRow, factsBlock, parametersBlock, sqlBlock, writtenBlock,
} from "./statement.js";
import { guard } from "./steady.js";

// The words and the tone for what became of an approved write. Only one that took effect is good.
const OUTCOMES = {
  running: ["approved, running", "open"],
  uncommitted: ["approved, not yet committed", "open"],
  ran: ["approved, ran", "good"],
  failed: ["approved, but failed", "bad"],
  rolledBack: ["approved, but rolled back", "bad"],
  refused: ["approved, but refused", "bad"],
  unknown: ["approved, outcome unknown", "open"],
};

function describeAnswer({ answer, standingId }) {
  return {
    transaction: "for the rest of its transaction",
    standing: "and later writes of its kind, for a time",
    covered: `by the standing approval ${standingId}`,
  }[answer];
}

function describeDecision(past) {
  const isRefusal = ["rejected", "failed"].includes(past.decision);
  const [words, tone] = OUTCOMES[past.outcome] ?? [past.decision, isRefusal ? "bad" : ""];
  return {
    verdict: past.rows === null ? words : `${words}: ${counted(past.rows, "row")}`,
    tone,
    who: `${agentOf(past)} on ${past.alias}`,
    when: dateAndTime(past.time * 1000),
    sql: past.sql,
    why: past.error || past.cause,
    details: () => [
      sqlBlock(past.sql),
      past.isCut && element("p.warning",
        `Only the start is kept here. Record ${past.statement} of the audit trail has all of it.`),
      parametersBlock(past.parameters),
      writtenBlock(past),
      factsBlock({
        Card: past.id,
        "Decided by": past.decidedBy,
        Approved: describeAnswer(past),
        Session: `${past.session} from ${past.client}`,
        "Audit record": String(past.statement),
      }),
    ],
  };
}

function buildDecision() {
  const { node, update } = entryRow(describeDecision);
  return { node, update: whenChanged(update) };
}

function buildStanding({ id }) {
  const node = fromTemplate("standing-row");
  const part = (selector) => node.querySelector(selector);

  function update(standing) {
    node.dataset.ends = Date.now() + standing.expiresInSeconds * 1000;
    setText(part(".name"), `${describeWrite(standing)} in ${standing.alias}`);
    setText(part(".who"), `For ${agentOf(standing)}, given by ${standing.decidedBy} as ${id}. ` +
      `${counted(standing.writes, "further write")} so far.`);
  }

  guard(part(".revoke"), () => post("revoke", { id }));
  return { node, update };
}

function showTimeLeft() {
  for (const node of byId("standing").children) {
    const seconds = (node.dataset.ends - Date.now()) / 1000;
    setText(node.querySelector(".when"), `Ends in ${duration(seconds)}`);
  }
}

// A card can be decided twice: approved, and then withdrawn before it ran.
const showDecisions = keyedList(byId("decisions"),
  (past) => `${past.id} ${past.statement} ${past.decision}`, buildDecision);
const showStanding = keyedList(byId("standing"), (standing) => standing.id, buildStanding);

export function showHistory({ decisions, standing }) {
  showDecisions(decisions);
  showStanding(standing);
  showTimeLeft();
  byId("standing-part").hidden = !standing.length;
}

setInterval(showTimeLeft, 1000);
