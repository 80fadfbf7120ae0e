// The flame graph's boxes, in either direction. A box's children are made when first asked for,
// so the cost follows what is on the screen.
/** @import { Recording } from "./recording.js" */
import { callTotals, leavesUnder, onlyMarked, sumOf } from "./weights.js";

export class Box {
  /** @param {Box | null} parent @param {number} fn */
  constructor(parent, fn) {
    this.parent = parent;
    this.fn = fn;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** The weight to its left. */
    this.start = 0;
    this.total = 0;
    // Parts of the total.
    this.inlined = 0;
    this.inferred = 0;
    this.waiting = 0;
    /** The heaviest of the calls that it merges. */
    this.call = 0;
    this.callWeight = 0;
    /** What its tree needs in order to make the children. @type {number[]} */
    this.members = [];
    /** By falling total. @type {Box[] | null} */
    this.children = null;
  }

  /** The functions that lead to it from the root. */
  path() {
    const path = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) path.push(box.fn);
    return path.reverse();
  }
}

/** Merges calls of one function into one child. */
class Family {
  /** @param {Recording} recording @param {Box} parent */
  constructor(recording, parent) {
    this.calls = recording.calls;
    this.parent = parent;
    /** @type {Map<number, Box>} */
    this.boxes = new Map();
  }

  /** @param {number} call @param {number} weight */
  add(call, weight) {
    const fn = this.calls.fn[call];
    let box = this.boxes.get(fn);
    if (!box) this.boxes.set(fn, (box = new Box(this.parent, fn)));
    box.total += weight;
    box.inlined += weight * this.calls.inlined[call];
    if (weight > box.callWeight) {
      box.call = call;
      box.callWeight = weight;
    }
    return box;
  }

  arrange() {
    const children = [...this.boxes.values()].sort((a, b) => b.total - a.total || a.fn - b.fn);
    let start = this.parent.start;
    for (const child of children) {
      child.start = start;
      start += child.total;
    }
    return (this.parent.children = children);
  }
}

/** @param {Recording} recording @param {Float64Array} byLeaf */
function rootBox(recording, byLeaf) {
  const root = new Box(null, recording.placeholders.root);
  root.total = sumOf(byLeaf);
  root.waiting = recording.waits ? sumOf(onlyMarked(byLeaf, recording.leafWaits)) : 0;
  return root;
}

/** From the outermost callers to what they call. A box's members are calls. */
export class CalleeTree {
  /** @param {Recording} recording @param {Float64Array} byLeaf */
  constructor(recording, byLeaf) {
    const { waits, infers, leafWaits, leafJunction } = recording;
    this.recording = recording;
    this.totals = callTotals(recording, byLeaf);
    this.inferred = infers ? callTotals(recording, byLeaf, leafJunction) : null;
    this.waiting = waits ? callTotals(recording, onlyMarked(byLeaf, leafWaits)) : null;
    this.root = rootBox(recording, byLeaf);
    this.root.members = [0];
  }

  /** @param {Box} box */
  children(box) {
    if (box.children) return box.children;
    const { end } = this.recording.calls;
    const family = new Family(this.recording, box);
    for (const member of box.members) {
      for (let call = member + 1; call < end[member]; call = end[call]) {
        if (!this.totals[call]) continue;
        const child = family.add(call, this.totals[call]);
        child.members.push(call);
        child.inferred += this.inferred?.[call] ?? 0;
        child.waiting += this.waiting?.[call] ?? 0;
      }
    }
    return family.arrange();
  }

  /** Marks the leaves that pass through a box, whatever their thread and time. @param {Box} box */
  leavesOf(box) {
    const { fn, parent, count } = this.recording.calls;
    const path = box.path();
    const followed = new Int32Array(count); // How much of the path leads here, or -1.
    return leavesUnder(this.recording, (call) => {
      const depth = followed[parent[call]];
      if (call) followed[call] = depth >= 0 && fn[call] === path[depth] ? depth + 1 : -1;
      return followed[call] === path.length;
    });
  }
}

/** From the functions that ran to their callers. A box's members are leaves. */
export class CallerTree {
  /** @param {Recording} recording @param {Float64Array} byLeaf */
  constructor(recording, byLeaf) {
    this.recording = recording;
    this.byLeaf = byLeaf;
    /** For each leaf: the next call to be given a box. */
    this.cursors = recording.leafCall.slice();
    this.root = rootBox(recording, byLeaf);
    for (let leaf = 0; leaf < byLeaf.length; leaf++) if (byLeaf[leaf]) this.root.members.push(leaf);
  }

  /** @param {Box} box */
  children(box) {
    if (box.children) return box.children;
    const { calls, leafJunction, leafWaits } = this.recording;
    const family = new Family(this.recording, box);
    for (const leaf of box.members) {
      const call = this.cursors[leaf];
      if (!call) continue;
      this.cursors[leaf] = calls.parent[call];
      const weight = this.byLeaf[leaf];
      const child = family.add(call, weight);
      child.members.push(leaf);
      child.inferred += call <= leafJunction[leaf] ? weight : 0;
      child.waiting += weight * leafWaits[leaf];
    }
    box.members = [];
    return family.arrange();
  }

  /** @param {Box} box */
  leavesOf(box) {
    const { fn, parent } = this.recording.calls;
    const path = box.path();
    return this.recording.leafCall.map((call) => {
      let depth = 0;
      for (; depth < path.length && fn[call] === path[depth]; depth++) call = parent[call];
      return depth === path.length ? 1 : 0;
    });
  }
}

/** @typedef {CalleeTree | CallerTree} Tree */

/** The box at the end of as much of a path as the tree has.
 * @param {Tree} tree @param {number[]} path */
export function follow(tree, path) {
  let box = tree.root;
  for (const fn of path) {
    const child = tree.children(box).find((child) => child.fn === fn);
    if (!child) break;
    box = child;
  }
  return box;
}
