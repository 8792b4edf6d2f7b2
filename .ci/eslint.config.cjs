// CommonJS, so that NODE_PATH can supply the packages from outside the checkout.
const js = require("@eslint/js");
const globals = require("globals");

const page = ["internal/output/render/page/*.js"];

module.exports = [
  js.configs.recommended,
  { ignores: page, languageOptions: { globals: globals.nodeBuiltin } },
  { files: page, languageOptions: { globals: globals.browser, sourceType: "script" } },
  { files: ["**/*.cjs"], languageOptions: { globals: globals.node } },
];
