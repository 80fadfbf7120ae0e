// Helpers for the document. Text only ever enters it as text.

/** @template {HTMLElement} T @param {string} id @param {new () => T} type @returns {T} */
export function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`there is no #${id}`);
  return element;
}

/** @param {string} id */
export function part(id) {
  return find(id, HTMLElement);
}

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** Clears a canvas, and scales it so that it is drawn in CSS pixels.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
export function freshContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  context.letterSpacing = "0.01px"; // Turns off ligatures, which would respell `->` and `0x1`.
  return context;
}

/** The value of a property that the style sheet sets for the theme. @param {string} name */
export function themed(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** Makes many calls within one frame into one. @param {() => void} work */
export function oncePerFrame(work) {
  let pending = false;
  return () => {
    if (pending) return;
    pending = true;
    requestAnimationFrame(() => {
      pending = false;
      work();
    });
  };
}

/** @param {HTMLElement} element @param {Record<string, () => void>} actions By key. */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key]();
  });
}

/** Scrolls as little as will show a row.
 * @param {HTMLElement} scroller @param {number} row @param {number} height */
export function revealRow(scroller, row, height) {
  const lowest = (row + 1) * height - scroller.clientHeight;
  scroller.scrollTop = Math.min(row * height, Math.max(scroller.scrollTop, lowest));
}
