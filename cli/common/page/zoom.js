// A zoom is a choice of stacks: by their pool, thread, outermost frames, class and innermost frames. So it outlasts a
// change of the profile, the period or the direction. What a tree cannot show as its top rows narrows that tree.

/**
 * @typedef {"pool" | "thread" | "under" | "class" | "ending"} ZoomKey
 *
 * @typedef {object} Step What one key of the address comes to.
 * @property {ZoomKey} key
 * @property {string} wanted the last name that was asked for
 * @property {number[]} names as far as any stack has them
 * @property {boolean} isWhole
 * @property {Stack[]} stacks those that are left after it
 */

/** For each key, the name that a stack has at a position, or 0. @type {Record<ZoomKey, (stack: Stack, i: number) => number>} */
const ZOOM_NAMES = {
  pool: ({ thread }, i) => (i ? 0 : (poolOf.get(thread) ?? 0)),
  thread: ({ thread }, i) => (i ? 0 : thread),
  under: ({ labels, offset, length }, i) => (i < length ? labels[offset + i] >> KIND_BITS : 0),
  class: ({ labels, offset, length, methods }, i) => (i || methods === length ? 0 : labels[offset + methods] >> KIND_BITS),
  ending: ({ labels, offset, methods }, i) => (i < methods ? labels[offset + methods - 1 - i] >> KIND_BITS : 0),
};
const ZOOM_KEYS = /** @type {ZoomKey[]} */ (Object.keys(ZOOM_NAMES));
const NO_ZOOM = Object.fromEntries(ZOOM_KEYS.map((key) => [key, ""]));

/** @param {ZoomKey} key */
const isPath = (key) => key === "under" || key === "ending";

/** @type {number[]} */
const nameHashes = [];

/** Of the names' text, so that a link also fits a page that was made later. @param {number} hash @param {number} name */
function extendHash(hash, name) {
  /** @type {(hash: number, value: number) => number} */
  const mix = (hash, value) => Math.imul(hash ^ (hash >>> 15) ^ value, 0x9e3779b1) >>> 0;
  nameHashes[name] ??= [...data.names[name]].reduce((sum, letter) => mix(sum, letter.codePointAt(0) ?? 0), 1);
  return mix(hash, nameHashes[name]);
}

/** A path of a hundred frames is too long for a link, so it is its last name and a hash of all. @param {number[]} names */
function pathText(names) {
  if (!names.length) return "";
  return `${data.names[names[names.length - 1]]}~${names.reduce(extendHash, 0).toString(36).padStart(7, "0")}`;
}

/**
 * Looks in every profile and period. Without a hash that is known, the path is the widest to that name in `stacks`.
 * @param {ZoomKey} key @param {string} text @param {Stack[]} stacks @param {boolean} applicationOnly
 */
function parseZoom(key, text, stacks, applicationOnly) {
  const [, wanted = text, hash = ""] = (isPath(key) && text.match(/^(.*)~([0-9a-z]{7})$/s)) || [];
  const last = nameIds.get(wanted);
  if (!last || !isPath(key)) return { wanted, names: last ? [last] : [] };
  const nameAt = ZOOM_NAMES[key];
  /** @param {Stack} stack @param {number} length */
  const found = (stack, length) => ({ wanted, names: Array.from({ length }, (_, i) => nameAt(stack, i)) });
  const { offsets } = pathsOf(applicationOnly);
  const sought = parseInt(hash, 36);
  for (let node = 1; hash && node < offsets.length; node++) {
    const stack = offsets[node] && newStack(node, 0, applicationOnly);
    for (let i = 0, sum = 0, name; stack && (name = nameAt(stack, i)); i++) {
      sum = extendHash(sum, name);
      if (sum === sought && name === last) return found(stack, i + 1);
    }
  }
  const only = data.names.map((_, name) => name === last);
  const [widest] = findMatches(stacks, only, { group: "", reversed: key === "ending" }).list;
  if (!widest) return { wanted, names: [] };
  const { stack, depth } = widest;
  return found(stack, key === "ending" ? depth - (stack.length - stack.methods) : depth);
}

/**
 * Keeps the stacks that share the longest start of the path that any has.
 * @param {ZoomKey} key @param {string} text @param {Stack[]} stacks @param {boolean} applicationOnly @returns {Step}
 */
function takeStep(key, text, stacks, applicationOnly) {
  if (!text) return { key, wanted: "", names: [], isWhole: true, stacks };
  const { wanted, names } = parseZoom(key, text, stacks, applicationOnly);
  const nameAt = ZOOM_NAMES[key];
  let longest = 0;
  const shared = stacks.map((stack) => {
    let length = 0;
    while (length < names.length && nameAt(stack, length) === names[length]) length++;
    if (stack.value > 0) longest = Math.max(longest, length);
    return length;
  });
  const isWhole = longest > 0 && longest === names.length;
  return { key, wanted, names: names.slice(0, longest), isWhole, stacks: stacks.filter((_, i) => shared[i] >= longest) };
}

/** Return: the keys that are the rows of a tree, from the top. @param {Layout} layout @param {Stack[]} stacks */
function axisOf({ group, reversed }, stacks) {
  /** @type {ZoomKey[]} */
  const axis = group ? [group] : [];
  if (reversed && stacks.some(({ length, methods }) => methods < length)) axis.push("class");
  return axis.concat(reversed ? "ending" : "under");
}

/** Return: the zoom to the frame that these labels lead to. @param {number[]} labels @param {Layout} layout */
function zoomTo(labels, { group, reversed }) {
  const names = labels.map((label) => label >> KIND_BITS);
  const nextName = () => data.names[names.shift() ?? -1] ?? "";
  /** @type {State} */
  const zoom = group ? { [group]: nextName() } : {};
  if (reversed) zoom.class = isClass(labels[Number(!!group)] ?? 0) ? nextName() : "";
  zoom[reversed ? "ending" : "under"] = pathText(names);
  return zoom;
}

/**
 * Return: the step's path among all frames, or among the application's, whichever it is not in now.
 * @param {Step} step @param {boolean} toApplication
 */
function carryPath({ key, names, stacks }, toApplication) {
  let left = names.filter((name) => applicationNames.has(name));
  if (toApplication || !left.length) return pathText(left);
  const widest = newStack(stacks.reduce((a, b) => (b.value > a.value ? b : a)).node, 0, false);
  const path = [];
  for (let name; left.length && (name = ZOOM_NAMES[key](widest, path.length)); path.push(name)) {
    if (name === left[0]) left = left.slice(1);
  }
  return pathText(path);
}
