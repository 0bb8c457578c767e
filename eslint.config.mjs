// The viewer's scripts are joined into one, so each may use what the others declare at their top level.
import { readdirSync, readFileSync } from "node:fs";
import js from "@eslint/js";
import globals from "globals";

const FOLDER = "tensix_sim/views/viewer";
const scripts = readdirSync(FOLDER).filter((name) => name.endsWith(".js"));
const declaredIn = (name) =>
  [...readFileSync(`${FOLDER}/${name}`, "utf8").matchAll(/^(?:const|let|class|function) (\w+)/gm)].map(
    ([, declared]) => [declared, "readonly"],
  );

export default scripts.map((name) => ({
  files: [`${FOLDER}/${name}`],
  languageOptions: {
    sourceType: "script",
    globals: {
      ...globals.browser,
      ...Object.fromEntries(scripts.filter((other) => other !== name).flatMap(declaredIn)),
    },
  },
  rules: {
    ...js.configs.recommended.rules,
    "no-unused-vars": ["error", { vars: "local" }],
    eqeqeq: "error",
    "prefer-const": "error",
    "no-eval": "error",
    "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "insertAdjacentHTML" }],
  },
}));
