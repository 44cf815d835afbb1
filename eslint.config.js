import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

const CONSOLE = "crates/statekeep-server/console/**";
const AS_TEXT = "Stored text must stay text: build elements with h().";

export default [
  { ignores: ["**/target/", "**/.venv/", "bindings/node/dist/", "examples/*/dist/"] },
  js.configs.recommended,
  ...typescript.configs.recommended.map((rules) => ({ ...rules, files: ["**/*.{ts,cts,mts}"] })),
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: [CONSOLE], languageOptions: { globals: globals.node } },
  {
    files: [`${CONSOLE}/*.js`],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-eval": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: AS_TEXT,
        })),
      ],
    },
  },
  // What these tests evaluate runs in the page.
  {
    files: ["crates/statekeep-server/browser/*.js"],
    languageOptions: { globals: globals.browser },
  },
];
