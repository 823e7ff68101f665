// The flame graph, root at the top. The canvas is only as tall as the view, as a stack can be 2,048 frames deep.

const ROW = 18;
const NARROWEST_DRAWN = 0.5;
const NARROWEST_NAMED = 28;

/** @typedef {{frame: Frame, x: number, width: number}} Box */

class Graph {
  /**
   * @param {(frame: Frame) => void} describe @param {(frame: Frame) => void} zoom
   * @param {(frame: Frame) => number} changeOf from -1 to 1, in a diff
   */
  constructor(describe, zoom, changeOf) {
    this.describe = describe;
    this.changeOf = changeOf;
    this.canvas = /** @type {HTMLCanvasElement} */ (element("graph"));
    this.scroller = element("scroller");
    this.root = this.zoomed = this.current = Frame.root([], { group: "", reversed: false });
    /** @type {Frame | null} The match that a search has stepped to. */
    this.marked = null;
    /** @type {Box[][]} By depth, from left to right. */
    this.rows = [];
    /** @type {boolean[]} By name. */
    this.matches = [];

    this.canvas.onmousemove = (event) => describe(this.frameAt(event) ?? this.current);
    this.canvas.onmouseleave = () => describe(this.current);
    this.canvas.onclick = (event) => {
      const frame = this.frameAt(event);
      if (frame) zoom(frame);
    };
    this.canvas.onfocus = this.canvas.onblur = this.scroller.onscroll = () => this.draw();
    this.canvas.onkeydown = (event) =>
      onKey(event, {
        ArrowUp: () => this.moveTo(this.current.parent),
        ArrowDown: () => this.moveTo(this.widestChild()),
        ArrowLeft: () => this.moveTo(this.neighbour(-1)),
        ArrowRight: () => this.moveTo(this.neighbour(1)),
        Home: () => this.moveTo(this.root),
        Enter: () => zoom(this.current),
        Backspace: () => zoom(this.zoomed.parent ?? this.root),
      });
  }

  /** @param {Frame} root @param {Frame} zoomed @param {Frame | null} marked @param {boolean[]} matches */
  show(root, zoomed, marked, matches) {
    const moved = zoomed !== this.zoomed;
    const stepped = marked !== this.marked;
    const former = root === this.root && this.current !== this.zoomed && this.current;
    Object.assign(this, { root, zoomed, marked, matches });
    this.layOut();
    // What is under a frame matters more than the dimmed rows above it.
    const top = zoomed.depth * ROW - this.scroller.scrollTop;
    if (moved && (top < 0 || top > this.scroller.clientHeight / 2)) this.scroller.scrollTop = (zoomed.depth - 2) * ROW;
    const frame = [stepped && marked, !moved && former].find((frame) => frame && this.boxOf(frame)) || zoomed;
    const y = frame.depth * ROW - this.scroller.scrollTop;
    if (frame === marked && y > this.scroller.clientHeight * 0.75) {
      this.scroller.scrollTop = frame.depth * ROW - Math.round(this.scroller.clientHeight / 2 / ROW) * ROW;
    }
    this.moveTo(frame);
  }

  /** Return: undefined if it is not drawn. @param {Frame} frame */
  boxOf(frame) {
    return this.rows[frame.depth]?.find((box) => box.frame === frame);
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
      if (frame === this.current && (frame === this.marked || document.activeElement === this.canvas)) {
        pen.lineWidth = 2;
        pen.strokeRect(x + 1, y + 1, Math.max(width - 3, 1), ROW - 3);
      }
      if (frame.layout.reversed && frame.depth >= this.zoomed.depth) this.drawRest(pen, { frame, x, width }, y + ROW);
    }
  }

  /**
   * Reversed, the frames that are too narrow to draw lie side by side, and would look like a hole.
   * @param {CanvasRenderingContext2D} pen @param {Box} box of their parent @param {number} y
   */
  drawRest(pen, { frame, x, width }, y) {
    if (width < NARROWEST_NAMED) return;
    const scale = width / frame.value;
    const rest = frame.children().filter(({ value }) => value * scale < NARROWEST_DRAWN);
    const room = sumOf(rest).value * scale;
    if (room < NARROWEST_NAMED) return;
    const left = x + (rest[0].start - frame.start) * scale;
    pen.fillStyle = colour("panel");
    pen.fillRect(left, y, room - 1, ROW - 1);
    pen.fillStyle = colour("faint");
    pen.fillText(fitName(pen, `${rest.length.toLocaleString("en")} more, too narrow`, room - 8), left + 4, y + ROW / 2);
  }
}

/**
 * Drops the package first, and then the end.
 * @param {CanvasRenderingContext2D} pen @param {string} name @param {number} room
 */
function fitName(pen, name, room) {
  if (pen.measureText(name).width <= room) return name;
  const short = withoutPackage(name);
  const width = pen.measureText(short).width;
  if (width <= room) return short;
  let length = Math.floor((short.length * room) / width);
  while (length > 0 && pen.measureText(`${short.slice(0, length)}…`).width > room) length--;
  return `${short.slice(0, length)}…`;
}
