// Runs a WASI program under Node: node run_wasi.mjs PROGRAM.wasm ARGUMENTS...
import { readFileSync } from 'node:fs';
import { WASI } from 'node:wasi';

const [, , ...args] = process.argv;
// With no variable at all, Node's environ_get fails.
const host = new WASI({ version: 'preview1', args, env: { LANG: 'C' } });
const module = new WebAssembly.Module(readFileSync(args[0]));
process.exitCode = host.start(new WebAssembly.Instance(module, host.getImportObject()));
