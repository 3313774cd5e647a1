// What the files hold, and how they are split.
import { plural } from '../../base/errors.js';
import { KB, LIMITS } from '../../base/limits.js';
import { linearType } from '../../geometry/curves.js';
import { TYPE_NAMES } from '../../geometry/wkb.js';
import { readChunks } from '../../storage/files.js';
import type { Frames } from '../../storage/frames.js';
import { isUrl } from '../../storage/paths.js';
import type { Field, Kind } from '../../table/schema.js';
import type { InputFile, Plan, PlanContext } from '../input-format.js';
import { commonCrs, commonFields, widenField } from '../layers.js';
import { kindOfTimes } from '../stored-text.js';
import type { Attribute } from './attributes.js';
import { keyOf, type StoredColumn } from './columns.js';
import { decodeFeatures, type Encoding, inBatches, readFeatures } from './features.js';
import { type Header, readHeader } from './header.js';
import { damaged } from './layout.js';
import { findOwnColumns, type Source, type Stretch, splitsOfTree, splitsOfWalk } from './splits.js';
import { treeBytes } from './tree.js';

export interface FeatureSplit extends Stretch {
  encoding: Encoding<Attribute>;
}

interface FilePlan {
  label: string;
  header: Header;
  fields: Field[];
  splits: FeatureSplit[];
}

const SAMPLE_BYTES = 32 * KB;

async function firstFeatures(source: Source, start: number): Promise<Frames | undefined> {
  for await (const frames of readFeatures(source, [[start, source.size]], { bytesRead: 0 }, SAMPLE_BYTES))
    return frames;
  return undefined;
}

async function kindsOf(encoding: Encoding, sample: () => Promise<Frames | undefined>): Promise<Kind[]> {
  const frames = encoding.columns.every(({ kind }) => kind) ? undefined : await sample();
  const [first] = frames ? inBatches(frames, encoding) : [];
  const cells = first && decodeFeatures(first, encoding).cells;
  return encoding.columns.map(({ kind }, i) => kind ?? kindOfTimes(cells?.[i]));
}

/** A header's columns are a field each. Those of features go by their names. */
function placeColumns(columns: StoredColumn[], kinds: Kind[], plan: FilePlan, context: PlanContext): Attribute[] {
  const { fields, header, label } = plan;
  return columns.map(({ name, type }, i) => {
    const kind = kinds[i];
    const field = i < header.columns.length ? -1 : fields.findIndex((it) => it.name === name);
    if (field < 0) return { name, type, kind, field: fields.push({ ...kind, name }) - 1 };
    fields[field] = widenField(fields[field], kind, label, context);
    return { name, type, kind, field };
  });
}

async function planFile(file: InputFile, context: PlanContext): Promise<FilePlan> {
  const header = await readHeader(file);
  const { count, nodeSize, geometryType, dims } = header;
  const { label, size } = file;
  if (header.timed) context.warn(`${label} has times on its vertices (T or TM), which are left out.`);
  const tree = nodeSize ? { start: header.end, leaves: count, nodeSize } : undefined;
  const start = header.end + (tree ? treeBytes(tree) : 0);
  if (start + count * 4 > size) throw damaged(label, `it is too short for the ${plural(count, 'feature')} it promises`);
  // A file with no index is read twice, so a remote one is fetched first.
  const { path } = !tree && isUrl(file.path) ? await context.spool(label, readChunks(file.path)) : file;
  const source = { file: path, label, size };
  const own = new Map<string, StoredColumn>();
  const first = tree && header.columns.length === 0 ? await firstFeatures(source, start) : undefined;
  if (first) findOwnColumns(first, own);
  const { splitBytes } = context;
  const walked = !tree || own.size > 0 ? await splitsOfWalk(source, { ...context, start, count }, own) : [];
  if (own.size > LIMITS.columns) throw damaged(label, `its features list more than ${LIMITS.columns} columns`);
  for (const column of header.columns) own.delete(keyOf(column));
  const columns = [...header.columns, ...own.values()];
  const kinds = await kindsOf({ geometryType, dims, columns }, () => firstFeatures(source, start));
  const plan: FilePlan = { label, header, fields: [], splits: [] };
  const encoding = { geometryType, dims, columns: placeColumns(columns, kinds, plan, context) };
  const stretches = tree ? await splitsOfTree(source, tree, splitBytes) : walked;
  plan.splits = stretches.map((stretch) => ({ ...stretch, rows: stretch.features, encoding }));
  return plan;
}

export async function planFiles(files: InputFile[], context: PlanContext): Promise<Plan<FeatureSplit, undefined>> {
  const plans: FilePlan[] = [];
  for (const file of files) plans.push(await planFile(file, context));
  const types = new Set(plans.map(({ header }) => TYPE_NAMES[linearType(header.geometryType)]));
  return {
    fields: commonFields(plans, context),
    crs: commonCrs(
      plans.map(({ label, header }) => ({ label, crs: header.crs })),
      context,
    ),
    splits: plans.flatMap(({ splits }) => splits),
    detected: {
      geometry: (types.size === 1 && [...types][0]) || 'any',
      index: plans.every(({ header }) => header.nodeSize > 0),
    },
  };
}
