// Compiles lib/kernels/assembly to WebAssembly, and writes that with its types as lib/kernels/compiled.ts.
//
// As a module like any other it needs no file to be found at run time, on a thread, on a cluster or in a bundle.
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import asc from 'assemblyscript/asc';
import { reworked } from './wasm.js';

const folder = fileURLToPath(new URL('../lib/kernels', import.meta.url));
/** Both warn of what is meant: an address is a signed integer, and vectors pass between the kernels' own files. */
const WARNINGS = ['--disableWarning', '201', '--disableWarning', '112'];
const FLAGS = [
  '-O3',
  '--debug',
  '--enable',
  'simd',
  '--runtime',
  'stub',
  '--noAssert',
  '--importMemory',
  '--use',
  'abort=',
  ...WARNINGS,
];

const typeOf = (type) => ({ bool: 'boolean', void: 'void' })[type.toString()] ?? 'number';
const signatures = [];

class Signatures {
  afterCompile() {
    for (const [name, { instances, functionTypeNode }] of this.program.filesByName.get('assembly/index').exports) {
      const { parameterTypes, returnType } = instances.get('').signature;
      const parameters = parameterTypes.map(
        (type, i) => `${functionTypeNode.parameters[i].name.text}: ${typeOf(type)}`,
      );
      signatures.push(`  ${name}(${parameters.join(', ')}): ${typeOf(returnType)};`);
    }
  }
}

let binary;
const { error, stderr } = await asc.main(['assembly/index.ts', '--baseDir', folder, '-o', 'kernels.wasm', ...FLAGS], {
  transforms: [Signatures],
  writeFile(_name, bytes) {
    binary = bytes;
  },
});
if (error || stderr.toString()) throw new Error(stderr.toString() || error.message);

// The V8 of Node 20 inlines nothing in WebAssembly, so small functions are inlined here, those with loops too. Their
// names are kept for profiles.
const base64 = reworked(binary, (module, binaryen) => {
  binaryen.setOptimizeLevel(3);
  binaryen.setShrinkLevel(0);
  binaryen.setDebugInfo(true);
  binaryen.setAlwaysInlineMaxSize(120);
  binaryen.setOneCallerInlineMaxSize(120);
  binaryen.setAllowInliningFunctionsWithLoops(true);
  module.optimize();
});

writeFileSync(
  `${folder}/compiled.ts`,
  `// Written by scripts/build-kernels.js from the files in assembly/.
export interface Kernels {
${signatures.join('\n')}
}

export const BASE64: string = '${base64}';
`,
);
