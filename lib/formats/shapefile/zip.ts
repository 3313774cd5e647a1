// The layers of a zipped Shapefile.
import { GeoshardError, quoted } from '../../base/errors.js';
import type { ZipMember } from '../../host/host.js';
import { nameOf } from '../../storage/paths.js';
import type { InputFile, PlanContext } from '../input-format.js';
import { chosenLayer } from '../layers.js';
import { extract, membersOf, noMember } from '../zip.js';
import { COMPANIONS, type Layer, NOTE_BYTES } from './layers.js';

export async function unzipLayers(file: InputFile, context: PlanContext): Promise<Layer[]> {
  const members = new Map<string, ZipMember>();
  for (const entry of await membersOf(file)) {
    const name = entry.name.toLowerCase();
    if (name.endsWith('.shp') && members.has(name)) {
      throw new GeoshardError('input', `${file.label} holds more than one ${quoted(entry.name)}. Unzip it first.`);
    }
    members.set(name, entry);
  }
  const layers: Layer[] = [];
  const all = [...members.keys()].filter((member) => member.endsWith('.shp')).sort();
  if (all.length === 0) throw noMember(file, '.shp', [...members.values()]);
  // A layer goes by its folder too only where another has its name.
  const paths = all.map((member) => (members.get(member) as ZipMember).name.slice(0, -'.shp'.length));
  const stems = paths.map(nameOf);
  const names = stems.map((stem, i) => (stems.indexOf(stem) === stems.lastIndexOf(stem) ? stem : paths[i]));
  const chosen = chosenLayer(file.label, names, context.options);
  for (const name of chosen === undefined ? all : [all[names.indexOf(chosen)]]) {
    const layer: Layer = { shp: await extract(file, members.get(name) as ZipMember, context) };
    for (const companion of COMPANIONS) {
      const entry = members.get(name.slice(0, -3) + companion);
      const limit = companion === 'prj' || companion === 'cpg' ? NOTE_BYTES : undefined;
      if (entry) layer[companion] = await extract(file, entry, context, limit);
    }
    layers.push(layer);
  }
  return layers;
}
