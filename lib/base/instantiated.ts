// Loading other people's WebAssembly: SQLite, GEOS, zstd and PostgreSQL's parser.

/** A program that owns its process may tune V8 for these modules alone. It is told when one starts to load, and ends. */
export const tuning = { onLoading: (_loading: boolean): void => undefined };

/**
 * Loading is no work that Node's event loop knows of, and a loop that has none stops to wait for V8's compilers too, which
 * may take tenths of a second over a large function. A timer keeps it turning.
 */
export async function instantiated<T>(load: () => Promise<T>): Promise<T> {
  const timer = setInterval(() => undefined, 1000);
  tuning.onLoading(true);
  try {
    return await load();
  } finally {
    tuning.onLoading(false);
    clearInterval(timer);
  }
}
