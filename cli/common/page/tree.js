// The call tree. A frame's children are found only when it is wide enough to draw, which keeps large profiles quick.

/** One name under one caller, however it was compiled. */
class Frame {
  /** @param {Frame | null} parent @param {number} label of its first stack @param {Layout} layout */
  constructor(parent, label, layout) {
    this.parent = parent;
    this.label = label;
    this.name = label >> KIND_BITS;
    this.layout = layout;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** The sum of all values to its left. */
    this.start = 0;
    this.value = 0;
    this.other = 0;
    /** @type {number[]} The value by kind of frame. */
    this.kinds = [];
    /** @type {Stack[]} Until the children are found. */
    this.stacks = [];
    /** @type {Frame[] | null} */
    this.found = null;
  }

  /** @param {Stack[]} stacks @param {Layout} layout */
  static root(stacks, layout) {
    const root = new Frame(null, 0, layout);
    for (const stack of stacks) root.add(stack, KIND_MARKER);
    return root;
  }

  /** @param {Stack} stack @param {number} kind */
  add(stack, kind) {
    this.stacks.push(stack);
    addTo(this, stack);
    this.kinds[kind] = (this.kinds[kind] ?? 0) + stack.value;
  }

  /** The kind that has most of its value. */
  kind() {
    return this.kinds.reduce((best, value, kind) => (value > (this.kinds[best] ?? 0) ? kind : best), KIND_MARKER);
  }

  /** Return: in the order of their names; but reversed, where the question is what is hottest, the widest first. */
  children() {
    if (this.found) return this.found;
    /** @type {Map<number, Frame>} */
    const byName = new Map();
    for (const stack of this.stacks) {
      const label = labelAt(stack, this.depth, this.layout);
      if (!label) continue;
      let child = byName.get(label >> KIND_BITS);
      if (!child) byName.set(label >> KIND_BITS, (child = new Frame(this, label, this.layout)));
      child.add(stack, label & KIND_MASK);
    }
    this.stacks = [];
    this.found = [...byName.values()].filter((child) => child.value > 0);
    this.found.sort((a, b) => (data.names[a.name] < data.names[b.name] ? -1 : 1));
    if (this.layout.reversed) this.found.sort((a, b) => b.value - a.value);
    let start = this.start;
    for (const child of this.found) {
      child.start = start;
      start += child.value;
    }
    return this.found;
  }

  /** Return: the frames from the one under the root to this one. */
  path() {
    const frames = [];
    for (let frame = /** @type {Frame} */ (this); frame.parent; frame = frame.parent) frames.push(frame);
    return frames.reverse();
  }

  /** Return: the frame that these names lead to, or the nearest above it. @param {number[]} names */
  descend(names) {
    let frame = /** @type {Frame} */ (this);
    for (const name of names) {
      const child = frame.children().find((candidate) => candidate.name === name);
      if (!child) break;
      frame = child;
    }
    return frame;
  }
}
