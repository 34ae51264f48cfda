// Answers the commands `instantiate` and `call` of driver.c under Node. Its arguments are the
// modules. A call also has the export's signature, before the arguments. Where JavaScript cannot
// pass a value, the answer is `skipped`; an object is `object`, and any NaN is `nan`.
import { readFileSync } from 'node:fs';

const instances = [];
const view = new DataView(new ArrayBuffer(8));
const digits = (bits) => bits.toString(16).padStart(32, '0');

function read(letter, word) {
  if (letter === 'r') return null;
  view.setBigUint64(0, BigInt.asUintN(64, BigInt(`0x${word}`)), true);
  const getter = { i: 'getInt32', l: 'getBigInt64', f: 'getFloat32', d: 'getFloat64' }[letter];
  return getter && view[getter](0, true);
}

function write(letter, value) {
  if (letter === 'r') {
    if (typeof value === 'number') return `i31:${value & 0x7fffffff}`;
    return value === null ? 'null' : 'object';
  }
  if (Number.isNaN(value)) return 'nan';
  view.setBigUint64(0, 0n);
  view[{ i: 'setInt32', l: 'setBigInt64', f: 'setFloat32', d: 'setFloat64' }[letter]](0, value, true);
  return digits(view.getBigUint64(0, true));
}

function hashOf(memory) {
  const words = new Uint32Array(memory.buffer);
  let hash = words.length / (1 << 14);
  for (let index = 0; index < words.length; ++index) {
    if (words[index] !== 0) hash = (Math.imul(hash, 31) + (words[index] ^ index)) | 0;
  }
  return digits(hash >>> 0);
}

function obey([command, module, name, signature, ...words]) {
  if (command === 'instantiate') {
    const bytes = readFileSync(process.argv[2 + Number(module)]);
    instances[module] = new WebAssembly.Instance(new WebAssembly.Module(bytes));
    return [];
  }
  const item = instances[module].exports[Buffer.from(name.slice(1), 'hex').toString()];
  if (signature === 'm') return [hashOf(item)];
  if (signature[0] === '=') return [write(signature[1], item.value)];
  const [params, results] = signature.split(':');
  const given = item(...words.map((word, index) => read(params[index], word)));
  return [...results].map((letter, index) => write(letter, results.length > 1 ? given[index] : given));
}

for (const line of readFileSync(0, 'utf8').split('\n').filter(Boolean)) {
  try {
    console.log(['ok', ...obey(line.split(' '))].join(' '));
  } catch (error) {
    const message = error instanceof WebAssembly.Exception ? 'exception' : error.message;
    console.log(error instanceof TypeError ? 'skipped' : `trap ${message.split('\n')[0]}`);
  }
}
