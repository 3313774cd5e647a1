// How people and spreadsheets spell numbers and missing values in text files, where that is not how programs do.

export const NULL_WORD = /^(NA|#?N\/A|NULL|None)$/i;

/** As R, NumPy and JavaScript write them. */
export const NOT_FINITE = /^(NaN|-?Inf(inity)?)$/i;

/** Groups of three digits, or India's groups of two before the last three. */
const GROUPED = /^-?[1-9](\d{0,2}([,'’ ])\d{3}(\2\d{3})*|\d?(,\d\d)+,\d{3})(\.\d+)?$/;

/** The number with ASCII's digits and minus sign in place of typographic ones. */
export function asciiNumber(text: string): string {
  return text.replace(/[\uff0d-\uff19\u00a0\u202f]/g, (wide) => wide.normalize('NFKC')).replace('−', '-');
}

/** The same, and without the marks that group its digits: `1,234.5` gives `1234.5`. */
export function plainNumber(text: string): string {
  const ascii = asciiNumber(text);
  return GROUPED.test(ascii) ? ascii.replace(/[,'’ ]/g, '') : ascii;
}

const AMOUNT = /^[-(]?\p{Sc}? ?-?(\d+|\d{1,3}([,.'’ ]\d{3})+)([.,]\d+)? ?[%\p{Sc}]?[-)]?$/u;
const SPREADSHEET_ERROR = /^#[A-Z/0]+[!?]$/;

/** Whether the text is what a spreadsheet shows for a number: `$1,250.50`, `12%`, `(3)`, `2,5` or `#DIV/0!`. */
export function isFormattedNumber(text: string): boolean {
  return AMOUNT.test(plainNumber(text)) || SPREADSHEET_ERROR.test(text);
}

/** Items between commas. One that holds a comma is written in double quotes, as in CSV. */
export function itemsOf(list: string): string[] {
  const items = list.match(/"(?:[^"]|"")*"|[^,]+/g) ?? [];
  return items.map((item) => (/^".*"$/s.test(item) ? item.slice(1, -1).replaceAll('""', '"') : item.trim()));
}
