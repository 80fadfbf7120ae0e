// The flame graph: places the boxes that can be seen, and takes the pointer and the keys.
/** @import { Recording } from "./recording.js" */
/** @import { Box, Tree } from "./trees.js" */
import { find, freshContext, onKeys, part, revealRow } from "./dom.js";
import { BOX_HEIGHT, Look } from "./look.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { follow } from "./trees.js";

const THINNEST_BOX = 1;
/** How far below the screen boxes are made, and so how far one scroll can go. */
const ROWS_AHEAD = 200;
const ROWS_OF_CONTEXT = 3;

export class Flame {
  /** @param {Recording} recording @param {Tree} tree @param {(box: Box) => void} onZoom */
  constructor(recording, tree, onZoom) {
    this.recording = recording;
    this.tree = tree;
    this.zoom = tree.root;
    this.cursor = tree.root;
    this.showsCursor = false;
    this.look = new Look(recording);
    /** @type {Uint8Array | null} */
    this.matches = null;
    this.chosen = -1;
    /** @type {{box: Box, x: number, width: number}[]} */
    this.drawn = [];
    this.scroller = part("flame");
    this.canvas = find("flame-canvas", HTMLCanvasElement);
    this.width = 0;
    this.listenToPointer(onZoom);
    this.listenToKeys(onZoom);
    this.scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.scroller);
  }

  /** @param {(box: Box) => void} onZoom */
  listenToPointer(onZoom) {
    this.canvas.addEventListener("pointermove", (event) => {
      const box = this.boxAt(event);
      this.canvas.classList.toggle("over-box", Boolean(box));
      if (box) showTooltip(this.recording, this.tree, box, event.clientX, event.clientY);
      else hideTooltip();
    });
    this.canvas.addEventListener("pointerleave", hideTooltip);
    this.canvas.addEventListener("wheel", hideTooltip, { passive: true });
    this.canvas.addEventListener("click", (event) => {
      const box = this.boxAt(event);
      this.showsCursor = false;
      if (box) onZoom((this.cursor = box));
    });
  }

  /** @param {(box: Box) => void} onZoom */
  listenToKeys(onZoom) {
    const page = () => Math.floor(this.scroller.clientHeight / BOX_HEIGHT);
    onKeys(this.scroller, {
      ArrowUp: () => this.moveUp(1),
      ArrowDown: () => this.moveDown(1),
      PageUp: () => this.moveUp(page()),
      PageDown: () => this.moveDown(page()),
      Home: () => this.moveUp(Infinity),
      End: () => this.moveDown(Infinity),
      ArrowLeft: () => this.moveAcross(-1, onZoom),
      ArrowRight: () => this.moveAcross(1, onZoom),
      Enter: () => onZoom(this.cursor),
      Backspace: () => onZoom(this.zoom.parent ?? this.zoom),
    });
    this.scroller.addEventListener("keyup", ({ key }) => key === "Tab" && this.moveTo(this.cursor));
    this.scroller.addEventListener("blur", () => {
      this.showsCursor = false;
      hideTooltip();
      this.draw();
    });
  }

  /** @param {number} rows */
  moveUp(rows) {
    let box = this.cursor;
    while (rows-- > 0 && box.parent) box = box.parent;
    this.moveTo(box);
  }

  /** Towards the zoomed box, and then along the heaviest children. @param {number} rows */
  moveDown(rows) {
    const path = this.zoom.path();
    let box = this.cursor;
    while (rows-- > 0) {
      const wanted = path[box.depth];
      const child = this.tree.children(box).find(({ fn }) => wanted === undefined || fn === wanted);
      if (!child) break;
      box = child;
    }
    this.moveTo(box);
  }

  /** To a sibling. If the zoom hides that, it follows.
   * @param {number} step @param {(box: Box) => void} onZoom */
  moveAcross(step, onZoom) {
    const siblings = this.cursor.parent?.children ?? [];
    const box = siblings[siblings.indexOf(this.cursor) + step] ?? this.cursor;
    if (box !== this.cursor && box.depth <= this.zoom.depth) {
      this.zoom = box;
      onZoom(box);
    }
    this.moveTo(box);
  }

  /** @param {Box} box */
  moveTo(box, withCallees = false) {
    this.cursor = box;
    this.showsCursor = true;
    this.scroller.focus();
    this.setDepth(box.depth + ROWS_AHEAD);
    if (withCallees) this.scroller.scrollTop = (box.depth - ROWS_OF_CONTEXT) * BOX_HEIGHT;
    revealRow(this.scroller, box.depth, BOX_HEIGHT);
    this.draw();
    const { left, top } = this.scroller.getBoundingClientRect();
    const y = top + (box.depth + 0.6) * BOX_HEIGHT - this.scroller.scrollTop;
    showTooltip(this.recording, this.tree, box, left + this.span(box).x, y);
  }

  /** @param {Tree} tree @param {Box} zoom */
  show(tree, zoom) {
    if (tree !== this.tree) {
      const turned = tree.constructor !== this.tree.constructor;
      this.cursor = turned ? zoom : follow(tree, this.cursor.path());
      if (turned) this.scroller.scrollTop = 0;
      hideTooltip();
    }
    this.tree = tree;
    this.zoom = zoom;
    this.draw();
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + this.scroller.scrollTop) / BOX_HEIGHT);
    return this.drawn.find(
      ({ box, x, width }) => box.depth === depth && offsetX >= x && offsetX < x + width,
    )?.box;
  }

  /** @param {Box} box */
  span(box) {
    if (box.depth <= this.zoom.depth) return { x: 0, width: this.width };
    const scale = this.width / this.zoom.total;
    return { x: (box.start - this.zoom.start) * scale, width: box.total * scale };
  }

  /** @param {number} depth */
  setDepth(depth) {
    part("flame-extent").style.height = `${(depth + 1) * BOX_HEIGHT}px`;
  }

  /** Finds the boxes of some rows, and returns the greatest depth that it saw.
   * @param {number} first @param {number} last */
  layOut(first, last) {
    /** @type {(box: Box) => unknown} */
    const place = (box) =>
      box.depth >= first && box.depth <= last && this.drawn.push({ box, ...this.span(box) });
    const least = (THINNEST_BOX * this.zoom.total) / this.width;
    let deepest = this.cursor.depth;
    this.drawn = [];
    for (let box = this.zoom.parent; box; box = box.parent) place(box);
    for (let pending = [this.zoom], box; (box = pending.pop()); ) {
      place(box);
      deepest = Math.max(deepest, box.depth);
      if (box.depth > last + ROWS_AHEAD) continue;
      for (const child of this.tree.children(box)) {
        if (child.total < least) break;
        pending.push(child);
      }
    }
    return deepest;
  }

  draw() {
    const { clientWidth, clientHeight, scrollTop } = this.scroller;
    this.width = clientWidth;
    this.canvas.style.height = `${clientHeight}px`;
    const first = Math.floor(scrollTop / BOX_HEIGHT);
    this.setDepth(this.layOut(first, Math.ceil((scrollTop + clientHeight) / BOX_HEIGHT)));
    const context = freshContext(this.canvas, clientWidth, clientHeight);
    if (!this.zoom.total) return;
    context.translate(0, -scrollTop);
    context.strokeStyle = this.look.ink;
    for (const { box, x, width } of this.drawn) {
      const y = box.depth * BOX_HEIGHT;
      context.globalAlpha = box.depth < this.zoom.depth ? 0.7 : 1;
      this.look.paint(context, box, this.matches, x, y, width - Math.min(1, width / 4));
      if (box.fn === this.chosen && width > 3) this.outline(context, box, 1);
      this.drawThinChildren(context, box);
    }
    context.globalAlpha = 1;
    if (this.showsCursor) this.outline(context, this.cursor, 2);
  }

  /** Children too thin to draw become one block, or their weight would look like the parent's own.
   * @param {CanvasRenderingContext2D} context @param {Box} box */
  drawThinChildren(context, box) {
    if (box.depth < this.zoom.depth) return;
    const children = this.tree.children(box);
    const thin = children.find((child) => this.span(child).width < THINNEST_BOX);
    if (!thin) return;
    const { x } = this.span(thin);
    const last = this.span(children[children.length - 1]);
    context.fillStyle = this.look.faint;
    context.fillRect(x, thin.depth * BOX_HEIGHT, last.x + last.width - x, BOX_HEIGHT - 1);
  }

  /** @param {CanvasRenderingContext2D} context @param {Box} box @param {number} thickness */
  outline(context, box, thickness) {
    const { x, width } = this.span(box);
    const inset = thickness / 2;
    const inner = Math.max(width - 1 - thickness, 1);
    context.lineWidth = thickness;
    context.strokeRect(x + inset, box.depth * BOX_HEIGHT + inset, inner, BOX_HEIGHT - 1 - thickness);
  }
}
