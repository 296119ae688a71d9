// Keeps an answer from reaching a control that has just appeared or moved, because that press was
// meant for whatever stood there before. Places are measured on the screen, so the cause of a move
// does not matter: a card that left or grew, a scroll, or a resized window.

const SETTLE_MS = 600;
const MEASURE_EVERY_MS = 100;

// For each guarded control: its place, and since when it has been there.
const places = new WeakMap();

function placeOf(control) {
  const { left, top, width, height } = control.getBoundingClientRect();
  return [left, top, width, height].map(Math.round).join();
}

const hasSettled = (control, time) => time - places.get(control)?.since >= SETTLE_MS;

function measure() {
  const controls = [...document.querySelectorAll(".guarded")];
  const now = performance.now();
  for (const control of controls) {
    const place = placeOf(control);
    if (places.get(control)?.place !== place) places.set(control, { place, since: now });
  }
  // A control that is really disabled would lose the focus, and could not say why it does nothing.
  for (const control of controls) {
    const waits = String(!hasSettled(control, now));
    if (control.ariaDisabled !== waits) control.ariaDisabled = waits;
  }
}

// Treats the controls in `part` as if they had just moved.
export function unsettle(part) {
  for (const control of part.querySelectorAll(".guarded")) places.delete(control);
  measure();
}

// The event's own time counts, since a busy browser may deliver it much later.
export function wasSteady(control, event) {
  measure();
  return hasSettled(control, event.timeStamp);
}

// Calls `act` when the button is pressed after it stood still, and `refuse` for any other press.
export function guard(button, act, refuse) {
  let steadyWhenPressed = false;
  button.classList.add("guarded");
  button.addEventListener("pointerdown", (event) => {
    steadyWhenPressed = wasSteady(button, event);
  });
  button.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  });
  button.addEventListener("click", (event) => {
    // `detail` counts the clicks in a row, and is 0 for a key.
    const isFirstPress = event.detail === 0 || (event.detail === 1 && steadyWhenPressed);
    if (isFirstPress && wasSteady(button, event)) act();
    else refuse();
  });
}

new MutationObserver(measure).observe(document.body, { childList: true, subtree: true });
document.addEventListener("scroll", measure, { capture: true, passive: true });
document.addEventListener("visibilitychange", () => unsettle(document));
setInterval(measure, MEASURE_EVERY_MS);
