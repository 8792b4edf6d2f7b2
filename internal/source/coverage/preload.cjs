// @ts-check
// Loaded into a Node server by NODE_OPTIONS. Each line on its socket is answered with the blocks that are new since the last.
"use strict";
const fs = require("node:fs");
const inspector = require("node:inspector");
const net = require("node:net");
const path = require("node:path");
const url = require("node:url");

/** @typedef {{startOffset: number, endOffset: number, count: number}} Range */
/** @typedef {{file: string, starts: number[], numbers: number[], seen: Set<number>}} Source */

/** @param {string} file @returns {string} the folder of the installed package that holds the file, or "" */
function packageOf(file) {
  return /^.*\/node_modules\/(@[^/]+\/)?[^/]+\//.exec(file)?.[0] ?? "";
}

/** @returns {string} */
function entryPackage() {
  try {
    return packageOf(fs.realpathSync(process.argv[1]));
  } catch {
    return "";
  }
}

const ownPackage = entryPackage();

/** @param {string} address @returns {Source | null} the server's own file, with where each line of code starts */
function load(address) {
  const file = address.startsWith("file:") ? url.fileURLToPath(address) : address;
  if (!path.isAbsolute(file) || file === __filename || ![ownPackage, ""].includes(packageOf(file)) || !fs.existsSync(file)) return null;
  /** @type {Source} */
  const source = { file, starts: [], numbers: [], seen: new Set() };
  let offset = 0;
  for (const [index, line] of fs.readFileSync(file, "utf8").split("\n").entries()) {
    if (!/^\s*(\/\/|\/?\*|[\])};,\s]*$)/.test(line)) {
      source.starts.push(offset + line.search(/\S/));
      source.numbers.push(index + 1);
    }
    offset += line.length + 1;
  }
  return source;
}

/** @param {Range[]} ranges nested, the innermost deciding @returns {[number, number][]} the stretches that ran */
function stretches(ranges) {
  /** @type {[number, number][]} */
  const ran = [];
  /** @type {Range[]} */
  const open = [];
  let at = 0;
  /** @param {number} to */
  const advance = (to) => {
    const last = ran.at(-1);
    if (to > at && open.at(-1)?.count) last?.[1] === at ? (last[1] = to) : ran.push([at, to]);
    at = Math.max(at, to);
  };
  ranges.sort((a, b) => a.startOffset - b.startOffset || b.endOffset - a.endOffset);
  for (const range of [...ranges, { startOffset: Infinity, endOffset: Infinity, count: 0 }]) {
    for (let top; (top = open.at(-1)) && top.endOffset <= range.startOffset; open.pop()) advance(top.endOffset);
    advance(range.startOffset);
    open.push(range);
  }
  return ran;
}

/** @param {number[]} sorted @param {number} value @returns {number} the index of the first that is not less */
function firstFrom(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    sorted[middle] < value ? (low = middle + 1) : (high = middle);
  }
  return low;
}

/** @type {Map<string, Source | null>} */
const sources = new Map();

/** @param {import("node:inspector").Profiler.ScriptCoverage} script @returns {object[]} */
function newBlocks(script) {
  const isNew = !sources.has(script.url);
  if (isNew) sources.set(script.url, load(script.url));
  const source = sources.get(script.url);
  if (!source) return [];
  /** @type {object[]} */
  const blocks = isNew ? source.numbers.map((line) => ({ file: source.file, firstLine: line, lastLine: line, exists: true })) : [];
  for (const [start, end] of stretches(script.functions.flatMap((each) => each.ranges))) {
    const id = start * 2 ** 26 + end;
    if (source.seen.has(id)) continue;
    source.seen.add(id);
    blocks.push({ file: source.file, firstLine: 0, lastLine: 0, id });
    for (const line of source.numbers.slice(firstFrom(source.starts, start), firstFrom(source.starts, end))) {
      if (!source.seen.has(-line)) blocks.push({ file: source.file, firstLine: line, lastLine: line, id: 0 });
      source.seen.add(-line);
    }
  }
  return blocks;
}

if (require("node:worker_threads").isMainThread && !/\/(npm|pnpm|yarn|corepack)\/$/.test(ownPackage)) {
  const session = new inspector.Session();
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  // In a PID namespace, /proc knows the process by the id that is seen from outside.
  const address = path.join(__dirname, fs.existsSync("/proc/self") ? fs.readlinkSync("/proc/self") : String(process.pid));
  fs.rmSync(address, { force: true });
  const server = net.createServer((socket) => {
    socket.unref().on("error", () => {});
    socket.on("data", () => {
      session.post("Profiler.takePreciseCoverage", (error, taken) => {
        socket.write(JSON.stringify(error ? [] : taken.result.flatMap(newBlocks)) + "\n");
      });
    });
  });
  server.on("error", (error) => console.error("shakedown: no coverage:", error.message));
  server.listen(address).unref();
}
