// The thread picker: everything, a process, the threads of one name, or one thread.
/** @import { Recording } from "./recording.js" */
import { find } from "./dom.js";
import { formatPlural, formatShare } from "./format.js";
import { gather, sumOf } from "./weights.js";

/** A menu of more than this is slow to open and of no use. */
const MOST_CHOICES = 2000;

/** @typedef {{label: string, threads: number[]}} Choice */

/** The choices on a differential page. Together, they show what is gone and what is new. */
const WIDTHS = [
  { label: "Widths: old and new together", threads: [0, 1] },
  { label: "Widths: old", threads: [0] },
  { label: "Widths: new", threads: [1] },
];

/** The groups of threads that share a label.
 * @param {number[]} threads @param {(thread: number) => string} labelOf */
function choicesBy(threads, labelOf) {
  /** @type {Map<string, Choice>} */
  const choices = new Map();
  for (const thread of threads) {
    const label = labelOf(thread);
    if (!choices.has(label)) choices.set(label, { label, threads: [] });
    choices.get(label)?.threads.push(thread);
  }
  return [...choices.values()];
}

export class ThreadPicker {
  /** @param {Recording} recording @param {(threads: Uint8Array) => void} onPick */
  constructor(recording, onPick) {
    const { threads } = recording.facts;
    const weights = gather(recording.weights, recording.threads, threads.length);
    const all = [...threads.keys()].sort((a, b) => weights[b] - weights[a]);
    /** @type {(choice: Choice) => boolean} */
    const narrows = ({ threads }) => threads.length > 1 && threads.length < all.length;
    this.count = all.length;
    this.select = find("threads", HTMLSelectElement);
    /** One for each option. @type {Choice[]} */
    this.choices = [{ label: `All threads (${all.length})`, threads: all }];
    this.select.addEventListener("change", () => onPick(this.picked()));
    this.showsShares = !recording.difference;
    if (recording.difference) {
      this.count = 2;
      this.choices = WIDTHS;
      this.select.ariaLabel = "Widths";
    }
    this.select.append(...this.choices.map(({ label }) => new Option(label)));
    if (recording.difference) return;
    const processes = choicesBy(all, (i) => `${threads[i][2]}, pid ${threads[i][3]}`);
    this.addGroup("Processes", processes.filter(narrows));
    this.addGroup("Threads of one name", choicesBy(all, (i) => threads[i][0]).filter(narrows));
    this.addGroup("Threads", choicesBy(all, (i) => `${threads[i][0]}, tid ${threads[i][1]}`));
  }

  /** @param {string} label @param {Choice[]} choices */
  addGroup(label, choices) {
    if (!choices.length) return;
    const group = this.select.appendChild(document.createElement("optgroup"));
    group.label = choices.length > MOST_CHOICES ? `${label} (the ${MOST_CHOICES} heaviest)` : label;
    for (const choice of choices.slice(0, MOST_CHOICES)) {
      const { length } = choice.threads;
      if (length > 1) choice.label += ` (${formatPlural(length, "thread")})`;
      this.choices.push(choice);
      group.append(new Option());
    }
  }

  picked() {
    const marks = new Uint8Array(this.count);
    for (const thread of this.choices[this.select.selectedIndex].threads) marks[thread] = 1;
    return marks;
  }

  pickAll() {
    this.select.selectedIndex = 0;
    return this.picked();
  }

  /** @param {Float64Array} byThread */
  showWeights(byThread) {
    if (!this.showsShares) return;
    const whole = sumOf(byThread);
    const options = [...this.select.options];
    this.choices.forEach(({ label, threads }, i) => {
      const weight = threads.reduce((sum, thread) => sum + byThread[thread], 0);
      if (i) options[i].text = `${label} · ${formatShare(weight, whole)}`;
    });
  }
}
