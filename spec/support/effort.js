// `npm test` tries every fifth of the generated cases, so that it is quick. With THOROUGH=1, as in CI, it tries them all.
export const STRIDE = process.env.THOROUGH ? 1 : 5;

export const quota = (count) => Math.ceil(count / STRIDE);
export const someOf = (cases) => cases.filter((_, i) => i % STRIDE === 0);
