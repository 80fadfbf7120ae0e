// Starts the page, and connects the controls that belong to no one view.
import { readColumns } from "./columns.js";
import { find, onKeys, part } from "./dom.js";
import { showHeading } from "./heading.js";
import { Recording } from "./recording.js";
import { Viewer } from "./viewer.js";

const SYSTEM_IS_DARK = matchMedia("(prefers-color-scheme: dark)");

/** Follows the system's theme until the user picks one. @param {Viewer} viewer */
function connectTheme(viewer) {
  const { classList } = document.documentElement;
  /** @param {boolean} dark */
  const apply = (dark) => {
    classList.toggle("dark", dark);
    viewer.restyle();
  };
  SYSTEM_IS_DARK.addEventListener("change", ({ matches }) => apply(matches));
  part("theme").addEventListener("click", () => apply(!classList.contains("dark")));
}

/** @param {Viewer} viewer */
function connectControls(viewer) {
  const search = find("search", HTMLInputElement);
  const help = find("help", HTMLDialogElement);
  const reset = () => viewer.change(viewer.unfiltered());
  const enlarge = () => {
    part("enlarge").ariaPressed = String(part("viewer").classList.toggle("enlarged"));
  };
  part("enlarge").addEventListener("click", enlarge);
  search.addEventListener("input", () => viewer.change({ query: search.value }));
  part("top-down").addEventListener("click", () => viewer.invert(false));
  part("inverted").addEventListener("click", () => viewer.invert(true));
  part("reset").addEventListener("click", reset);
  part("show-help").addEventListener("click", () => help.showModal());
  for (const element of document.querySelectorAll("input, select, dialog"))
    element.addEventListener("keydown", (event) => event.stopPropagation());
  onKeys(search, {
    Enter: () => viewer.goToHeaviest(),
    Escape: () => {
      viewer.change({ query: "" });
      part("flame").focus();
    },
  });
  onKeys(document.documentElement, {
    "/": () => {
      search.focus();
      search.select();
    },
    "?": () => help.showModal(),
    f: () => viewer.flame.moveTo(viewer.flame.cursor),
    t: () => part("functions").focus(),
    i: () => viewer.invert(!viewer.choices.inverted),
    g: () => viewer.goToHeaviest(),
    m: enlarge,
    r: reset,
    Escape: () => viewer.back(),
  });
}

document.documentElement.classList.toggle("dark", SYSTEM_IS_DARK.matches);
try {
  const recording = new Recording(await readColumns());
  showHeading(recording);
  part("viewer").hidden = false;
  const viewer = new Viewer(recording);
  connectControls(viewer);
  connectTheme(viewer);
  part("loading").hidden = true;
  part("flame").focus({ preventScroll: true });
} catch (error) {
  part("viewer").hidden = true;
  part("loading").textContent =
    `This profile cannot be read (${error}). Export it again, or try a newer browser.`;
}
