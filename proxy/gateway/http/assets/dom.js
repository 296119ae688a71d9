// Building the page's parts. What an agent wrote only ever becomes a text node.

// The gateway spells out invisible characters like this.
const SPELLED_OUT = /(<U\+[0-9A-F]{4,6}>|<0x[0-9A-F]{2}>)/;

export const byId = (id) => document.getElementById(id);

export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

function appendText(parent, text) {
  text.split(SPELLED_OUT).forEach((part, index) => {
    if (index % 2) parent.appendChild(document.createElement("mark")).textContent = part;
    else parent.append(part);
  });
}

// Replaces the content with strings, nodes and arrays of them. Whatever is falsy is left out.
export function fill(parent, ...content) {
  parent.replaceChildren();
  for (const part of content.flat(Infinity).filter(Boolean)) {
    if (part instanceof Node) parent.append(part);
    else appendText(parent, part);
  }
  return parent;
}

// `name` is a tag and its classes, as in "td.code.faint".
export function element(name, ...content) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes.filter(Boolean));
  return fill(made, content);
}

// Leaves an unchanged text alone, so that it can be selected and is not announced again.
export function setText(node, text) {
  if (node.textContent !== text) fill(node, text);
}

export const counted = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function duration(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  const minutes = Math.floor(whole / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return minutes ? `${minutes} min ${whole % 60} s` : `${whole} s`;
}

export const dateAndTime = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

// Returns a function that makes `container` show a list of items. An item keeps its node for as
// long as it is listed, and with it the focus and whatever was opened or typed. `build` returns
// {node, update}, and `update` is given each version of the item.
export function keyedList(container, keyOf, build) {
  const rows = new Map();

  function remove(key, row) {
    const hadFocus = row.node.contains(document.activeElement);
    const neighbour = row.node.nextElementSibling ?? row.node.previousElementSibling;
    row.node.remove();
    rows.delete(key);
    if (!hadFocus) return;
    container.closest("section").focus({ preventScroll: true });
    row.passFocus?.(neighbour);
  }

  return (items) => {
    const keys = new Set(items.map(keyOf));
    for (const [key, row] of rows) {
      if (!keys.has(key)) remove(key, row);
    }
    let next = container.firstElementChild;
    for (const item of items) {
      if (!rows.has(keyOf(item))) rows.set(keyOf(item), build(item));
      const { node, update } = rows.get(keyOf(item));
      update(item);
      if (node === next) next = next.nextElementSibling;
      else container.insertBefore(node, next);
    }
  };
}

// Wraps `draw` so that it runs only when its argument differs from the last one.
export function whenChanged(draw) {
  let drawn;
  return (value) => {
    const json = JSON.stringify(value);
    if (json !== drawn) draw(value);
    drawn = json;
  };
}
