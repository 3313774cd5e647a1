// WKT and EWKT straight from bytes to WKB, in any letter case and spacing. geometry/wkb.ts has the form of the WKB, and
// geometry/curves.ts what becomes of SQL/MM's curve types. geometry/wkt-parser.ts puts the refusals into words.

import { Address, byteAt, Cells, refuse, report, roomFor, UNREAD } from './memory';
import { numberEnd, scanNumber } from './numbers';
import { COLLECTION, LINE, POINT, POLYGON } from './wkb';

const SPACE = 0x20;
const OPEN = 0x28;
const CLOSE = 0x29;
const COMMA = 0x2c;
const SEMICOLON = 0x3b;
const EQUALS = 0x3d;

const CIRCULAR_STRING = 8;
const COMPOUND_CURVE = 9;
const CURVE_POLYGON = 10;
const MULTICURVE = 11;

/** By type, from 1. */
const KEYWORDS: StaticArray<string> = [
  'point',
  'linestring',
  'polygon',
  'multipoint',
  'multilinestring',
  'multipolygon',
  'geometrycollection',
  'circularstring',
  'compoundcurve',
  'curvepolygon',
  'multicurve',
  'multisurface',
];

const HAS_Z = 1;
const HAS_M = 2;
const UNTAGGED = -1;
/** In place of a depth of nesting: the geometry is a part of a multi-geometry, and has no keyword of its own. */
const PART = -1;
/** WKB is at most this many times as long as its text. The worst is `EMPTY,` for a point with Z and M. */
const EXPANSION = 7;

let at: Address = 0;
let end: Address = 0;
let out: Address = 0;
let dims = 0;
let deepest = 0;

function expected(what: string): void {
  refuse(what, at, end);
}

/** Skips white space, and gives the next byte or -1. */
function peek(): i32 {
  for (; at < end; at++) if (byteAt(at) > SPACE) return byteAt(at);
  return -1;
}

function expect(byte: i32, spelled: string): void {
  if (peek() !== byte) expected(spelled);
  at++;
}

/** Passes over a word, which is given in small letters, if it comes next. */
function word(letters: string): bool {
  const length = letters.length;
  if (at + length > end) return false;
  // A string is UTF-16, so its letters lie two bytes apart.
  for (let i = 0; i < length; i++)
    if ((byteAt(at + i) | 0x20) !== byteAt(changetype<Address>(letters) + i * 2)) return false;
  at += length;
  return true;
}

function number(): f64 {
  peek();
  const value = scanNumber(at, end);
  if (numberEnd === 0 || !isFinite(value)) expected('a finite number');
  const next = numberEnd < end ? byteAt(numberEnd) : SPACE;
  if (next > SPACE && next !== COMMA && next !== CLOSE && next !== SEMICOLON) expected('a number');
  // One space is the usual thing to follow, and costs no branch here.
  at = min(end, numberEnd + i32(next === SPACE));
  return value;
}

function ordinates(): i32 {
  return 2 + (dims & 1) + (dims >> 1);
}

function writeOrdinate(value: f64): void {
  store<f64>(out, value);
  out += 8;
}

function writeInt(value: i32): void {
  store<i32>(out, value);
  out += 4;
}

function writeHeader(type: i32): void {
  store<u8>(out++, 1);
  writeInt(type + dims * 1000);
}

function vertex(): void {
  for (let i = ordinates(); i > 0; i--) writeOrdinate(number());
}

function samePlace(a: Address, b: Address): bool {
  return i64x2.all_true(f64x2.eq(v128.load(a), v128.load(b)));
}

/** Whether a list goes on. */
function more(): bool {
  const next = peek();
  if (next !== COMMA && next !== CLOSE) expected('"," or ")"');
  at++;
  return next === COMMA;
}

/** Returns where its count goes. */
function openList(): Address {
  expect(OPEN, '"("');
  out += 4;
  return out - 4;
}

/** The ordinary type that a type is read as. */
function linearType(type: i32): i32 {
  return type <= COLLECTION ? type : type - (type < MULTICURVE ? 7 : 6);
}

function keyword(): i32 {
  peek();
  for (let type = POINT; type <= KEYWORDS.length; type++) {
    if (!word(unchecked(KEYWORDS[type - 1]))) continue;
    if (type === CIRCULAR_STRING) refuse('arc', 0, 0);
    return type;
  }
  expected('POINT, LINESTRING, POLYGON, one of their MULTI forms or GEOMETRYCOLLECTION');
  return 0;
}

function tag(): i32 {
  if (peek() === OPEN) return UNTAGGED;
  const found = (word('z') ? HAS_Z : 0) | (word('m') ? HAS_M : 0);
  return found === 0 ? UNTAGGED : found;
}

function partTag(): void {
  const found = tag();
  if (found !== UNTAGGED && found !== dims) refuse('mixed', 0, 0);
}

/** The type of the next part of a curve type. Only a part that is not of the `plain` type has to name its own. */
function partType(whole: i32, plain: i32): i32 {
  const next = peek();
  if (next === OPEN || (next | 0x20) === 0x65) return plain;
  const type = keyword();
  if ((whole === COMPOUND_CURVE ? type : linearType(type)) !== plain) refuse('part', whole, type);
  partTag();
  return type;
}

/** Without a tag of its own, a geometry takes that of its first member, or goes by its first coordinate. */
function dimsAhead(): i32 {
  let next = at;
  for (; next < end && (byteAt(next) > 0x39 || byteAt(next) < 0x2b || byteAt(next) === COMMA); next++) {
    // No keyword ends in Z or M, so a word that does has a tag.
    const letter = byteAt(next) | 0x20;
    if ((letter !== 0x7a && letter !== 0x6d) || (next + 1 < end && byteAt(next + 1) > 0x40)) continue;
    return letter === 0x7a ? HAS_Z : (byteAt(next - 1) | 0x20) === 0x7a ? HAS_Z | HAS_M : HAS_M;
  }
  let count = 0;
  for (; next < end && byteAt(next) !== COMMA && byteAt(next) !== CLOSE; next++) {
    count += i32(byteAt(next) > SPACE) & (i32(count === 0) | i32(byteAt(next - 1) <= SPACE));
  }
  return count === 3 ? HAS_Z : count === 4 ? HAS_Z | HAS_M : 0;
}

/** One line of a compound curve whose vertices start at `first`. The vertex that it shares with the last is kept once. */
function section(first: Address): void {
  const start = out;
  const stride = ordinates() * 8;
  partType(COMPOUND_CURVE, LINE);
  expect(OPEN, '"("');
  do vertex();
  while (more());
  if (start === first) return;
  if (!samePlace(start, start - stride)) refuse('gap', 0, 0);
  out -= stride;
  memory.copy(start, start + stride, out - start);
}

function path(type: i32, ring: bool): void {
  const first = openList() + 4;
  do {
    if (type === LINE) vertex();
    else section(first);
  } while (more());
  const stride = ordinates() * 8;
  const count = (out - first) / stride;
  store<i32>(first - 4, count);
  if (ring && !samePlace(first, out - stride)) refuse('open', 0, 0);
  if (count === 1 || (ring && count <= 3)) refuse('short', count, i32(ring));
}

function parts(type: i32, depth: i32): void {
  const countAt = openList();
  let count = 0;
  do {
    if (type === POLYGON) path(LINE, true);
    else if (type === COLLECTION) geometry(depth + 1);
    else if (type < COLLECTION) body(type - 3, PART);
    else if (type === CURVE_POLYGON) path(partType(type, LINE), true);
    else body(partType(type, linearType(type) - 3), PART);
    count++;
  } while (more());
  store<i32>(countAt, count);
}

function body(type: i32, depth: i32): void {
  writeHeader(linearType(type));
  if (peek() !== OPEN && word('empty')) {
    if (type !== POINT) writeInt(0);
    else for (let i = ordinates(); i > 0; i--) writeOrdinate(f64.NaN);
  } else if (type === POINT) {
    // The points of a MULTIPOINT may come without their brackets.
    const bare = depth === PART && peek() !== OPEN;
    if (!bare) expect(OPEN, '"("');
    vertex();
    if (!bare) expect(CLOSE, '")"');
  } else if (linearType(type) === LINE) path(type, false);
  else parts(type, depth);
}

/** The commonest geometry of all needs no look ahead: its header is corrected once its ordinates are counted. */
function untaggedPoint(): void {
  const start = out;
  at++;
  dims = 0;
  writeHeader(POINT);
  writeOrdinate(number());
  writeOrdinate(number());
  for (let extra = 0; extra < 2 && peek() > COMMA; extra++) {
    writeOrdinate(number());
    store<i32>(start + 1, extra ? 3001 : 1001);
  }
  expect(CLOSE, '")"');
}

function geometry(depth: i32): void {
  if (depth > deepest) refuse('nesting', depth, 0);
  const type = keyword();
  if (depth > 0) partTag();
  else if (type === POINT && peek() === OPEN) {
    untaggedPoint();
    return;
  } else {
    const found = tag();
    dims = found === UNTAGGED ? dimsAhead() : found;
  }
  body(type, depth);
}

/** Writes the WKB of a text at `out`, which it moves on. Returns the SRID, or 0. */
function parse(start: Address, size: i32): f64 {
  at = start;
  end = start + size;
  let srid: f64 = 0;
  if ((peek() | 0x20) === 0x73 && word('srid')) {
    expect(EQUALS, '"="');
    const first = at;
    srid = number();
    if (srid !== floor(srid)) refuse('srid', first, at);
    expect(SEMICOLON, '";"');
  }
  geometry(0);
  if (peek() >= 0) expected('the end of the geometry');
  return max(srid, 0);
}

/** One geometry, to where there is room for 7 times its text. Returns its SRID or 0, and reports the size of its WKB. */
export function parseWkt(start: Address, size: i32, to: Address, nesting: i32): f64 {
  out = to;
  deepest = nesting;
  const srid = parse(start, size);
  report(0, out - to);
  return srid;
}

/** A column for `parseWkts` or `parsePoints` to fill from some text, with every cell UNREAD. */
export function unreadGeometries(text: Cells, rows: i32): Cells {
  const geometries = Cells.of(rows);
  geometries.bytes = roomFor(text, 1, rows, EXPANSION, 0);
  geometries.total = 0;
  for (let row = 0; row < rows; row++) geometries.set(row, 0, UNREAD);
  return geometries;
}

/** Takes what was written since the last cell for that of a row. */
function keep(geometries: Cells, row: i32): void {
  const total = out - geometries.bytes;
  geometries.set(row, geometries.total, total - geometries.total);
  geometries.total = total;
}

/**
 * Parses the cells from row `from` on that open with a letter, and keeps those with no SRID but the given one. It reports
 * the row that it is at, so that the caller can go on with the next after a refusal.
 */
export function parseWkts(text: Cells, from: i32, rows: i32, srid: f64, nesting: i32, geometries: Cells): void {
  deepest = nesting;
  for (let row = from; row < rows; row++) {
    if (text.size(row) <= 0 || u32((byteAt(text.start(row)) | 0x20) - 0x61) >= 26) continue;
    report(0, row);
    out = geometries.bytes + geometries.total;
    const own = parse(text.start(row), text.size(row));
    if (own === 0 || own === srid) keep(geometries, row);
  }
}

/** The finite number that fills a cell, or NaN. */
function coordinate(text: Cells, row: i32): f64 {
  if (text.size(row) <= 0) return f64.NaN;
  const cellEnd = text.start(row) + text.size(row);
  const value = scanNumber(text.start(row), cellEnd);
  return numberEnd === cellEnd && isFinite(value) ? value : f64.NaN;
}

/** Makes points of the rows whose x and y are numbers, unless y is further from 0 than `yLimit`. */
export function parsePoints(xs: Cells, ys: Cells, rows: i32, yLimit: f64, geometries: Cells): void {
  dims = 0;
  out = geometries.bytes;
  for (let row = 0; row < rows; row++) {
    const x = coordinate(xs, row);
    const y = coordinate(ys, row);
    if (isNaN(x) || !(abs(y) <= yLimit)) continue;
    writeHeader(POINT);
    writeOrdinate(x);
    writeOrdinate(y);
    keep(geometries, row);
  }
}
