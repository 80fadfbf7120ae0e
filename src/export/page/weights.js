// Adds up weights. Each step takes the weights of leaves, and knows nothing of their origin.
/** @import { Recording } from "./recording.js" */

/** @typedef {{from: number, to: number}} Range Microseconds; `to` is left out. */

/** The weight of each leaf in the chosen threads, and of each thread, within a range.
 * @param {Recording} recording @param {Uint8Array} chosenThreads @param {Range} range */
export function weighSamples(recording, chosenThreads, { from, to }) {
  const { times, threads, leaves, weights } = recording;
  const byLeaf = new Float64Array(recording.leafCall.length);
  const byThread = new Float64Array(chosenThreads.length);
  for (let i = 0; i < times.length; i++) {
    if (times[i] < from || times[i] >= to) continue;
    byThread[threads[i]] += weights[i];
    if (chosenThreads[threads[i]]) byLeaf[leaves[i]] += weights[i];
  }
  return { byLeaf, byThread };
}

/** @param {Float64Array} byLeaf @param {ArrayLike<number>} marks */
export function onlyMarked(byLeaf, marks) {
  return byLeaf.map((weight, leaf) => weight * marks[leaf]);
}

/** @param {Float64Array} weights */
export function sumOf(weights) {
  let sum = 0;
  for (let i = 0; i < weights.length; i++) sum += weights[i];
  return sum;
}

/** Adds each weight to its group's.
 * @param {Float64Array} weights @param {Int32Array} groups @param {number} count */
export function gather(weights, groups, count) {
  const sums = new Float64Array(count);
  for (let i = 0; i < weights.length; i++) sums[groups[i]] += weights[i];
  return sums;
}

/** Each call's weight with its descendants'. A leaf's weight goes to its call in `places`.
 * @param {Recording} recording @param {Float64Array} byLeaf */
export function callTotals(recording, byLeaf, places = recording.leafCall) {
  return recording.calls.addUp(gather(byLeaf, places, recording.calls.count));
}

/** Marks the leaves whose stack has a chosen call.
 * @param {Recording} recording @param {(call: number) => unknown} chosen */
export function leavesUnder(recording, chosen) {
  const marks = recording.calls.under(chosen);
  return recording.leafCall.map((call) => marks[call]);
}

/** Adds calls' totals up by function. A sample counts once for each, however it recurses.
 * @param {Recording} recording @param {Float64Array} totals
 * @param {(call: number) => number} functionOf Negative to leave a call out. */
export function totalsByFunction({ calls, functions }, totals, functionOf) {
  const sums = new Float64Array(functions.length);
  const countedUntil = new Int32Array(functions.length);
  for (let call = 1; call < calls.count; call++) {
    const fn = totals[call] ? functionOf(call) : -1;
    if (fn < 0 || call < countedUntil[fn]) continue;
    sums[fn] += totals[call];
    countedUntil[fn] = calls.end[call];
  }
  return sums;
}

/** @param {Recording} recording @param {Float64Array} byLeaf */
export function weighFunctions(recording, byLeaf) {
  const { calls, functions, leafCall } = recording;
  const byCall = callTotals(recording, byLeaf);
  const leafFunctions = leafCall.map((call) => calls.fn[call]);
  return {
    byCall,
    self: gather(byLeaf, leafFunctions, functions.length),
    total: totalsByFunction(recording, byCall, (call) => calls.fn[call]),
  };
}

/** @param {Recording} recording @param {Float64Array} byCall @param {number} chosen */
export function weighNeighbours(recording, byCall, chosen) {
  const { fn, parent } = recording.calls;
  return {
    callers: totalsByFunction(recording, byCall, (call) =>
      fn[call] === chosen && parent[call] ? fn[parent[call]] : -1,
    ),
    callees: totalsByFunction(recording, byCall, (call) =>
      fn[parent[call]] === chosen ? fn[call] : -1,
    ),
  };
}
