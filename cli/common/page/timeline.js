// Tracks over time, on which a period can be selected.

const TRACK = 24;
const AXIS = 18;
const LABELS = 190;
const NARROW_LABELS = 80;
/** A window that is lower has only the track of the profile. */
const HEIGHT_FOR_ALL_TRACKS = 560;

/**
 * @typedef {object} Track
 * @property {string} name
 * @property {string} fill
 * @property {number[]} amounts by slot; empty if nothing was recorded
 * @property {(amount: number) => string} format
 */

class Timeline {
  /** @param {Times} times @param {(period: Period | null, byKey: boolean) => void} select */
  constructor(times, select) {
    this.times = times;
    this.canvas = /** @type {HTMLCanvasElement} */ (element("timeline"));
    this.recorded = this.bySlot(times.recorded, 2);
    /** @type {Track[]} */
    this.tracks = [];
    /** @type {Period | null} */
    this.period = null;
    this.cursor = 0;
    this.anchor = 0;
    this.hovered = false;
    this.select = select;
    /** The index of the profile's own track. */
    this.own = 0;
    this.listenToPointer();
    this.listenToKeys();
  }

  /** Where the bars start. */
  get left() {
    return this.canvas.clientWidth < 500 ? NARROW_LABELS : LABELS;
  }

  listenToPointer() {
    const { canvas } = this;
    /** @type {number | null} */
    let pressedAt = null;
    /** @type {Period | null} */
    let beforePress = null;
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      pressedAt = event.offsetX;
      beforePress = this.period;
      this.anchor = this.cursor = this.slotAt(pressedAt);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      this.hovered = event.offsetX >= this.left;
      this.cursor = this.slotAt(event.offsetX);
      if (pressedAt !== null) this.period = this.marked();
      this.draw();
    };
    canvas.onpointerup = (event) => {
      if (pressedAt === null) return;
      this.cursor = this.slotAt(event.offsetX);
      this.select(Math.abs(event.offsetX - pressedAt) > 2 ? this.marked() : null, false);
      pressedAt = null;
    };
    canvas.onpointercancel = () => {
      pressedAt = null;
      this.period = beforePress;
      this.draw();
    };
    canvas.onpointerleave = () => {
      this.hovered = false;
      this.draw();
    };
  }

  listenToKeys() {
    const { slots } = this.times;
    this.canvas.onfocus = this.canvas.onblur = () => this.draw();
    this.canvas.onkeydown = (event) => {
      /** @param {number} distance */
      const move = (distance) => () => {
        this.cursor = clamp(this.cursor + distance, 0, slots - 1);
        if (event.shiftKey) return this.select(this.marked(), true);
        this.anchor = this.cursor;
        this.draw();
      };
      onKey(event, {
        ArrowLeft: move(-1),
        ArrowRight: move(1),
        PageUp: move(-Math.ceil(slots / 10)),
        PageDown: move(Math.ceil(slots / 10)),
        Home: move(-slots),
        End: move(slots),
        Escape: () => this.select(null, false),
      });
    };
  }

  marked() {
    return { from: Math.min(this.anchor, this.cursor), to: Math.max(this.anchor, this.cursor) };
  }

  /** Return: the slots that the times touch, or null if they are no period or lie outside. */
  periodOf(from = NaN, to = NaN) {
    const { start, step, slots } = this.times;
    const period = {
      from: Math.max(0, Math.floor((from - start) / step)),
      to: Math.min(slots, Math.ceil((to - start) / step)) - 1,
    };
    return period.from <= period.to ? period : null;
  }

  /** The time at which a slot starts, as --since takes it. @param {number} slot */
  timeOf(slot) {
    return new Date(this.times.start + slot * this.times.step).toISOString().replace(".000", "");
  }

  /** @param {number} x */
  slotAt(x) {
    const { slots } = this.times;
    return clamp(Math.floor(((x - this.left) / (this.canvas.clientWidth - this.left)) * slots), 0, slots - 1);
  }

  /** @param {number[]} cells that start with a slot and an amount @param {number} stride @returns {number[]} */
  bySlot(cells, stride) {
    const amounts = new Array(cells.length ? this.times.slots : 0).fill(0);
    for (let i = 0; i < cells.length; i += stride) amounts[cells[i]] += cells[i + 1];
    return amounts;
  }

  /** Has a track for CPU, one for the profile if that is another, and those of the JVM. @param {Profile} shown */
  show(shown) {
    const { times } = this;
    const seconds = times.step / 1000;
    const cpu = data.profiles.find((profile) => profile.type === "cpu");
    const heap = this.bySlot(times.heap, 2);
    for (let slot = 1; slot < heap.length; slot++) heap[slot] ||= this.recorded[slot] ? heap[slot - 1] : 0;
    /** @param {number} ns */
    const share = (ns) => percent(ns / 1e9 / seconds);
    this.tracks = [
      { name: "CPU", fill: "c2", amounts: this.bySlot(cpu?.cells ?? [], 4), format: share },
      { name: "Heap", fill: "class", amounts: heap, format: formatBytes },
      { name: "GC pauses", fill: "native", amounts: this.bySlot(times.gc, 2), format: formatTime },
      { name: "Safepoints", fill: "kernel", amounts: this.bySlot(times.safepoints, 2), format: formatTime },
      { name: "Throttling", fill: "more", amounts: this.bySlot(times.throttling, 2), format: formatTime },
    ];
    this.own = shown === cpu ? 0 : shown.isSnapshot ? 1 : this.tracks.length;
    if (this.own < this.tracks.length) return;
    this.tracks.push({
      name: data.names[shown.name],
      fill: "java-native",
      amounts: this.bySlot(shown.cells, 4),
      format: (amount) => `${formatAmount(shown, amount / seconds)}/s`,
    });
  }

  /** The local time at which a slot starts. @param {number} slot @param {boolean} dated */
  clock(slot, dated) {
    const time = new Date(this.times.start + slot * this.times.step);
    const local = new Date(time.getTime() - time.getTimezoneOffset() * 60000).toISOString().replace("T", " ");
    return local.slice(dated ? 0 : 11, this.times.step < 1000 ? 21 : 19);
  }

  crossesDays() {
    return this.clock(0, true).slice(0, 10) !== this.clock(this.times.slots, true).slice(0, 10);
  }

  /** @param {Period | null} period */
  describe(period) {
    const { from, to } = period ?? { from: 0, to: this.times.slots - 1 };
    const zone = new Intl.DateTimeFormat("en", { timeZoneName: "short" })
      .formatToParts(this.times.start)
      .find((part) => part.type === "timeZoneName");
    return `${this.clock(from, true)} to ${this.clock(to + 1, this.crossesDays())} ${zone?.value ?? ""}`;
  }

  draw() {
    const { slots } = this.times;
    const { left } = this;
    const tracks = innerHeight < HEIGHT_FOR_ALL_TRACKS ? [this.tracks[this.own]] : this.tracks;
    const height = tracks.length * TRACK;
    const pen = startDrawing(this.canvas, height + AXIS);
    const right = this.canvas.clientWidth;
    const pointing = this.hovered || this.canvas.matches(":focus-visible");
    /** @param {number} slot */
    const xOf = (slot) => Math.round(left + ((right - left) * slot) / slots);
    /** @param {number} from @param {number} end @param {number} y @param {number} size */
    const bar = (from, end, y, size) => pen.fillRect(xOf(from), y, xOf(end) - xOf(from), size);
    /** @param {string} words @param {number} x @param {number} y @param {CanvasTextAlign} align */
    const write = (words, x, y, align, fill = "faint") => {
      pen.fillStyle = colour(fill);
      pen.textAlign = align;
      pen.fillText(words, x, y);
    };

    tracks.forEach(({ name, fill, amounts, format }, index) => {
      const bottom = (index + 1) * TRACK - 2;
      const peak = Math.max(0, ...amounts);
      pen.fillStyle = colour("panel");
      this.recorded.forEach((ns, slot) => ns && bar(slot, slot + 1, bottom, 2 - TRACK));
      pen.fillStyle = colour(fill);
      amounts.forEach((value, slot) => value && bar(slot, slot + 1, bottom, -Math.ceil((value / peak) * (TRACK - 2))));
      const reading = !amounts.length ? "none recorded" : pointing ? format(amounts[this.cursor]) : `max ${format(peak)}`;
      write(fitName(pen, name, NARROW_LABELS), 0, bottom - 10, "left", "ink");
      if (left === LABELS) write(reading, left - 8, bottom - 10, "right");
    });

    const ticks = Math.max(1, Math.floor((right - left) / 170));
    const y = height + AXIS / 2;
    const tickWidth = pen.measureText(this.clock(0, this.crossesDays())).width + 4;
    for (let slot = 0; xOf(slot) < right - tickWidth; slot += Math.ceil(slots / ticks)) {
      write(this.clock(slot, this.crossesDays()), xOf(slot) + 4, y, "left");
      pen.fillRect(xOf(slot), height, 1, AXIS - 4);
    }
    const step = formatTime(this.times.step * 1e6);
    const hint = left === LABELS ? `${step} a bar; drag to select` : `${step} a bar`;
    write(pointing ? this.clock(this.cursor, left === LABELS && this.crossesDays()) : hint, 0, y, "left");

    pen.fillStyle = pen.strokeStyle = colour("accent");
    if (this.period) {
      const { from, to } = this.period;
      pen.strokeRect(xOf(from) + 0.5, 0.5, xOf(to + 1) - xOf(from) - 1, height - 2);
      pen.globalAlpha = 0.15;
      bar(from, to + 1, 0, height - 1);
    }
    pen.globalAlpha = 0.35;
    if (pointing) bar(this.cursor, this.cursor + 1, 0, height - 1);
  }
}
