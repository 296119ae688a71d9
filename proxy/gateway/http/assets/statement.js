// The parts that show a statement, on a card and in the lists.

import { element, fill, fromTemplate } from "./dom.js";

// A shorter value is never broken across lines.
const LONG_VALUE_CHARACTERS = 28;
const EXCERPT_CHARACTERS = 300;
// Beyond this, a node for each comma would slow the page down.
const MAX_COMMA_BREAK_CHARACTERS = 20000;

// A line may end after a comma, so that a tight list of numbers is not broken inside one.
export function sqlBlock(sql) {
  const pieces = sql.length > MAX_COMMA_BREAK_CHARACTERS ? [sql] : sql.split(/(?<=,)(?=\S)/);
  return element("pre.sql", pieces.map((piece, index) => [index && element("wbr"), piece]));
}

export function valueNode(text) {
  const size = text?.length > LONG_VALUE_CHARACTERS ? "long" : "short";
  return text === null ? element("span.code.faint", "NULL") : element(`span.code.${size}`, text);
}

const literal = (text) => valueNode(text === null ? null : `'${text.replaceAll("'", "''")}'`);

export function table(headings, rows) {
  return element("div.scroll", element("table.values",
    element("thead", element("tr", headings.map((heading) => element("th", heading)))),
    element("tbody", rows.map((cells) => element("tr", cells.map((cell) => element("td", cell)))))));
}

export function parametersBlock(executions = []) {
  const [first = []] = executions;
  const names = first.map((_, index) => `$${index + 1}`);
  if (executions.length > 1) {
    return element("div.parameters",
      element("h3", `Runs ${executions.length} times, with these values`),
      table(names, executions.map((values) => values.map(literal))));
  }
  return first.length > 0 && element("div.parameters", element("h3", "With these values"),
    element("dl.pairs", first.map((value, index) =>
      element("div", element("dt", names[index]), element("dd", literal(value))))));
}

export function writtenBlock({ alreadyWritten, kind }) {
  const heading = kind === "commit"
    ? "The transaction has written" : "Its open transaction has already written";
  return alreadyWritten.length > 0 && element("div.written", element("h3", heading),
    element("ol", alreadyWritten.map((line) => element("li.code", line))));
}

// The identity is proven. The application and the user are what the client calls itself.
export function agentOf({ identity, application, user }) {
  if (identity) return application ? `${identity} (${application})` : identity;
  return application || user || "an unnamed client";
}

export const writingVerbs = ({ verbs }) => verbs.filter((verb) => verb !== "SELECT");

export function describeWrite(card) {
  const tables = card.writtenTables.join(", ");
  return writingVerbs(card).join(", ") + (tables && ` on ${tables}`);
}

// The pairs of a name and a text. One without a text is left out.
export function factsBlock(facts) {
  return element("dl.facts", Object.entries(facts).map(([name, text]) =>
    text && [element("dt", name), element("dd", text)]));
}

// A row that opens. `describe` turns an item into {verdict, tone, who, when, sql, why, details}.
// `details` is a function, so that a closed row costs little however long its statement is.
export function entryRow(describe) {
  const node = fromTemplate("entry");
  const part = (selector) => node.querySelector(selector);
  let details;

  function update(item) {
    const entry = describe(item);
    ({ details } = entry);
    fill(part(".verdict"), entry.verdict).dataset.tone = entry.tone ?? "";
    fill(part(".who"), entry.who);
    fill(part(".when"), entry.when);
    fill(part(".excerpt"), entry.sql?.slice(0, EXCERPT_CHARACTERS));
    fill(part(".why"), entry.why);
    if (node.open) fill(part(".details"), details());
  }

  node.addEventListener("toggle", () => fill(part(".details"), node.open && details()));
  return { node, update };
}
