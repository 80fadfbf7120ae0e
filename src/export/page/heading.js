// What does not change with the filters: the title, the notes and the legend.
/** @import { Recording } from "./recording.js" */
import { make, part } from "./dom.js";
import { formatPlural, formatWeight } from "./format.js";

/** @param {Recording} recording */
function showNotes({ facts, weight }) {
  const notes = [...facts.notes];
  if (weight > Number.MAX_SAFE_INTEGER)
    notes.push("The weights pass 2^53, so this page rounds them. `ticktally report` does not.");
  part("notes").hidden = !notes.length;
  part("note-count").textContent = formatPlural(notes.length, "note");
  part("first-note").textContent = notes[0];
  for (const note of notes) part("note-list").append(make("li", "", note));
}

/** @param {Recording} recording */
function showLegend({ functions, calls, infers, waits, leafCall, placeholders }) {
  const cut = calls.fn.indexOf(placeholders.cut);
  const present = {
    kernel: functions.some(({ kind }) => kind === "kernel"),
    jit: functions.some(({ kind }) => kind === "jit"),
    inlined: calls.inlined.includes(1),
    inferred: infers,
    cut: leafCall.some((call) => call > cut),
    waiting: waits,
  };
  for (const [name, shown] of Object.entries(present)) part(`legend-${name}`).hidden = !shown;
}

/** @param {Recording} recording */
export function showHeading(recording) {
  const { command, event, unit, samples, duration, filters } = recording.facts;
  const { difference } = recording;
  part("viewer").classList.toggle("differential", Boolean(difference));
  if (difference) {
    part("sort-self").textContent = "Change in self";
    part("sort-total").textContent = "Change in total";
  }
  const title = command.join(" ") || "Profile";
  document.title = `${title} · ticktally`;
  part("title").textContent = part("title").title = title;
  const facts = [
    difference
      ? `${event}: ${difference.describe(difference.totals)}`
      : `${formatWeight(recording.weight, unit)} of ${event}`,
    formatPlural(samples, "sample"),
    duration ? `${formatWeight(duration, "ns")} elapsed` : "",
    filters,
  ];
  part("facts").textContent = facts.filter(Boolean).join(" · ");
  showNotes(recording);
  showLegend(recording);
}
