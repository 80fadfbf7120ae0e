// Holds the user's choices, and brings each view up to date with them.
/** @import { Recording } from "./recording.js" */
/** @import { Tree } from "./trees.js" */
import { find, oncePerFrame, part } from "./dom.js";
import { Flame } from "./flame.js";
import { formatExact, formatShare, formatWeight } from "./format.js";
import { Look } from "./look.js";
import { findFunctions } from "./search.js";
import { Table } from "./table.js";
import { ThreadPicker } from "./threads.js";
import { ALL_TIME, Timeline } from "./timeline.js";
import { CalleeTree, CallerTree, follow } from "./trees.js";
import { callTotals, gather, leavesUnder, onlyMarked, sumOf, weighSamples } from "./weights.js";

/**
 * @typedef {object} Choices
 * @property {Uint8Array} threads
 * @property {typeof ALL_TIME} range
 * @property {boolean} inverted
 * @property {number[]} zoom A path of functions.
 * @property {string} query
 * @property {number} chosen A function, or -1.
 */

export class Viewer {
  /** @param {Recording} recording */
  constructor(recording) {
    this.recording = recording;
    this.picker = new ThreadPicker(recording, (threads) => this.change({ threads }));
    /** @type {Choices} */
    this.choices = { ...this.unfiltered(), inverted: false };
    /** @type {Set<string>} */
    this.changed = new Set(Object.keys(this.choices));
    this.byLeaf = new Float64Array(recording.leafCall.length);
    /** @type {Tree} */
    this.tree = new CallerTree(recording, this.byLeaf);
    /** Marks for leaves. @type {Record<"zoomed" | "found" | "chosen", Int32Array | null>} */
    this.marks = { zoomed: null, found: null, chosen: null };
    this.timeline = new Timeline(recording, (range) => this.change({ range }));
    this.table = new Table(recording, (fn) =>
      this.change({ chosen: fn === this.choices.chosen ? -1 : fn }),
    );
    this.flame = new Flame(recording, this.tree, (box) =>
      this.change({ zoom: box.path(), chosen: box.parent ? box.fn : -1 }),
    );
    this.updateSoon = oncePerFrame(() => this.update());
    this.update();
  }

  unfiltered() {
    return { threads: this.picker.pickAll(), range: ALL_TIME, zoom: [], query: "", chosen: -1 };
  }

  /** @param {Partial<Choices>} choices */
  change(choices) {
    Object.assign(this.choices, choices);
    for (const name of Object.keys(choices)) this.changed.add(name);
    this.updateSoon();
  }

  /** @param {boolean} inverted */
  invert(inverted) {
    if (inverted !== this.choices.inverted) this.change({ inverted, zoom: [] });
  }

  /** Undoes the narrowest choice. */
  back() {
    const { zoom, chosen, query } = this.choices;
    if (zoom.length || chosen >= 0) this.change({ zoom: [], chosen: -1 });
    else this.change(query ? { query: "" } : { range: ALL_TIME });
  }

  /** Moves to the heaviest box of the chosen function, or else of those that match. */
  goToHeaviest() {
    this.update();
    const { chosen, inverted } = this.choices;
    const { matches, zoom } = this.flame;
    const { fn, parent } = this.recording.calls;
    const weights = this.zoomedWeights();
    // An inverted graph is searched by its first row.
    const byCall = inverted
      ? gather(weights, this.recording.leafCall, fn.length)
      : callTotals(this.recording, weights);
    let best = 0;
    for (let call = 1, most = 0; call < fn.length; call++) {
      const wanted = chosen < 0 ? matches?.[fn[call]] : fn[call] === chosen;
      if (wanted && byCall[call] > most) [best, most] = [call, byCall[call]];
    }
    const path = [];
    for (let call = best; call; call = inverted ? 0 : parent[call]) path.push(fn[call]);
    this.flame.moveTo(best ? follow(this.tree, path.reverse()) : zoom, true);
  }

  restyle() {
    this.flame.look = new Look(this.recording);
    this.flame.draw();
    this.timeline.draw();
  }

  /** @param {(keyof Choices)[]} names */
  anyChanged(...names) {
    return names.some((name) => this.changed.has(name));
  }

  update() {
    if (!this.changed.size) return;
    const { choices, marks, table } = this;
    if (this.anyChanged("threads", "range", "inverted")) this.growTree();
    const zoom = follow(this.tree, choices.zoom);
    const reweighed = this.anyChanged("threads", "range", "zoom");
    if (reweighed) {
      marks.zoomed = zoom.parent && this.tree.leavesOf(zoom);
      const { difference } = this.recording;
      if (difference) table.weigh(difference.within(marks.zoomed), difference.totals[0]);
      else table.weigh([this.zoomedWeights()], this.tree.root.total);
    }
    if (this.anyChanged("query")) this.search();
    if (this.anyChanged("chosen")) this.choose();
    if (reweighed || this.anyChanged("query")) table.fill();
    table.choose(choices.chosen, !reweighed && this.anyChanged("chosen"));
    this.flame.show(this.tree, zoom);
    this.timeline.show(choices.threads, this.broughtOut());
    this.showState(zoom.total);
    this.changed.clear();
  }

  growTree() {
    const { recording, choices } = this;
    const { byLeaf, byThread } = weighSamples(recording, choices.threads, choices.range);
    this.byLeaf = byLeaf;
    /** @param {Float64Array} weights */
    const grow = (weights) => new (choices.inverted ? CallerTree : CalleeTree)(recording, weights);
    this.tree = grow(byLeaf);
    recording.difference?.growTrees(grow);
    this.picker.showWeights(byThread);
    this.timeline.showRange(choices.range);
  }

  zoomedWeights() {
    return this.marks.zoomed ? onlyMarked(this.byLeaf, this.marks.zoomed) : this.byLeaf;
  }

  search() {
    const { recording } = this;
    const { functions, placeholders, calls } = recording;
    const matches = findFunctions(functions, placeholders.root, this.choices.query);
    this.flame.matches = this.table.matches = matches;
    this.marks.found = matches && leavesUnder(recording, (call) => matches[calls.fn[call]]);
    const field = find("search", HTMLInputElement);
    if (field.value !== this.choices.query) field.value = this.choices.query;
  }

  choose() {
    const { chosen } = this.choices;
    const { fn } = this.recording.calls;
    this.flame.chosen = chosen;
    this.marks.chosen =
      chosen < 0 ? null : leavesUnder(this.recording, (call) => fn[call] === chosen);
  }

  /** The leaves that the zoom, the search and the chosen function all have. */
  broughtOut() {
    const marks = Object.values(this.marks).filter((marks) => marks !== null);
    return marks.length ? marks.reduce((a, b) => a.map((mark, leaf) => mark & b[leaf])) : null;
  }

  /** @param {string} id @param {number | null} weight @param {number} whole */
  showFigure(id, weight, whole) {
    const { unit } = this.recording.facts;
    const figure = part(id);
    figure.hidden = weight === null;
    if (weight === null) return;
    figure.textContent = `${formatShare(weight, whole)} · ${formatWeight(weight, unit)}`;
    figure.title = formatExact(weight, unit);
  }

  /** @param {number} zoomed */
  showState(zoomed) {
    const { found, chosen, zoomed: zoomMarks } = this.marks;
    const { total } = this.tree.root;
    const { range, threads, inverted } = this.choices;
    const filtered = range.from > 0 || range.to < Infinity || threads.includes(0);
    this.showFigure("selected", filtered ? total : null, this.recording.weight);
    this.showFigure("zoomed", zoomMarks && zoomed, total);
    this.showFigure("matched", found && sumOf(onlyMarked(this.zoomedWeights(), found)), total);
    find("reset", HTMLButtonElement).disabled = !(filtered || found || chosen || zoomMarks);
    part("top-down").ariaPressed = String(!inverted);
    part("inverted").ariaPressed = String(inverted);
    part("nothing").hidden = total > 0;
  }
}
