// Finding names, and every frame that has one of them, whether or not it is wide enough to draw.

/**
 * A frame, given as one stack that passes through it. Its amount is that of them all.
 * @typedef {Amount & {stack: Stack, depth: number}} Match
 */

/**
 * As with --frame, * is any text, and ^ and $ at the ends are those of the name.
 * @param {string} pattern @returns {(name: string) => boolean}
 */
function matcher(pattern) {
  const fromStart = pattern.startsWith("^");
  const toEnd = pattern.endsWith("$");
  const parts = pattern.slice(Number(fromStart), toEnd ? -1 : undefined).split("*");
  return (name) => {
    let end = 0;
    return parts.every((part, i) => {
      const start = toEnd && i === parts.length - 1 ? name.length - part.length : name.indexOf(part, end);
      if (start < end || !name.startsWith(part, start) || (fromStart && i === 0 && start > 0)) return false;
      end = start + part.length;
      return true;
    });
  };
}

/**
 * Takes a line of a stack trace too, such as "at java.base/java.util.HashMap.put(HashMap.java:618)".
 * @param {string} query @returns {boolean[]} by name; empty if there is nothing to look for
 */
function matchNames(query) {
  const text = query.trim().toLowerCase();
  const traced = text.match(/^(?:at\s+)?(?:[^\s(]*\/)?([^\s(/]+)(?:\([^()]*\)|:\d+)$/)?.[1];
  const fits = matcher(text);
  if (!text) return [];
  // The $ of a nested class is no anchor, so the text also counts as it stands.
  return data.names.map((name, id) => {
    const lower = name.toLowerCase();
    return id > 0 && (fits(lower) || lower.includes(text) || (!!traced && lower.endsWith(traced)));
  });
}

/**
 * A method that is under itself counts only at the top, so that recursion is one match.
 * Return: the matches, widest first, and the amount of the stacks that have any, each counted once.
 * @param {Stack[]} stacks @param {boolean[]} names @param {Layout} layout
 */
function findMatches(stacks, names, layout) {
  /** @type {Match[]} */
  const list = [];
  const above = new Uint8Array(data.names.length);

  /** @typedef {{stack: Stack, end: number}} Holder `end` is the depth of its last match. */
  /** @param {Holder[]} holders of one frame @param {number} depth of that frame @param {number} name */
  function visit(holders, depth, name) {
    const isMatch = names[name] && !above[name];
    if (isMatch) {
      const match = { stack: holders[0].stack, depth, value: 0, other: 0 };
      for (const { stack } of holders) addTo(match, stack);
      list.push(match);
      above[name] = 1;
    }
    if (holders.length === 1) {
      if (holders[0].end > depth) visit(holders, depth + 1, labelAt(holders[0].stack, depth, layout) >> KIND_BITS);
    } else {
      /** @type {Map<number, Holder[]>} */
      const children = new Map();
      for (const holder of holders) {
        const child = holder.end > depth && labelAt(holder.stack, depth, layout) >> KIND_BITS;
        if (child && !children.get(child)?.push(holder)) children.set(child, [holder]);
      }
      for (const [child, group] of children) visit(group, depth + 1, child);
    }
    if (isMatch) above[name] = 0;
  }

  /** @type {Holder[]} */
  const holders = [];
  for (const stack of names.length ? stacks : []) {
    let end = stack.length + Number(!!layout.group);
    while (end > 0 && !names[labelAt(stack, end - 1, layout) >> KIND_BITS]) end--;
    if (end) holders.push({ stack, end });
  }
  visit(holders, 0, 0);
  // Both sides of a diff have the same order.
  list.sort((a, b) => Math.max(b.value, b.other) - Math.max(a.value, a.other));
  return { list, amount: sumOf(holders.map(({ stack }) => stack)) };
}
