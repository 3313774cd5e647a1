// The checks of a block as a file: its size, its checksum and its Parquet footer.

import { type FileMetaData, parquetMetadata } from 'hyparquet';
import { crc32 } from '../../base/bytes.js';
import { messageOf } from '../../base/errors.js';
import { type BlockEntry, type Manifest, storedFields } from '../../dataset/manifest.js';
import { geoMetadata, parquetSchema } from '../../dataset/parquet-schema.js';
import { type Crs, crsName, crsOfProjjson, isCommon, LON_LAT, sameCrs } from '../../geometry/crs.js';
import { readChunks, readRange } from '../../storage/files.js';
import { broken, type Finding } from './findings.js';

export async function checkBytes(path: string, { file, bytes, crc32: expected }: BlockEntry): Promise<Finding[]> {
  let [size, checksum] = [0, 0];
  for await (const chunk of readChunks(path)) {
    size += chunk.length;
    checksum = crc32(chunk, checksum);
  }
  if (size !== bytes) return [broken('filesExist', file, `it has ${size} bytes, and the manifest says ${bytes}`)];
  return checksum === expected
    ? []
    : [broken('checksum', file, `its CRC-32 is ${checksum}, and the manifest says ${expected}`)];
}

function describe(schema: FileMetaData['schema']): string {
  const parts = schema.slice(1).map(({ name, type, repetition_type, converted_type, scale, logical_type }) => {
    const unit = logical_type?.type === 'TIMESTAMP' ? logical_type.unit : undefined;
    return [name, repetition_type, type, converted_type, scale, unit].filter((part) => part !== undefined).join(' ');
  });
  return parts.join(', ');
}

interface GeoColumn {
  encoding?: unknown;
  covering?: unknown;
  crs?: Record<string, unknown> | null;
}

/** A footer may say that the CRS is unknown where a writer without PROJ could not have spelled it. */
function crsAgrees({ crs: found }: GeoColumn, crs: Crs | null): boolean {
  if (!crs) return !found;
  if (found === null) return !crs.projjson && !isCommon(crs);
  return sameCrs(found ? crsOfProjjson(found) : LON_LAT, crs);
}

function footerFaults(
  footer: FileMetaData,
  entry: BlockEntry,
  { schema, crs }: Pick<Manifest, 'schema' | 'crs'>,
): string[] {
  const fields = storedFields(schema);
  const jsonOf = (key: string): Record<string, never> =>
    JSON.parse(footer.key_value_metadata?.find((pair) => pair.key === key)?.value ?? '{}');
  const [own, model] = [jsonOf('geo'), JSON.parse(geoMetadata(fields, null, null))].map(
    ({ columns }): GeoColumn => columns?.geometry ?? {},
  );
  const describeGeometry = ({ encoding, covering }: GeoColumn): string => JSON.stringify({ encoding, covering });
  const comparisons = [
    ['columns', describe(footer.schema), describe(parquetSchema(fields))],
    ['rows', `${footer.num_rows}`, `${entry.rows}`],
    ['index section', `${jsonOf('geoshard').index}`, `${entry.index}`],
    ['pages', jsonOf('geoshard').pages ?? 'plain', entry.pages ?? 'plain'],
    ['geometry', describeGeometry(own), describeGeometry(model)],
  ];
  if (!crsAgrees(own, crs)) {
    const found = own.crs === null ? 'unknown' : crsName(own.crs ? crsOfProjjson(own.crs) : LON_LAT);
    comparisons.push(['CRS', found, crs ? crsName(crs) : 'none']);
  }
  return comparisons
    .filter(([, found, expected]) => found !== expected)
    .map(([what, found, expected]) => `its footer gives the ${what} as ${found}, and the manifest as ${expected}`);
}

export async function checkFooter(
  path: string,
  entry: BlockEntry,
  manifest: Pick<Manifest, 'schema' | 'crs'>,
): Promise<Finding[]> {
  const tail = await readRange(path, entry.index[0] + entry.index[1], entry.bytes);
  try {
    const footer = parquetMetadata(new Uint8Array(tail).buffer, { geoparquet: false });
    return footerFaults(footer, entry, manifest).map((fault) => broken('footer', entry.file, fault));
  } catch (error) {
    return [broken('footer', entry.file, `its footer cannot be read (${messageOf(error)})`)];
  }
}
