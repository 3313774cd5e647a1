import { isMissing } from '../../base/errors.js';
import { MB } from '../../base/limits.js';
import { readRange, seemsMissing, storageOf } from '../../storage/files.js';
import { extensionOf, nameOf, splitQuery } from '../../storage/paths.js';
import { checkSize, fileAt } from '../input-files.js';
import type { InputFile, PlanContext } from '../input-format.js';

export const COMPANIONS = ['shx', 'dbf', 'prj', 'cpg'] as const;
export type Companion = (typeof COMPANIONS)[number];

export interface Layer extends Partial<Record<Companion, InputFile>> {
  shp: InputFile;
  /** For each companion that a server refused, the start of a warning. S3 and CDNs also refuse files that are absent. */
  refused?: Partial<Record<Companion, string>>;
}

/** The most that a .prj or a .cpg may hold. */
export const NOTE_BYTES = MB;

/** The text of a .prj or a .cpg; nothing if there is none. */
export async function readNote(file: InputFile | undefined): Promise<string> {
  if (!file) return '';
  checkSize(file.label, file.size, NOTE_BYTES);
  return (await readRange(file.path, 0, file.size)).toString().replaceAll('\0', '').trim();
}

/** A URL keeps its query string. */
function withExtension(path: string, extension: string): string {
  const [base, query] = splitQuery(path);
  return `${base.slice(0, base.length - extensionOf(nameOf(path)).length)}.${extension}${query}`;
}

/** Asks for it by name, first in the letter case of the .shp, since a server may not list its folders. */
async function addCompanion(layer: Layer, companion: Companion, context: PlanContext): Promise<void> {
  const spellings = [companion, companion.toUpperCase()];
  const { origin = layer.shp.path } = layer.shp;
  let refusal: string | undefined;
  for (const extension of nameOf(origin).endsWith('.SHP') ? spellings.reverse() : spellings) {
    const [path, label] = [origin, layer.shp.label].map((it) => withExtension(it, extension));
    const found = await storageOf(path)
      .stat(path)
      .catch((error: unknown) => {
        if (!seemsMissing(error, path)) throw error;
        if (!isMissing(error)) refusal ??= `The server refused ${label}, which is either absent or forbidden`;
      });
    if (!found || found.folder) continue;
    layer[companion] = await fileAt(path, label, found, context);
    return;
  }
  if (refusal) layer.refused = { ...layer.refused, [companion]: refusal };
}

export async function layerBeside(shp: InputFile, context: PlanContext): Promise<Layer> {
  const layer: Layer = { shp };
  await Promise.all(COMPANIONS.map((companion) => addCompanion(layer, companion, context)));
  return layer;
}
