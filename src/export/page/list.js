// A list of functions with their weights. Only the rows in sight exist.
/** @import { Recording } from "./recording.js" */
import { make, onKeys, revealRow } from "./dom.js";
import { formatChange, formatExact, formatGrowth, formatShare, formatWeight } from "./format.js";
import { MARKS } from "./look.js";

const ROW_HEIGHT = 24;

export class FunctionList {
  /** @param {Recording} recording @param {HTMLElement} scroller
   * @param {(fn: number) => void} onChoose */
  constructor(recording, scroller, onChoose) {
    this.recording = recording;
    this.scroller = scroller;
    this.extent = scroller.appendChild(make("div", "extent"));
    /** Functions' indexes. @type {number[]} */
    this.rows = [];
    /** Each by function. @type {Float64Array[]} */
    this.columns = [];
    this.whole = 0;
    this.chosen = -1;
    this.cursor = 0;
    scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(scroller);
    scroller.addEventListener("click", ({ clientY }) => {
      const row = Math.floor((clientY - this.extent.getBoundingClientRect().top) / ROW_HEIGHT);
      if (row in this.rows) onChoose(this.rows[(this.cursor = row)]);
    });
    const page = () => Math.floor(scroller.clientHeight / ROW_HEIGHT);
    onKeys(scroller, {
      ArrowUp: () => this.move(-1),
      ArrowDown: () => this.move(1),
      PageUp: () => this.move(-page()),
      PageDown: () => this.move(page()),
      Home: () => this.move(-Infinity),
      End: () => this.move(Infinity),
      Enter: () => onChoose(this.rows[this.cursor] ?? -1),
    });
  }

  /** @param {number} step */
  move(step) {
    this.cursor = Math.max(0, Math.min(this.cursor + step, this.rows.length - 1));
    revealRow(this.scroller, this.cursor, ROW_HEIGHT);
    this.draw();
  }

  /** @param {number[]} rows @param {Float64Array[]} columns @param {number} whole */
  show(rows, columns, whole) {
    this.rows = rows;
    this.columns = columns;
    this.whole = whole;
    this.extent.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.scroller.ariaRowCount = String(rows.length);
    this.move(-Infinity);
  }

  /** @param {number} fn @param {boolean} reveal */
  choose(fn, reveal) {
    this.chosen = fn;
    const row = reveal ? this.rows.indexOf(fn) : -1;
    this.move(row < 0 ? 0 : row - this.cursor);
  }

  /** @param {number} weight */
  weightCell(weight) {
    const { unit } = this.recording.facts;
    const signed = this.recording.difference;
    const share = make("span", "share", (signed ? formatGrowth : formatShare)(weight, this.whole));
    share.style.setProperty("--share", `${(100 * Math.abs(weight)) / this.whole}%`);
    if (signed) share.style.setProperty("--bars", weight > 0 ? "var(--grew)" : "var(--shrank)");
    const cell = make("span", weight ? "weight" : "weight none", share);
    cell.append(make("span", "muted amount", (signed ? formatChange : formatWeight)(weight, unit)));
    cell.title = formatExact(weight, unit);
    return cell;
  }

  /** @param {number} row */
  makeRow(row) {
    const fn = this.rows[row];
    const { name, module, kind } = this.recording.functions[fn];
    const label = make("span", "name", name);
    label.title = name;
    label.dataset.mark = MARKS[kind];
    const weights = this.columns.map((column) => this.weightCell(column[fn]));
    const cells = [...weights, label, make("span", "muted module", module)];
    for (const cell of cells) cell.role = "gridcell";
    const element = make("div", row === this.cursor ? "row cursor" : "row", ...cells);
    element.id = `${this.scroller.id}-${row}`;
    element.role = "row";
    element.ariaRowIndex = String(row + 1);
    element.ariaSelected = String(fn === this.chosen);
    element.style.top = `${row * ROW_HEIGHT}px`;
    return element;
  }

  draw() {
    const { scrollTop, clientHeight, id } = this.scroller;
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    const shown = this.rows.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 1);
    this.extent.replaceChildren(...shown.map((_, i) => this.makeRow(first + i)));
    this.scroller.setAttribute("aria-activedescendant", `${id}-${this.cursor}`);
  }
}
