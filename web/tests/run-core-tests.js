// Runs the wasm-bindgen-test cases of one module, given the path of its Node bindings.

import { createRequire } from "node:module";

// What wasm-bindgen-test expects of its runner.
globalThis.__wbgtest_og_console_log = console.log;
globalThis.__wbg_test_invoke = (test) => test();

const bindings = createRequire(import.meta.url)(process.argv[2]);
const tests = Object.entries(bindings.__wasm).filter(([name]) => name.startsWith("__wbgt_"));
if (tests.length === 0) {
  throw new Error("no test was built for wasm: see web/test-attribute for the line that it takes");
}
const passed = await new bindings.WasmBindgenTestContext(false).run(tests.map(([, test]) => test));
process.exit(passed ? 0 : 1);
