// Describes a box.
/** @import { Difference } from "./difference.js" */
/** @import { Recording } from "./recording.js" */
/** @import { Box, Tree } from "./trees.js" */
import { make, part } from "./dom.js";
import { formatExact, formatShare, formatWeight } from "./format.js";
import { CalleeTree } from "./trees.js";

const KIND_WORDS = {
  native: "",
  kernel: "kernel code",
  jit: "JIT code",
  cut: "The outer callers of these stacks are not known.",
  placeholder: "",
};

/** @param {Difference} difference @param {Box} box */
function describeChange(difference, box) {
  const weights = difference.weightsOf(box);
  const doubt = difference.isBeyondError(weights) ? "" : " (within sampling error)";
  return make("div", "change", difference.describe(weights) + doubt);
}

/** @param {Recording} recording @param {Tree} tree @param {Box} box */
function describeBox(recording, tree, box) {
  const { name, module, kind } = recording.functions[box.fn];
  const { unit } = recording.facts;
  const [file, line] = recording.calls.source(box.call);
  const children = tree instanceof CalleeTree ? tree.children(box) : null;
  const weights = Object.entries({
    Total: box.total,
    Self: children?.reduce((left, child) => left - child.total, box.total) ?? 0,
    Waiting: box.waiting,
    Inlined: box.inlined,
    Inferred: box.inferred,
  }).filter(([, weight]) => weight);
  const cells = weights.flatMap(([label, weight]) => [
    make("span", "muted", label),
    make("b", "", formatShare(weight, tree.root.total)),
    make("span", "", formatWeight(weight, unit)),
    make("span", `muted exact-${label.toLowerCase()}`, formatExact(weight, unit)),
  ]);
  return [
    make("div", "name", name),
    make("div", "muted", [module, KIND_WORDS[kind]].filter(Boolean).join(" · ")),
    make("div", "muted source", recording.sourceText(file, line)),
    recording.difference
      ? describeChange(recording.difference, box)
      : make("div", "figures", ...cells),
  ];
}

/** @param {Recording} recording @param {Tree} tree @param {Box} box
 * @param {number} x @param {number} y In the window. */
export function showTooltip(recording, tree, box, x, y) {
  const tooltip = part("tooltip");
  const gap = 14;
  tooltip.replaceChildren(...describeBox(recording, tree, box));
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = Math.max(0, Math.min(x + gap, document.body.clientWidth - width - gap));
  const top = y + gap + height < innerHeight ? y + gap : Math.max(0, y - gap - height);
  tooltip.style.transform = `translate(${Math.round(left)}px, ${Math.round(top)}px)`;
}

export function hideTooltip() {
  part("tooltip").hidden = true;
}
