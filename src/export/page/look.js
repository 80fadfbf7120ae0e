// How a box looks: its colour, mark and pattern. Where it goes is flame.js's affair.
/** @import { Fn, Kind, Recording } from "./recording.js" */
/** @import { Box } from "./trees.js" */
import { freshContext, themed } from "./dom.js";

export const BOX_HEIGHT = 20;
const PADDING = 5;
const NARROWEST_LABEL = 20;
const FEWEST_LETTERS = 3;
const LONGEST_LABEL = 600;
/** @type {Record<Kind, string>} */
export const MARKS = { native: "", kernel: "◆ ", jit: "▲ ", cut: "✂ ", placeholder: "" };

/** A steady number from 0 to 1. @param {string} text */
function scatter(text) {
  let hash = 2166136261;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
  return (Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32;
}

/** @param {string} colour */
export function hatching(colour) {
  const tile = document.createElement("canvas");
  const context = freshContext(tile, 6, 6);
  context.strokeStyle = colour;
  context.stroke(new Path2D("M-1 7L7 -1M-1 1L1 -1M5 7L7 5"));
  const pattern = /** @type {CanvasPattern} */ (context.createPattern(tile, "repeat"));
  pattern.setTransform(new DOMMatrix().scale(6 / tile.width));
  return pattern;
}

/** For one theme. */
export class Look {
  /** @param {Recording} recording */
  constructor(recording) {
    this.functions = recording.functions;
    this.difference = recording.difference;
    this.heats = { same: themed("same"), grew: themed("grew"), shrank: themed("shrank") };
    this.font = `12px ${themed("font")}`;
    this.ink = themed("ink");
    this.faint = themed("faint");
    this.boxInk = themed("box-ink");
    this.match = themed("match");
    this.waiting = themed("waiting");
    this.hatch = hatching(themed("hatch"));
    this.lightness = Number(themed("box-lightness"));
    this.chroma = Number(themed("box-chroma"));
    this.hues = { native: "", kernel: themed("kernel-hue"), jit: themed("jit-hue") };
    /** By function. @type {string[]} */
    this.colours = [];
  }

  /** A module keeps to a band of hues, within which its functions vary. @param {Fn} fn */
  colourOf({ name, module, kind }) {
    if (kind === "cut") return themed("cut");
    if (kind === "placeholder") return themed("line");
    const shade = scatter(name) - 0.5;
    const hue = Number(this.hues[kind] || 54 + 26 * scatter(module)) + 26 * shade;
    return `oklch(${this.lightness + 0.05 * shade} ${this.chroma} ${hue})`;
  }

  /** @param {number} heat From -1 to 1. */
  colourOfHeat(heat) {
    const { same, grew, shrank } = this.heats;
    const percent = heat ? 25 + 75 * Math.sqrt(Math.abs(heat)) : 0;
    return `color-mix(in oklab, ${heat > 0 ? grew : shrank} ${percent}%, ${same})`;
  }

  /** @param {Box} box @param {Uint8Array | null} matches By function. */
  fillOf(box, matches) {
    if (matches) return matches[box.fn] ? this.match : this.faint;
    if (this.difference) return this.colourOfHeat(this.difference.heatOf(box));
    return (this.colours[box.fn] ??= this.colourOf(this.functions[box.fn]));
  }

  /** @param {CanvasRenderingContext2D} context @param {Box} box @param {Uint8Array | null} matches
   * @param {number} x @param {number} y @param {number} width */
  paint(context, box, matches, x, y, width) {
    const height = BOX_HEIGHT - 1;
    context.fillStyle = this.fillOf(box, matches);
    if (width < 6) {
      context.fillRect(x, y, width, height);
    } else {
      context.beginPath();
      context.roundRect(x, y, width, height, 2.5);
      context.fill();
    }
    if (box.inferred) {
      context.fillStyle = this.hatch;
      context.fillRect(x, y, (width * box.inferred) / box.total, height);
    }
    if (box.waiting) {
      context.fillStyle = this.waiting;
      context.fillRect(x, y + height - 3, (width * box.waiting) / box.total, 3);
    }
    const grey = matches || (!this.difference && this.functions[box.fn].kind === "placeholder");
    context.fillStyle = grey ? this.ink : this.boxInk;
    if (width >= NARROWEST_LABEL) this.label(context, box, x, y + height / 2, width);
  }

  /** @param {CanvasRenderingContext2D} context @param {Box} box
   * @param {number} x @param {number} y @param {number} width */
  label(context, box, x, y, width) {
    const { name, kind } = this.functions[box.fn];
    const inlined = 2 * box.inlined > box.total;
    context.font = inlined ? `italic ${this.font}` : this.font;
    const heat = this.difference?.heatOf(box);
    const mark = (heat ? (heat > 0 ? "+ " : "− ") : "") + MARKS[kind] + (inlined ? "↳ " : "");
    const text = shorten(context, mark + name.slice(0, LONGEST_LABEL), width - 2 * PADDING);
    context.fillText(text || mark.charAt(0), x + PADDING, y + 0.5);
  }
}

/** @param {CanvasRenderingContext2D} context @param {string} text @param {number} room */
function shorten(context, text, room) {
  let shown = text;
  for (let length = text.length, width; (width = context.measureText(shown).width) > room; ) {
    length = Math.min(length - 1, Math.floor((length * room) / width));
    if (length < FEWEST_LETTERS) return "";
    shown = `${text.slice(0, length)}…`;
  }
  return shown;
}
