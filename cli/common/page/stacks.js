// The stacks of a profile in a period, and the pools of their threads.

/**
 * All that one stack, or one stack of one thread, amounts to. Its labels are in `labels`, root first.
 * @typedef {object} Stack
 * @property {number} node
 * @property {Int32Array} labels shared by all stacks
 * @property {number} offset
 * @property {number} length with the class of an allocation or a lock, which is last
 * @property {number} methods the length without that
 * @property {number} thread its name, or 0 if threads are merged
 * @property {number} value sets the width
 * @property {number} other in a diff, the value on the other side
 *
 * @typedef {object} Layout How stacks become a tree.
 * @property {boolean} reversed
 * @property {"" | "pool" | "thread"} group what the first row is
 */

const applicationNames = new Set(data.application);
const NOT_APPLICATION = (nameId("[no application frame]") << KIND_BITS) | KIND_MARKER;

/** @param {number} label */
const isClass = (label) => (label & KIND_MASK) === KIND_CLASS;

/** The labels of every sampled node: `lengths[node]` of them, from `offsets[node]`. */
const pathsOf = remembering((/** @type {boolean} */ applicationOnly) => {
  const { nodes } = data;
  const count = nodes.length / 2;
  const kept = new Uint8Array(count);
  const depths = new Int32Array(count);
  for (let node = 1; node < count; node++) {
    const label = nodes[2 * node + 1];
    kept[node] = Number(!applicationOnly || isClass(label) || applicationNames.has(label >> KIND_BITS));
    depths[node] = depths[node - nodes[2 * node]] + kept[node];
  }
  const offsets = new Int32Array(count);
  const lengths = new Int32Array(count);
  let size = 1;
  for (const { cells } of data.profiles) {
    for (let i = 2; i < cells.length; i += 4) {
      const node = cells[i];
      if (offsets[node]) continue;
      offsets[node] = size;
      lengths[node] = Math.max(depths[node], isClass(nodes[2 * node + 1]) ? 2 : 1);
      size += lengths[node];
    }
  }
  const labels = new Int32Array(size);
  offsets.forEach((offset, leaf) => {
    if (!offset) return;
    labels[offset] = NOT_APPLICATION;
    for (let node = leaf, at = offset + lengths[leaf]; node; node -= nodes[2 * node]) {
      if (kept[node]) labels[--at] = nodes[2 * node + 1];
    }
  });
  return { offsets, lengths, labels };
});

/** @param {number} node @param {number} thread @param {boolean} applicationOnly @returns {Stack} */
function newStack(node, thread, applicationOnly) {
  const { offsets, lengths, labels } = pathsOf(applicationOnly);
  const length = lengths[node];
  const methods = length - Number(isClass(data.nodes[2 * node + 1]));
  return { node, labels, offset: offsets[node], length, methods, thread, value: 0, other: 0 };
}

/** For each thread's name, that of its pool: threads that differ only in their last number, or else in numbers. */
const poolOf = (() => {
  /** @type {Map<number, number>} */
  const pools = new Map();
  for (const { cells } of data.profiles) for (let i = 3; i < cells.length; i += 4) pools.set(cells[i], cells[i]);
  // The digit in "C2" or "G1" is part of a word.
  for (const numbers of [/(?<!\b[A-Z]|\d)\d+(?=\D*$)/, /(?<!\b[A-Z]|\d)\d+/g]) {
    /** @type {Map<string, number[]>} */
    const alike = new Map();
    for (const [thread, pool] of pools) {
      const name = data.names[thread].replace(numbers, "*");
      if (pool === thread && !alike.get(name)?.push(thread)) alike.set(name, [thread]);
    }
    for (const [name, threads] of alike) {
      if (threads.length > 1) threads.forEach((thread) => pools.set(thread, nameId(name)));
    }
  }
  return pools;
})();

/**
 * @param {Profile} profile @param {number} from @param {number} to slots, both included
 * @param {boolean} byThread @param {boolean} applicationOnly
 */
function gatherStacks(profile, from, to, byThread, applicationOnly) {
  /** @type {Map<number, Stack>} */
  const stacks = new Map();
  for (const side of data.diff ? data.profiles : [profile]) {
    const { cells } = side;
    const scale = data.diff ? 1 / ((isRate(side) ? side.seconds : side.snapshots) || 1) : 1;
    for (let i = 0; i < cells.length; i += 4) {
      if (cells[i] < from || cells[i] > to) continue;
      const thread = byThread ? cells[i + 3] : 0;
      const key = thread * data.nodes.length + cells[i + 2];
      let stack = stacks.get(key);
      if (!stack) stacks.set(key, (stack = newStack(cells[i + 2], thread, applicationOnly)));
      if (side === profile) stack.value += cells[i + 1] * scale;
      else stack.other += cells[i + 1] * scale;
    }
  }
  return [...stacks.values()];
}

/**
 * Return: the label in that row, counted from the one under the root; or 0 beyond the stack's end.
 * @param {Stack} stack @param {number} row @param {Layout} layout
 */
function labelAt({ labels, offset, length, thread }, row, { group, reversed }) {
  if (group && row-- === 0) return ((group === "pool" ? (poolOf.get(thread) ?? 0) : thread) << KIND_BITS) | KIND_THREAD;
  return row < length ? labels[offset + (reversed ? length - 1 - row : row)] : 0;
}

/** Return: the labels of the first rows. @param {Stack} stack @param {number} rows @param {Layout} layout */
const labelsOf = (stack, rows, layout) => Array.from({ length: rows }, (_, row) => labelAt(stack, row, layout));

/** @param {Amount[]} amounts @returns {Amount} */
function sumOf(amounts) {
  const sum = { value: 0, other: 0 };
  for (const amount of amounts) addTo(sum, amount);
  return sum;
}

/** @param {Amount} sum @param {Amount} amount */
function addTo(sum, { value, other }) {
  sum.value += value;
  sum.other += other;
}
