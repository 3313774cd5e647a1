// `npm test` tries a third of the generated cases, so that it is quick. With THOROUGH=1, as in CI, it tries them all.
const THOROUGH = Boolean(process.env.THOROUGH);

export const quota = (count) => (THOROUGH ? count : Math.ceil(count / 3));

/** The first of some cases, and every third after it. */
export const someOf = (cases) => cases.filter((_, i) => THOROUGH || i % 3 === 0);
