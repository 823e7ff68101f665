// The flame graph, root at the top. The canvas is only as tall as the view, as a stack can be 2,048 frames deep.

const ROW = 18;
const NARROWEST_DRAWN = 0.5;
const NARROWEST_NAMED = 28;

/** @typedef {{frame: Frame, x: number, width: number}} Box */

class Graph {
  /** @param {(frame: Frame) => void} describe @param {(frame: Frame) => number} changeOf from -1 to 1, in a diff */
  constructor(describe, changeOf) {
    this.describe = describe;
    this.changeOf = changeOf;
    this.canvas = /** @type {HTMLCanvasElement} */ (element("graph"));
    this.scroller = element("scroller");
    this.root = this.zoomed = this.current = Frame.root([], false);
    /** @type {Box[][]} By depth, from left to right. */
    this.rows = [];
    /** @type {boolean[]} By name. */
    this.matches = [];

    this.canvas.onmousemove = (event) => describe(this.frameAt(event) ?? this.current);
    this.canvas.onmouseleave = () => describe(this.current);
    this.canvas.onclick = (event) => this.zoom(this.frameAt(event) ?? this.zoomed);
    this.canvas.onfocus = this.canvas.onblur = this.scroller.onscroll = () => this.draw();
    this.canvas.onkeydown = (event) =>
      onKey(event, {
        ArrowUp: () => this.moveTo(this.current.parent),
        ArrowDown: () => this.moveTo(this.widestChild()),
        ArrowLeft: () => this.moveTo(this.neighbour(-1)),
        ArrowRight: () => this.moveTo(this.neighbour(1)),
        Home: () => this.moveTo(this.root),
        Enter: () => this.zoom(this.current),
      });
  }

  /** Keeps the zoom, as far as the new tree has its frames. @param {Frame} root */
  show(root) {
    const zoomed = root.reversed === this.root.reversed ? this.zoomed.counterpart(root) : root;
    this.root = root;
    this.zoom(zoomed);
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.zoomed = frame;
    this.layOut();
    this.moveTo(frame);
  }

  layOut() {
    const { zoomed } = this;
    const width = this.canvas.clientWidth;
    const scale = width / zoomed.value;
    this.rows = [];
    for (let frame = zoomed.parent; frame; frame = frame.parent) this.rows[frame.depth] = [{ frame, x: 0, width }];
    for (let row = [{ frame: zoomed, x: 0, width }]; row.length; ) {
      this.rows.push(row);
      row = row
        .flatMap((box) => box.frame.children())
        .filter((frame) => frame.value * scale >= NARROWEST_DRAWN)
        .map((frame) => ({ frame, x: (frame.start - zoomed.start) * scale, width: frame.value * scale }));
    }
    element("extent").style.height = `${this.rows.length * ROW}px`;
  }

  /** @param {MouseEvent} event */
  frameAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW)];
    return row?.find((box) => offsetX >= box.x && offsetX < box.x + box.width)?.frame;
  }

  widestChild() {
    const below = this.rows[this.current.depth + 1]?.filter((box) => box.frame.parent === this.current) ?? [];
    return below.sort((a, b) => b.width - a.width)[0]?.frame;
  }

  /** @param {number} direction */
  neighbour(direction) {
    const row = this.rows[this.current.depth] ?? [];
    return row[row.findIndex((box) => box.frame === this.current) + direction]?.frame;
  }

  nextMatch() {
    const frames = this.rows.flat().map((box) => box.frame);
    const next = frames.indexOf(this.current) + 1;
    this.canvas.focus();
    this.moveTo([...frames.slice(next), ...frames].find((frame) => this.matches[frame.name]));
  }

  /** @param {Frame | null | undefined} frame */
  moveTo(frame) {
    if (!frame) return;
    const { scroller } = this;
    const top = frame.depth * ROW;
    scroller.scrollTop = clamp(scroller.scrollTop, top + 2 * ROW - scroller.clientHeight, top - ROW);
    this.current = frame;
    this.describe(frame);
    this.draw();
  }

  draw() {
    const { scrollTop, clientHeight } = this.scroller;
    const pen = startDrawing(this.canvas, Math.min(clientHeight, this.rows.length * ROW));
    const fills = KINDS.map(([name]) => colour(name));
    const [ink, match, more, less, same] = ["ink", "match", "more", "less", "same"].map(colour);
    const visible = this.rows.slice(Math.floor(scrollTop / ROW), Math.ceil((scrollTop + clientHeight) / ROW));
    for (const { frame, x, width } of visible.flat()) {
      const y = frame.depth * ROW - scrollTop;
      /** @param {string} style @param {number} strength */
      const fill = (style, strength) => {
        pen.fillStyle = style;
        pen.globalAlpha = frame.depth < this.zoomed.depth ? strength / 2 : strength;
        pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
        pen.globalAlpha = 1;
      };
      if (this.matches[frame.name]) {
        fill(match, 1);
      } else if (data.diff) {
        const change = this.changeOf(frame);
        fill(same, 1);
        fill(change > 0 ? more : less, Math.abs(change));
      } else {
        fill(fills[frame.kind()], 1);
      }
      pen.fillStyle = pen.strokeStyle = ink;
      if (width >= NARROWEST_NAMED) pen.fillText(fitName(pen, data.names[frame.name], width - 8), x + 4, y + ROW / 2);
      if (frame === this.current && document.activeElement === this.canvas) {
        pen.lineWidth = 2;
        pen.strokeRect(x + 1, y + 1, Math.max(width - 3, 1), ROW - 3);
      }
    }
  }
}

/**
 * Drops the package first, and then the end.
 * @param {CanvasRenderingContext2D} pen @param {string} name @param {number} room
 */
function fitName(pen, name, room) {
  if (pen.measureText(name).width <= room) return name;
  const short = name.replace(/^([a-z_][a-z0-9_]*\.)+(?=[A-Z])/, "");
  const width = pen.measureText(short).width;
  if (width <= room) return short;
  let length = Math.floor((short.length * room) / width);
  while (length > 0 && pen.measureText(`${short.slice(0, length)}…`).width > room) length--;
  return `${short.slice(0, length)}…`;
}
