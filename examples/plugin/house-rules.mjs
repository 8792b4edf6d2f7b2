// @ts-check
// A plugin with a generator, a rule and a reporter: shakedown run --plugin house-rules.mjs -- node server.js
import { createInterface } from "node:readline";

/** @typedef {{name: string, inputSchema: {properties?: Record<string, {type?: string}>}}} Tool */
/** @typedef {{tool: string, reply: {result?: {isError?: boolean, content?: {type: string, text?: string}[]}} | null}} Exchange */

/** @param {Tool} tool @returns {object} a call in which every text is a space */
function blankCall({ name, inputSchema }) {
  const texts = Object.entries(inputSchema.properties ?? {}).filter(([, schema]) => schema.type === "string");
  const params = { name, arguments: Object.fromEntries(texts.map(([key]) => [key, " "])) };
  return { class: name, steps: [{ method: "tools/call", params }] };
}

/** @param {Exchange} exchange @returns {boolean} */
function saysNothing({ reply }) {
  const result = reply?.result;
  return !result?.isError && Array.isArray(result?.content) && result.content.every((block) => block?.text?.trim?.() === "");
}

/** @type {Record<string, (params: any) => object>} */
const methods = {
  describe: () => ({
    protocolVersion: 1,
    generators: [{ name: "blanks", description: "calls in which every text is a space" }],
    rules: [{ id: "house.blank-result", severity: "low", title: "A tool succeeds and says nothing", fix: "Say what happened.", methods: ["tools/call"] }],
    reporters: [{ name: "count", file: "count.txt" }],
  }),
  plan: (/** @type {{tools: Tool[]}} */ { tools }) => ({ cases: tools.map(blankCall) }),
  check: (/** @type {{exchanges: Exchange[]}} */ { exchanges }) => ({
    saw: true,
    findings: exchanges.flatMap((each, exchange) =>
      saysNothing(each) ? [{ exchange, cause: "blank", message: `${each.tool} returned only white space.` }] : [],
    ),
  }),
  report: (/** @type {{findings: object[]}} */ { findings }) => ({ text: `${findings.length}\n` }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  try {
    console.log(JSON.stringify({ id, result: methods[method](params) }));
  } catch (error) {
    console.log(JSON.stringify({ id, error: String(error) }));
  }
}
