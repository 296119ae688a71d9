// What a waiting write would do: its danger, its rows, a sample, and what it would set off.

import { counted, element } from "./dom.js";
import { table, valueNode, writingVerbs } from "./statement.js";

const EFFECTS = {
  INSERT: "Inserts", UPDATE: "Changes", DELETE: "Deletes", TRUNCATE: "Deletes", DROP: "Deletes",
};

function describeDanger({ danger, writtenTables, withoutWhere }) {
  const tables = writtenTables.join(", ");
  if (danger === "drop") return `This drops ${tables || "what it names"}, with all that is in it.`;
  if (danger === "truncate") return `This empties ${tables || "the table"}.`;
  const cause = withoutWhere ? "There is no WHERE clause" : "Its condition leaves out nothing";
  return `${cause}: this reaches every row of ${tables || "the table"}.`;
}

export const dangerBlock = (card) => card.danger && element("p.warning.grave", describeDanger(card));

function describeRows(card) {
  const { state, rows } = card.impact;
  const verbs = writingVerbs(card);
  const effect = (verbs.length === 1 && EFFECTS[verbs[0]]) || "Writes";
  if (state === "counting") return "Counting the rows…";
  if (state === "unknown") return "The number of rows is unknown";
  if (state === "estimate") return `${effect} about ${counted(rows, "row")}, by estimate`;
  return `${effect} ${counted(rows, "row")}`;
}

function sampleCell({ before, after, changed }, column) {
  if (!changed.includes(column)) return valueNode((after ?? before)[column]);
  return [element("del", valueNode(before[column])), element("ins", valueNode(after[column]))];
}

// The first column mostly tells the rows apart. The changed ones follow, to be seen unscrolled.
function sampleBlock({ columns, sample }) {
  const changed = new Set(sample.flatMap((row) => row.changed));
  const leads = (column, index) => index === 0 || changed.has(column);
  const order = [...columns.filter(leads), ...columns.filter((...column) => !leads(...column))];
  return sample.length > 0 && element("div.sample",
    element("h3", `A sample of ${counted(sample.length, "row")}`),
    table(order, sample.map((row) => order.map((column) => sampleCell(row, column)))));
}

function describeCascade({ table: name, rows, action }) {
  const amount = rows === null ? "an unknown number of rows" : counted(rows, "row");
  return `A foreign key also ${action === "delete" ? "deletes" : "changes"} ${amount} in ${name}.`;
}

export function impactBlock(card) {
  const { impact } = card;
  return impact && [
    element("p", element("strong.rows", describeRows(card)),
      impact.why && element("span.faint", `: ${impact.why}`)),
    impact.cascades.filter(({ rows }) => rows !== 0)
      .map((cascade) => element("p.warning", describeCascade(cascade))),
    impact.triggers.length > 0 &&
      element("p.warning", `Triggers that it fires: ${impact.triggers.join(", ")}.`),
    sampleBlock(impact),
  ];
}
