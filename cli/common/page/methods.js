// Stacks added up by method, as `ringprof top` does it.

/**
 * @typedef {{name: number, self: Amount, total: Amount, lastStack: Stack | null}} Method
 * @typedef {Amount & {name: number, isClass: boolean, lastStack: Stack | null}} Neighbour
 */

/** A method that recurs counts once in a stack. @param {Stack[]} stacks */
function tallyMethods(stacks) {
  /** @type {Method[]} */
  const byName = new Array(data.names.length).fill(null);
  for (const stack of stacks) {
    for (let i = 0; i < stack.methods; i++) {
      const name = stack.labels[stack.offset + i] >> KIND_BITS;
      const method = (byName[name] ??= { name, self: sumOf([]), total: sumOf([]), lastStack: null });
      if (method.lastStack !== stack) addTo(method.total, stack);
      if (i === stack.methods - 1) addTo(method.self, stack);
      method.lastStack = stack;
    }
  }
  return byName.filter((method) => method);
}

/**
 * Return: the direct callers (-1) or callees (1) of a method, largest first, each counted once in a stack.
 * @param {Stack[]} stacks @param {number} method @param {number} direction
 */
function tallyNeighbours(stacks, method, direction) {
  /** @type {Map<number, Neighbour>} */
  const byName = new Map();
  for (const stack of stacks) {
    const { labels, offset, length, methods } = stack;
    for (let i = 0; i < methods; i++) {
      if (labels[offset + i] >> KIND_BITS !== method || i + direction < 0 || i + direction >= length) continue;
      const label = labels[offset + i + direction];
      const name = label >> KIND_BITS;
      const neighbour = byName.get(name) ?? { name, isClass: isClass(label), value: 0, other: 0, lastStack: null };
      if (neighbour.lastStack !== stack) addTo(neighbour, stack);
      neighbour.lastStack = stack;
      byName.set(name, neighbour);
    }
  }
  return [...byName.values()].sort((a, b) => Math.max(b.value, b.other) - Math.max(a.value, a.other));
}
