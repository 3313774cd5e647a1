// Which member of a scanned object is which part of a feature. GeoJSON and Esri JSON share their extensions and their
// outline, so each feature is taken for what its members show it to be.
import { quoted } from '../../base/errors.js';
import { TYPE_NAMES } from '../../geometry/wkb.js';
import type { Member } from './member.js';
import type { Walker } from './walker.js';

const OPEN_OBJECT = 0x7b;
const GEOMETRY_TYPES = TYPE_NAMES.slice(1);

/** An object with none of these members is a plain record, as a table without geometry has them. */
export const FEATURE_KEYS = /^(geometry|properties|attributes|coordinates|geometries|arcs|features)$/;
export const NOT_A_FEATURE = 'the object is not a feature: it has no "geometry", "properties" or "attributes"';

/** The object that a walker is at. */
export class Feature {
  readonly members: readonly Member[];
  id: Member | undefined;
  /** The properties are the members from the first of these up to the second. */
  firstProperty = 0;
  endProperty = 0;
  /** Likewise, the members of the geometry. */
  firstPart = 0;
  endPart = 0;
  /** Where the geometry lies; nowhere if it is null. */
  geometryStart = 0;
  geometryEnd = 0;
  /** The member that names a CRS. */
  crs: Member | undefined;
  /** A member that has no place in a row. */
  foreign: string | undefined;

  constructor(private readonly walker: Walker) {
    this.members = walker.scanner.members;
  }

  /** Finds the parts. Returns what is wrong if it is not a feature or a geometry. */
  take(): string | undefined {
    const { bytes, start, end, scanner } = this.walker;
    if (bytes[start] !== OPEN_OBJECT) return `${this.excerpt(start, end)} stands where a feature should`;
    let type: Member | undefined;
    let [properties, attributes, geometry] = [-1, -1, -1];
    this.id = this.crs = this.foreign = undefined;
    for (let i = 0; i < scanner.count; i = this.members[i].next) {
      const member = this.members[i];
      const { key } = member;
      if (key === 'type') type = member;
      else if (key === 'properties') properties = i;
      else if (key === 'geometry') geometry = i;
      else if (key === 'attributes') attributes = i;
      else if (member.token === 'null') continue;
      else if (key === 'id') this.id = member;
      else if (key === 'crs' || key === 'spatialReference') this.crs = member;
      else if (key !== 'bbox' && key !== 'coordinates' && key !== 'geometries') this.foreign ??= key;
    }
    if (properties >= 0 && attributes >= 0) this.foreign = 'attributes';
    const fault = this.takeProperties(properties < 0 ? attributes : properties);
    // Esri's Hadoop tools leave out the type of a GeoJSON feature.
    if (type ? type.is('Feature') : Math.max(properties, attributes, geometry) >= 0) {
      return fault ?? this.takeGeometry(geometry);
    }
    return fault ?? this.takeBareGeometry(type);
  }

  /** Takes all the object's members for properties. Returns what is wrong if it is not a plain record. */
  takeRecord(): string | undefined {
    const { bytes, start, end, scanner } = this.walker;
    if (bytes[start] !== OPEN_OBJECT) return `${this.excerpt(start, end)} stands where an object should`;
    for (let i = 0; i < scanner.count; i = this.members[i].next) {
      if (FEATURE_KEYS.test(this.members[i].key)) return `the object has a member ${quoted(this.members[i].key)}`;
    }
    this.id = this.crs = this.foreign = undefined;
    this.firstProperty = 0;
    this.endProperty = scanner.count;
    return this.takeGeometry(-1);
  }

  private takeProperties(index: number): string | undefined {
    this.firstProperty = this.endProperty = 0;
    if (index < 0) return undefined;
    const { token, start, end, next, key } = this.members[index];
    this.firstProperty = index + 1;
    this.endProperty = token === 'object' ? next : 0;
    // PHP writes an object with no members as [].
    if (token === 'object' || token === 'null' || (token === 'array' && end - start === 2)) return undefined;
    return `the ${key} are ${this.excerpt(start, end)}, and should be an object`;
  }

  private takeGeometry(index: number): string | undefined {
    this.firstPart = this.endPart = this.geometryStart = this.geometryEnd = 0;
    if (index < 0 || this.members[index].token === 'null') return undefined;
    const { token, start, end, next } = this.members[index];
    if (token !== 'object') return `the geometry is ${this.excerpt(start, end)}, and should be an object or null`;
    if (next > index + 1) this.placeGeometry(start, end, index + 1, next);
    return undefined;
  }

  private takeBareGeometry(type: Member | undefined): string | undefined {
    if (!type) return NOT_A_FEATURE;
    if (!GEOMETRY_TYPES.some((name) => type.is(name))) {
      const found = this.excerpt(type.start, type.end);
      return `the type is ${found}, and should be "Feature", a geometry's, or "FeatureCollection" with "features"`;
    }
    this.placeGeometry(this.walker.start, this.walker.end, 0, this.walker.scanner.count);
    return undefined;
  }

  private placeGeometry(start: number, end: number, firstPart: number, endPart: number): void {
    this.geometryStart = start;
    this.geometryEnd = end;
    this.firstPart = firstPart;
    this.endPart = endPart;
  }

  /** A member of the geometry. */
  part(key: string): Member | undefined {
    const { members } = this;
    for (let i = this.firstPart; i < this.endPart; i = members[i].next) if (members[i].key === key) return members[i];
    return undefined;
  }

  private excerpt(start: number, end: number): string {
    return quoted(this.walker.bytes.toString('utf8', start, Math.min(end, start + 256)).replace(/^"|"$/g, ''));
  }
}
