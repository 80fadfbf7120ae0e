// The sortable table of functions, and the callers and callees of the chosen one.
/** @import { Recording } from "./recording.js" */
import { part } from "./dom.js";
import { formatPlural } from "./format.js";
import { FunctionList } from "./list.js";
import { weighFunctions, weighNeighbours } from "./weights.js";

/** @typedef {"self" | "total" | "name" | "module"} SortKey */
/** @type {SortKey[]} */
const SORT_KEYS = ["self", "total", "name", "module"];
const ALPHABET = new Intl.Collator();

/** @param {Float64Array} weights */
function withWeight(weights) {
  const rows = [];
  for (let fn = 0; fn < weights.length; fn++) if (weights[fn]) rows.push(fn);
  return rows;
}

export class Table {
  /** @param {Recording} recording @param {(fn: number) => void} onChoose */
  constructor(recording, onChoose) {
    this.recording = recording;
    this.list = new FunctionList(recording, part("functions"), onChoose);
    this.callers = new FunctionList(recording, part("callers"), onChoose);
    this.callees = new FunctionList(recording, part("callees"), onChoose);
    /** @type {ReturnType<typeof weighFunctions> | null} */
    this.weights = null;
    this.whole = 0;
    /** @type {Uint8Array | null} */
    this.matches = null;
    /** @type {SortKey} */
    this.key = "self";
    this.reversed = false;
    for (const key of SORT_KEYS) part(`sort-${key}`).addEventListener("click", () => this.sort(key));
  }

  /** @param {SortKey} key */
  sort(key) {
    this.reversed = key === this.key && !this.reversed;
    this.key = key;
    this.fill();
  }

  /** @param {Float64Array} byLeaf @param {number} whole What shares are of. */
  weigh(byLeaf, whole) {
    this.weights = weighFunctions(this.recording, byLeaf);
    this.whole = whole;
  }

  fill() {
    if (!this.weights) return;
    const { key, weights, matches } = this;
    const { functions, placeholders } = this.recording;
    const byText = key === "name" || key === "module";
    /** @type {(a: number, b: number) => number} */
    const order = byText
      ? (a, b) => ALPHABET.compare(functions[a][key], functions[b][key])
      : (a, b) => weights[key][b] - weights[key][a];
    const sign = this.reversed ? -1 : 1;
    const rows = withWeight(weights.total)
      .filter((fn) => fn !== placeholders.cut && (!matches || matches[fn]))
      .sort((a, b) => sign * order(a, b) || weights.total[b] - weights.total[a]);
    this.list.show(rows, [weights.self, weights.total], this.whole);
    part("function-count").textContent = formatPlural(rows.length, "function");
    const direction = byText === this.reversed ? "descending" : "ascending";
    for (const each of SORT_KEYS) part(`sort-${each}`).dataset.sort = each === key ? direction : "";
  }

  /** @param {number} fn Negative for none. @param {boolean} reveal Whether to scroll to it. */
  choose(fn, reveal) {
    this.list.choose(fn, reveal);
    part("neighbours").classList.toggle("unchosen", fn < 0);
    if (fn < 0 || !this.weights) return;
    const { name, module, source } = this.recording.functions[fn];
    part("chosen-name").textContent = part("chosen-name").title = name;
    part("chosen-source").textContent = [module, source].filter(Boolean).join(" · ");
    const neighbours = weighNeighbours(this.recording, this.weights.byCall, fn);
    for (const side of /** @type {const} */ (["callers", "callees"])) {
      const weights = neighbours[side];
      const rows = withWeight(weights).sort((a, b) => weights[b] - weights[a]);
      this[side].show(rows, [weights], this.whole);
    }
  }
}
