// Changing the kernels once they are compiled.
import binaryen from 'assemblyscript/binaryen';

/** The module as `change` leaves it, in Base64. */
export function reworked(binary, change) {
  const module = binaryen.readBinary(binary);
  const { SIMD128, BulkMemory, BulkMemoryOpt, NontrappingFPToInt, SignExt, MutableGlobals } = binaryen.Features;
  module.setFeatures(SIMD128 | BulkMemory | BulkMemoryOpt | NontrappingFPToInt | SignExt | MutableGlobals);
  change(module, binaryen);
  return Buffer.from(module.emitBinary()).toString('base64');
}
