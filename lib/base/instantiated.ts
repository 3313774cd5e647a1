// Loading other people's WebAssembly: SQLite, GEOS, zstd and PostgreSQL's parser.

/** A program that owns its process may tune V8. */
export const tuning = {
  /** It is told while a module is loading that will do little. */
  onLoading: (_loading: boolean): void => undefined,
  beforeThread: (): void => undefined,
};

/**
 * Loading is no work that Node's event loop knows of, and a loop that has none stops to wait for V8's compilers too, which
 * may take tenths of a second over a large function. A timer keeps it turning.
 */
export async function instantiated<T>(load: () => Promise<T>, doesLittle = false): Promise<T> {
  const timer = setInterval(() => undefined, 1000);
  if (doesLittle) tuning.onLoading(true);
  try {
    return await load();
  } finally {
    if (doesLittle) tuning.onLoading(false);
    clearInterval(timer);
  }
}
