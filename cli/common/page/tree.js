// The call tree. A frame's children are found only when it is wide enough to draw, which keeps large profiles quick.

/**
 * All that one stack, or one stack of one thread, amounts to.
 * @typedef {object} Stack
 * @property {number} node
 * @property {number} thread a label, or 0 if threads are merged
 * @property {number} value sets the width
 * @property {number} other in a diff, the value on the other side
 */

/** The labels of every sampled node, root first: `depths[node]` of them, from `offsets[node]`. */
const paths = (() => {
  const { nodes } = data;
  const depths = new Int32Array(nodes.length / 2);
  for (let node = 1; node < depths.length; node++) depths[node] = depths[node - nodes[2 * node]] + 1;
  const offsets = new Int32Array(depths.length);
  let size = 1;
  for (const { cells } of data.profiles) {
    for (let i = 2; i < cells.length; i += 4) {
      if (offsets[cells[i]]) continue;
      offsets[cells[i]] = size;
      size += depths[cells[i]];
    }
  }
  const labels = new Int32Array(size);
  offsets.forEach((offset, leaf) => {
    if (!offset) return;
    for (let node = leaf; node; node -= nodes[2 * node]) labels[offset + depths[node] - 1] = nodes[2 * node + 1];
  });
  return { depths, offsets, labels };
})();

/**
 * Return: the label at that depth, or 0 beyond the stack's end.
 * @param {Stack} stack @param {number} depth @param {boolean} reversed
 */
function labelAt({ node, thread }, depth, reversed) {
  if (thread && depth-- === 0) return thread;
  const length = paths.depths[node];
  return depth < length ? paths.labels[paths.offsets[node] + (reversed ? length - 1 - depth : depth)] : 0;
}

/** A diff compares rates, but a snapshot has none. @param {Profile} profile */
const isRate = (profile) => data.diff && !profile.isSnapshot;

/** @param {Profile} profile @param {Period | null} period @param {boolean} byThread */
function gatherStacks(profile, period, byThread) {
  /** @type {Map<number, Stack>} */
  const stacks = new Map();
  for (const side of data.diff ? data.profiles : [profile]) {
    const { cells } = side;
    const scale = data.diff ? 1 / ((isRate(side) ? side.seconds : side.snapshots) || 1) : 1;
    for (let i = 0; i < cells.length; i += 4) {
      if (period && (cells[i] < period.from || cells[i] > period.to)) continue;
      const node = cells[i + 2];
      const thread = byThread ? (cells[i + 3] << KIND_BITS) | KIND_THREAD : 0;
      const key = thread * paths.depths.length + node;
      let stack = stacks.get(key);
      if (!stack) stacks.set(key, (stack = { node, thread, value: 0, other: 0 }));
      if (side === profile) stack.value += cells[i + 1] * scale;
      else stack.other += cells[i + 1] * scale;
    }
  }
  return [...stacks.values()];
}

/** One name under one caller, however it was compiled. */
class Frame {
  /** @param {Frame | null} parent @param {number} name @param {boolean} reversed */
  constructor(parent, name, reversed) {
    this.parent = parent;
    this.name = name;
    this.reversed = reversed;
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

  /** @param {Stack[]} stacks @param {boolean} reversed */
  static root(stacks, reversed) {
    const root = new Frame(null, 0, reversed);
    for (const stack of stacks) root.add(stack, KIND_MARKER);
    return root;
  }

  /** @param {Stack} stack @param {number} kind */
  add(stack, kind) {
    this.stacks.push(stack);
    this.value += stack.value;
    this.other += stack.other;
    this.kinds[kind] = (this.kinds[kind] ?? 0) + stack.value;
  }

  /** The kind that has most of its value. */
  kind() {
    return this.kinds.reduce((best, value, kind) => (value > (this.kinds[best] ?? 0) ? kind : best), KIND_MARKER);
  }

  /** Return: in the order of their names. @returns {Frame[]} */
  children() {
    if (this.found) return this.found;
    /** @type {Map<number, Frame>} */
    const byName = new Map();
    for (const stack of this.stacks) {
      const label = labelAt(stack, this.depth, this.reversed);
      if (!label) continue;
      const name = label >> KIND_BITS;
      let child = byName.get(name);
      if (!child) byName.set(name, (child = new Frame(this, name, this.reversed)));
      child.add(stack, label & KIND_MASK);
    }
    this.stacks = [];
    this.found = [...byName.values()].filter((child) => child.value > 0);
    this.found.sort((a, b) => (data.names[a.name] < data.names[b.name] ? -1 : 1));
    let start = this.start;
    for (const child of this.found) {
      child.start = start;
      start += child.value;
    }
    return this.found;
  }

  /** Return: the frame of another tree that has the same callers, or the nearest above it. @param {Frame} root */
  counterpart(root) {
    const names = [];
    for (let frame = /** @type {Frame} */ (this); frame.parent; frame = frame.parent) names.push(frame.name);
    let frame = root;
    for (const name of names.reverse()) {
      const child = frame.children().find((candidate) => candidate.name === name);
      if (!child) break;
      frame = child;
    }
    return frame;
  }
}

/**
 * Return: the value of the stacks that hold a matching name, each counted once.
 * @param {Stack[]} stacks @param {boolean[]} matches by name
 */
function matchedValue(stacks, matches) {
  let value = 0;
  for (const stack of stacks) {
    let depth = 0;
    let label;
    do label = labelAt(stack, depth++, false);
    while (label && !matches[label >> KIND_BITS]);
    if (label) value += stack.value;
  }
  return value;
}
