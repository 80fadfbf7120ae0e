// The tree of all calls, with inlined ones spelt out. It is numbered depth first, so the
// descendants of a call are those after it and before its `end`. Call 0 is the root.

const ROOT_STACKS = 2;

/** @typedef {{root: number, cut: number, noStack: number}} Placeholders Functions' indexes. */

export class Calls {
  /**
   * @param {Float64Array} frames
   * @param {Float64Array} distances From each stack to its parent.
   * @param {Float64Array} stackFrames
   * @param {Placeholders} placeholders
   */
  constructor(frames, distances, stackFrames, placeholders) {
    const starts = [];
    for (let at = 0; at < frames.length; at += 1 + 3 * frames[at]) starts.push(at);
    const stackCount = distances.length + ROOT_STACKS;
    /** @type {(stack: number) => number} */
    const parentOf = (stack) => stack - distances[stack - ROOT_STACKS];

    // A root stack takes two calls: itself, and one for samples that have no frames.
    const sizes = new Int32Array(stackCount).fill(2, 0, ROOT_STACKS);
    for (let stack = stackCount - 1; stack >= ROOT_STACKS; stack--) {
      sizes[stack] += frames[starts[stackFrames[stack - ROOT_STACKS]]];
      sizes[parentOf(stack)] += sizes[stack];
    }
    this.count = sizes[0] + sizes[1];
    this.frames = frames;
    this.parent = new Int32Array(this.count);
    this.end = new Int32Array(this.count);
    this.fn = new Int32Array(this.count);
    this.inlined = new Uint8Array(this.count);
    /** Where its location is in `frames`, or 0. */
    this.site = new Int32Array(this.count);
    /** How many real frames lead to it, its own included. */
    this.level = new Int32Array(this.count);
    /** The innermost call of each stack. */
    this.ofStack = new Int32Array(stackCount);
    /** @type {Int32Array | null} */
    this.jumps = null;

    const nextFree = new Int32Array(stackCount);
    for (const [stack, call] of [0, sizes[0]].entries()) {
      this.place(call, 0, this.count, stack ? placeholders.cut : placeholders.root);
      this.place(call + 1, call, call + 2, placeholders.noStack);
      this.ofStack[stack] = call;
      nextFree[stack] = call + 2;
    }
    for (let stack = ROOT_STACKS; stack < stackCount; stack++) {
      const outer = parentOf(stack);
      const first = nextFree[outer];
      const start = starts[stackFrames[stack - ROOT_STACKS]];
      nextFree[outer] += sizes[stack];
      nextFree[stack] = first + frames[start];
      this.ofStack[stack] = nextFree[stack] - 1;
      this.placeFrame(first, this.ofStack[outer], nextFree[outer], start);
    }
    for (let stack = 0; stack < ROOT_STACKS; stack++) this.ofStack[stack]++;
  }

  /** @param {number} call @param {number} parent @param {number} end @param {number} fn */
  place(call, parent, end, fn) {
    this.parent[call] = parent;
    this.end[call] = end;
    this.fn[call] = fn;
  }

  /** @param {number} first @param {number} parent @param {number} end @param {number} start */
  placeFrame(first, parent, end, start) {
    for (let i = 0; i < this.frames[start]; i++) {
      const call = first + i;
      this.site[call] = start + 1 + 3 * i;
      this.place(call, i ? call - 1 : parent, end, this.frames[this.site[call]]);
      this.inlined[call] = i ? 1 : 0;
      this.level[call] = this.level[parent] + 1;
    }
  }

  /** Its file's index and its line. @param {number} call */
  source(call) {
    const site = this.site[call];
    return site ? [this.frames[site + 1], this.frames[site + 2]] : [-1, 0];
  }

  /** The innermost of a call and its callers that is at `level`, without walking a deep stack.
   * @param {number} call @param {number} level */
  callerAt(call, level) {
    const jump = (this.jumps ??= this.makeJumps());
    while (this.level[call] > level)
      call = this.level[jump[call]] > level ? jump[call] : this.parent[call];
    return call;
  }

  /** Skew-binary jump pointers, which reach any caller in logarithmic time. */
  makeJumps() {
    const jump = new Int32Array(this.count);
    const length = new Int32Array(this.count);
    for (let call = 1; call < this.count; call++) {
      const parent = this.parent[call];
      const joins = length[parent] === length[jump[parent]];
      jump[call] = joins ? jump[jump[parent]] : parent;
      length[call] = joins ? 2 * length[parent] + 1 : 1;
    }
    return jump;
  }

  /** Makes each call's number include its descendants'. @param {Float64Array} weights */
  addUp(weights) {
    for (let call = this.count - 1; call > 0; call--) weights[this.parent[call]] += weights[call];
    return weights;
  }

  /** Marks each call that is chosen or under one that is. @param {(call: number) => unknown} chosen */
  under(chosen) {
    const marks = new Uint8Array(this.count);
    for (let call = 0; call < this.count; call++) {
      if (!chosen(call)) continue;
      marks.fill(1, call, this.end[call]);
      call = this.end[call] - 1;
    }
    return marks;
  }
}
