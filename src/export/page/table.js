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

/** @param {Float64Array[]} sides */
function withWeight([first, second = first]) {
  const rows = [];
  for (let fn = 0; fn < first.length; fn++) if (first[fn] || second[fn]) rows.push(fn);
  return rows;
}

/** A recording's own figures, or the new one's less the old one's.
 * @param {Float64Array[]} sides */
function net([first, second]) {
  return second ? second.map((weight, fn) => weight - first[fn]) : first;
}

export class Table {
  /** @param {Recording} recording @param {(fn: number) => void} onChoose */
  constructor(recording, onChoose) {
    this.recording = recording;
    this.list = new FunctionList(recording, part("functions"), onChoose);
    this.callers = new FunctionList(recording, part("callers"), onChoose);
    this.callees = new FunctionList(recording, part("callees"), onChoose);
    /** @type {ReturnType<typeof weighFunctions>[]} */
    this.sides = [];
    /** @type {Record<"self" | "total", Float64Array> | null} */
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

  /** @param {Float64Array[]} sides Weights by leaf: of the recording, or of the old and the new.
   * @param {number} whole What shares are of. */
  weigh(sides, whole) {
    this.sides = sides.map((byLeaf) => weighFunctions(this.recording, byLeaf));
    this.weights = {
      self: net(this.sides.map(({ self }) => self)),
      total: net(this.sides.map(({ total }) => total)),
    };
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
      : (a, b) => Math.abs(weights[key][b]) - Math.abs(weights[key][a]);
    const sign = this.reversed ? -1 : 1;
    const rows = withWeight(this.sides.map(({ total }) => total))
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
    const neighbours = this.sides.map(({ byCall }) => weighNeighbours(this.recording, byCall, fn));
    for (const side of /** @type {const} */ (["callers", "callees"])) {
      const each = neighbours.map((both) => both[side]);
      const weights = net(each);
      const rows = withWeight(each).sort((a, b) => Math.abs(weights[b]) - Math.abs(weights[a]));
      this[side].show(rows, [weights], this.whole);
    }
  }
}
