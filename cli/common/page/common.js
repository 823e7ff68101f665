"use strict";
// The page's data, and what its parts share. html.c joins these files into one script, this one first.

/**
 * @typedef {object} Profile
 * @property {string} type
 * @property {number} rank of its type
 * @property {string} unit
 * @property {boolean} isSnapshot
 * @property {number} name
 * @property {number} side 1 for the "after" of a diff
 * @property {number} seconds the time that its side covers
 * @property {number} snapshots of the live heap, on its side
 * @property {number[]} cells fours of slot, amount, node and thread name
 *
 * @typedef {object} Times Tracks are pairs of slot and amount.
 * @property {number} start epoch milliseconds
 * @property {number} step milliseconds in a slot
 * @property {number} slots
 * @property {number[]} recorded
 * @property {number[]} heap
 * @property {number[]} gc
 * @property {number[]} safepoints
 * @property {number[]} throttling
 *
 * @typedef {object} Finding
 * @property {string} title
 * @property {string} text
 * @property {string} type the profile that shows it, or ""
 * @property {string} method the one to look at, or ""
 * @property {number} from epoch milliseconds
 * @property {number} to
 *
 * @typedef {object} Data
 * @property {boolean} diff
 * @property {number} damaged
 * @property {string[]} services
 * @property {string} filter the options that left samples out
 * @property {Finding[]} findings
 * @property {string[]} names
 * @property {number[]} application the names of its methods
 * @property {number[]} nodes pairs of the distance back to the parent, and a label
 * @property {Profile[]} profiles
 * @property {Times} [timeline]
 *
 * @typedef {{from: number, to: number}} Period Slots, both included.
 * @typedef {{value: number, other: number}} Amount `other` is that of the other side of a diff.
 */

/** A label is a name's index, shifted by this, plus an index in KINDS. */
const KIND_BITS = 4;
const KIND_MASK = (1 << KIND_BITS) - 1;
/** The colour's name in the style sheet, and the legend's words. */
const KINDS = [
  ["interpreted", "Interpreted"],
  ["c1", "C1 compiled"],
  ["c2", "C2 compiled"],
  ["inlined", "Inlined"],
  ["java-native", "Native method"],
  ["native", "Native"],
  ["kernel", "Kernel"],
  ["stub", "JVM stub"],
  ["marker", "Note"],
  ["class", "Class"],
  ["thread", "Thread"],
];
const KIND_MARKER = 8;
const KIND_CLASS = 9;
const KIND_THREAD = 10;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Data} */
const data = JSON.parse(element("data").textContent ?? "");

/**
 * Appends an element that holds only text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent @param {Tag} tag
 */
function append(parent, tag, text = "", className = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  if (className) child.className = className;
  return child;
}

const nameIds = new Map(data.names.map((name, id) => [name, id]));

/** Adds the name if it is new. @param {string} name */
function nameId(name) {
  if (!nameIds.has(name)) nameIds.set(name, data.names.push(name) - 1);
  return nameIds.get(name) ?? 0;
}

/** @param {string} name */
const withoutPackage = (name) => name.replace(/^([a-z_][a-z0-9_]*\.)+(?=[A-Z])/, "");

/**
 * Return: a function that calls `compute` only when its inputs differ from those of the last call.
 * @template {unknown[]} Inputs @template Result
 * @param {(...inputs: Inputs) => Result} compute @returns {(...inputs: Inputs) => Result}
 */
function remembering(compute) {
  /** @type {{inputs: Inputs, result: Result} | null} */
  let last = null;
  return (...inputs) => {
    if (!last || inputs.some((input, i) => input !== last?.inputs[i])) last = { inputs, result: compute(...inputs) };
    return last.result;
  };
}

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** @param {number} value */
const digits = (value) => String(Number(value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0)));

/** @param {number} share */
const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** @param {number} value @param {number} factor @param {string[]} units */
function scaled(value, factor, units) {
  let unit = 0;
  for (; value >= factor && unit < units.length - 1; unit++) value /= factor;
  return `${digits(value)} ${units[unit]}`;
}

/** @param {number} ns */
function formatTime(ns) {
  return ns < 600e9 ? scaled(ns, 1000, ["ns", "µs", "ms", "s"]) : scaled(ns / 60e9, 60, ["min", "h"]);
}

/** @param {number} bytes */
const formatBytes = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

/** @param {Profile} profile @param {number} amount */
function formatAmount({ type, unit }, amount) {
  if (unit === "count") return type === "probe" ? `${digits(amount)} hits` : digits(amount);
  return unit === "bytes" ? formatBytes(amount) : formatTime(amount);
}

/** A diff compares rates, but a snapshot has none. @param {Profile} profile */
const isRate = (profile) => data.diff && !profile.isSnapshot;

/** @param {Profile} profile @param {number} amount */
const formatShown = (profile, amount) => formatAmount(profile, amount) + (isRate(profile) ? "/s" : "");

/** In a diff: before and after. @param {Profile} profile @param {Amount} amount */
const sidesOf = (profile, { value, other }) => (profile.side ? [other, value] : [value, other]);

/** @param {number} before @param {number} after */
function formatChange(before, after) {
  if (!before || !after) return before ? "gone" : after ? "new" : "";
  return `${after < before ? "" : "+"}${percent(after / before - 1)}`;
}

/** @param {number} value @param {number} low @param {number} high */
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/**
 * Clears the canvas, and sizes it for the screen's pixels.
 * @param {HTMLCanvasElement} canvas @param {number} height
 */
function startDrawing(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

/**
 * Runs the action of a key, unless the browser has a use for the combination.
 * @param {KeyboardEvent} event @param {Record<string, () => void>} actions
 */
function onKey(event, actions) {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
  if (event.key === "Escape" && element("help").matches(":popover-open")) return;
  event.preventDefault();
  event.stopPropagation();
  actions[event.key]();
}
