// Weight over time, and the choice of a range.
/** @import { Recording } from "./recording.js" */
/** @import { Range } from "./weights.js" */
import { find, freshContext, part, themed } from "./dom.js";
import { hatching } from "./look.js";

/** @type {Range} */
export const ALL_TIME = { from: 0, to: Infinity };
const BAR_WIDTH = 4;
const AXIS_HEIGHT = 16;
const SHORTEST_DRAG = 3;
const SECOND = 1e6;

export class Timeline {
  /** @param {Recording} recording @param {(range: Range) => void} onRange */
  constructor(recording, onRange) {
    this.recording = recording;
    this.canvas = find("timeline", HTMLCanvasElement);
    this.fields = [find("from", HTMLInputElement), find("to", HTMLInputElement)];
    this.fields[1].placeholder = (recording.end / SECOND).toFixed(3);
    /** @type {Uint8Array} */
    this.threads = new Uint8Array();
    /** The leaves to bring out. @type {Int32Array | null} */
    this.marks = null;
    this.listenToPointer(onRange);
    for (const field of this.fields) field.addEventListener("change", () => onRange(this.typed()));
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  /** @param {(range: Range) => void} onRange */
  listenToPointer(onRange) {
    const { canvas, recording } = this;
    // The roundest step that is finer than a pixel.
    const step = 10 ** Math.max(0, Math.floor(Math.log10(recording.end / 2000)));
    /** @type {(x: number) => number} */
    const timeAt = (x) =>
      step * Math.ceil((Math.min(Math.max(x / canvas.clientWidth, 0), 1) * recording.end) / step);
    let anchor = 0;
    /** @param {PointerEvent} event */
    const drag = ({ offsetX, pointerId }) => {
      if (!canvas.hasPointerCapture(pointerId)) return;
      const [from, to] = [Math.min(anchor, offsetX), Math.max(anchor, offsetX)].map(timeAt);
      onRange(Math.abs(offsetX - anchor) < SHORTEST_DRAG ? ALL_TIME : { from, to });
    };
    canvas.addEventListener("pointerdown", (event) => {
      anchor = event.offsetX;
      if (!event.button) canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", drag);
    canvas.addEventListener("pointerup", drag);
  }

  typed() {
    const [from, to] = this.fields.map((field, i) =>
      field.value ? Math.max(0, Math.round(field.valueAsNumber * SECOND)) : i && Infinity,
    );
    return { from: Math.min(from, to), to: Math.max(from, to) };
  }

  /** @param {Range} range */
  showRange({ from, to }) {
    const { end } = this.recording;
    this.fields[0].value = from ? String(from / SECOND) : "";
    this.fields[1].value = to < Infinity ? String(to / SECOND) : "";
    const { style } = part("range");
    part("range").hidden = !from && to === Infinity;
    style.left = `${100 * Math.min(from / end, 1)}%`;
    style.right = `${100 * Math.max(1 - to / end, 0)}%`;
  }

  /** @param {Uint8Array} threads @param {Int32Array | null} marks */
  show(threads, marks) {
    if (threads === this.threads && marks === this.marks) return;
    this.threads = threads;
    this.marks = marks;
    this.draw();
  }

  /** @param {number} count */
  bars(count) {
    const { times, threads, leaves, weights, leafWaits, end } = this.recording;
    const [all, marked, waiting] = [0, 0, 0].map(() => new Float64Array(count));
    for (let i = 0; i < times.length; i++) {
      if (!this.threads[threads[i]]) continue;
      const bar = Math.floor((times[i] * count) / end);
      all[bar] += weights[i];
      if (this.marks && !this.marks[leaves[i]]) continue;
      marked[bar] += weights[i];
      waiting[bar] += weights[i] * leafWaits[leaves[i]];
    }
    return { all, marked, running: marked.map((weight, bar) => weight - waiting[bar]) };
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const context = freshContext(this.canvas, width, height);
    // With few samples in each, bars would show only the beat of the sampling.
    const count = Math.ceil(Math.min(width / BAR_WIDTH, 20 + this.recording.times.length / 8));
    const { all, marked, running } = this.bars(count);
    const floor = height - AXIS_HEIGHT;
    const scale = (floor - 2) / (Math.max(...all) || 1);
    /** @type {(bars: Float64Array, fill: string | CanvasPattern) => void} */
    const drawBars = (bars, fill) => {
      context.fillStyle = fill;
      bars.forEach((weight, bar) => {
        const [left, right] = [bar, bar + 1].map((edge) => Math.round((edge * width) / count));
        context.fillRect(left, floor, right - left - 1, weight && -Math.max(1, weight * scale));
      });
    };
    drawBars(all, themed("line"));
    if (this.recording.waits) drawBars(marked, hatching(themed("waiting")));
    drawBars(running, themed("bars"));
    this.drawAxis(context, width, floor);
  }

  /** @param {CanvasRenderingContext2D} context @param {number} width @param {number} y */
  drawAxis(context, width, y) {
    const { end } = this.recording;
    const least = (end * 80) / width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    context.font = `11px ${themed("font")}`;
    context.fillStyle = themed("muted");
    for (let time = 0; time < end - least / 2; time += step) {
      const x = Math.round((time * width) / end);
      context.fillRect(x, y + 1, 1, 5);
      context.fillText(`${Number((time / SECOND).toPrecision(6))} s`, x + 4, y + 10);
    }
  }
}
