// The recording. Samples that differ only in time, thread and weight share a "leaf".
import { Calls } from "./calls.js";
import { accumulate, risingIndexes, varints } from "./columns.js";
import { Difference } from "./difference.js";

/**
 * @typedef {"native" | "kernel" | "jit" | "cut" | "placeholder"} Kind
 * @typedef {{name: string, module: string, kind: Kind, source: string}} Fn
 * @typedef {object} Facts
 * @property {string} event
 * @property {string} unit
 * @property {string} filters
 * @property {string} cutName
 * @property {string} noStackName
 * @property {number} samples
 * @property {number} duration
 * @property {string[]} command
 * @property {string[]} notes
 * @property {{grains: number[], score: number}} [difference]
 * @property {[name: string, module: number, file: number, line: number][]} functions
 * @property {[name: string, kind: Kind][]} modules
 * @property {[path: string][]} files
 * @property {[name: string, tid: number, process: string, pid: number][]} threads
 */

const COLUMN_COUNT = 9;
const WAITED = 1;
const INFERRED = 2;
const OWN_FRAME = 4;

export class Recording {
  /** @param {Uint8Array[]} columns */
  constructor(columns) {
    if (columns.length !== COLUMN_COUNT) throw new Error("its end is missing");
    /** @type {Facts} */
    this.facts = JSON.parse(new TextDecoder().decode(columns[0]));
    const [frames, distances, stackFrames, times, stacks, threads, weights, traits] = columns
      .slice(1)
      .map(varints);
    /** @type {Fn[]} */
    this.functions = this.facts.functions.map(([name, index, file, line]) => {
      const [module, kind] = this.facts.modules[index];
      return { name, module, kind, source: this.sourceText(file, line) };
    });
    this.placeholders = {
      root: this.addPlaceholder("all", "placeholder"),
      cut: this.addPlaceholder(this.facts.cutName, "cut"),
      noStack: this.addPlaceholder(this.facts.noStackName, "placeholder"),
    };
    this.calls = new Calls(frames, distances, stackFrames, this.placeholders);
    /** In microseconds, like `end`. */
    this.times = accumulate(times);
    this.end = times.reduce((a, b) => Math.max(a, b + 1), this.facts.duration / 1000 || 1);
    this.threads = Int32Array.from(threads);
    this.weights = weights;
    this.weight = weights.reduce((a, b) => a + b, 0);

    const { leaves, firstSamples } = findLeaves(risingIndexes(stacks), traits, this.calls.count);
    this.leaves = leaves;
    this.leafCall = firstSamples.map((sample) => this.calls.ofStack[stacks[sample]]);
    this.leafWaits = firstSamples.map((sample) => traits[sample] & WAITED);
    /** The innermost inferred call, or 0. Its callers are inferred too. */
    this.leafJunction = firstSamples.map((sample, leaf) => this.junction(leaf, traits[sample]));
    this.waits = this.leafWaits.includes(1);
    this.infers = this.leafJunction.some(Boolean);
    /** @type {Difference | undefined} */
    this.difference = this.facts.difference && new Difference(this, this.facts.difference);
  }

  /** @param {string} name @param {Kind} kind */
  addPlaceholder(name, kind) {
    return this.functions.push({ name, module: "", kind, source: "" }) - 1;
  }

  /** @param {number} file @param {number} line */
  sourceText(file, line) {
    const path = this.facts.files[file]?.[0] ?? "";
    return path && line ? `${path}:${line}` : path;
  }

  /** @param {number} leaf @param {number} traits */
  junction(leaf, traits) {
    if (!(traits & INFERRED)) return 0;
    const { calls } = this;
    const call = this.leafCall[leaf];
    const level = calls.level[call] - Math.floor(traits / OWN_FRAME);
    return level > 0 ? calls.callerAt(call, level) : 0;
  }
}

/** @param {Float64Array} stacks @param {Float64Array} traits @param {number} stackLimit */
function findLeaves(stacks, traits, stackLimit) {
  const leaves = new Int32Array(stacks.length);
  const firstSamples = new Int32Array(stacks.length);
  const firstLeaf = new Int32Array(stackLimit).fill(-1);
  /** Few stacks have a second leaf. @type {Map<number, number>} */
  const others = new Map();
  let count = 0;
  for (let sample = 0; sample < stacks.length; sample++) {
    const stack = stacks[sample];
    let leaf = firstLeaf[stack];
    if (leaf < 0) {
      leaf = firstLeaf[stack] = count;
    } else if (traits[firstSamples[leaf]] !== traits[sample]) {
      const key = traits[sample] * stackLimit + stack;
      leaf = others.get(key) ?? count;
      others.set(key, leaf);
    }
    if (leaf === count) firstSamples[count++] = sample;
    leaves[sample] = leaf;
  }
  return { leaves, firstSamples: firstSamples.slice(0, count) };
}
