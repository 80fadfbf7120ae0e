// Sets two recordings against each other. They arrive as two threads: the old, then the new.
/** @import { Recording } from "./recording.js" */
/** @import { Box, Tree } from "./trees.js" */
import { formatChange, formatGrowth, formatWeight } from "./format.js";
import { onlyMarked, sumOf, weighSamples } from "./weights.js";

/** @typedef {{grains: number[], score: number}} Noise For each recording, the weight that a sample
 * stands for; and how many standard deviations make a change. */

export class Difference {
  /** @param {Recording} recording @param {Noise} noise */
  constructor(recording, noise) {
    this.unit = recording.facts.unit;
    this.noise = noise;
    /** Each recording's weights, by leaf. */
    this.sides = [Uint8Array.of(1, 0), Uint8Array.of(0, 1)].map(
      (threads) => weighSamples(recording, threads, { from: 0, to: Infinity }).byLeaf,
    );
    this.totals = this.sides.map(sumOf);
    /** @type {Tree[]} */
    this.trees = [];
    /** A shown box's counterpart in each of the trees. @type {WeakMap<Box, (Box | undefined)[]>} */
    this.twins = new WeakMap();
  }

  /** @param {(byLeaf: Float64Array) => Tree} grow Makes a tree like the one that is shown. */
  growTrees(grow) {
    this.trees = this.sides.map(grow);
  }

  /** @param {Int32Array | null} marks */
  within(marks) {
    return this.sides.map((byLeaf) => (marks ? onlyMarked(byLeaf, marks) : byLeaf));
  }

  /** @param {Box} parent One whose twins are known. */
  pairChildren(parent) {
    const families = this.trees.map((tree, side) => {
      const twin = this.twins.get(parent)?.[side];
      return new Map((twin ? tree.children(twin) : []).map((child) => [child.fn, child]));
    });
    for (const child of parent.children ?? [])
      this.twins.set(
        child,
        families.map((family) => family.get(child.fn)),
      );
  }

  /** Its old and its new weight. @param {Box} box */
  weightsOf(box) {
    const callers = [];
    let known = box;
    while (!this.twins.has(known) && known.parent) callers.push((known = known.parent));
    if (!known.parent) this.twins.set(known, [this.trees[0].root, this.trees[1].root]);
    for (const caller of callers.reverse()) this.pairChildren(caller);
    return this.trees.map((_, side) => this.twins.get(box)?.[side]?.total ?? 0);
  }

  /** @param {number[]} weights */
  isBeyondError([before, after]) {
    const [one, other] = this.noise.grains;
    const deviation = Math.sqrt(before * other + after * one);
    return Math.abs(after - before) - Math.max(one, other) > this.noise.score * deviation;
  }

  /** From -1 (gone) to 1 (new), and 0 within sampling error. @param {Box} box */
  heatOf(box) {
    const weights = this.weightsOf(box);
    return this.isBeyondError(weights) ? (weights[1] - weights[0]) / Math.max(...weights) : 0;
  }

  /** @param {number[]} weights */
  describe([before, after]) {
    const growth = !before ? "new" : !after ? "gone" : formatGrowth(after - before, before);
    const [from, to] = [before, after].map((weight) => formatWeight(weight, this.unit));
    return `${from} → ${to}: ${formatChange(after - before, this.unit)}, ${growth}`;
  }
}
