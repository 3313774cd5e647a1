// A placemark's geometry, as GeoJSON.
import type { Geometry, Position } from 'geojson';
import { BadValue, quoted } from '../../base/errors.js';
import { childOf, childrenOf, type Element } from './elements.js';
import { asLine, numberOf } from './format.js';

const MULTIPLE = /^Multi(Geometry|Track|Point|LineString|Polygon)$/;
const SINGLE = /^(Point|LineString|LinearRing|Polygon|Track|Model)$/;

function geometriesIn({ children }: Element): Element[] {
  return children.filter(({ name }) => SINGLE.test(name) || MULTIPLE.test(name));
}

/** The geometries that are not made of others. */
export function partsOf(element: Element): Element[] {
  return geometriesIn(element).flatMap((it) => (MULTIPLE.test(it.name) ? partsOf(it) : it));
}

function positionOf(ordinates: string[]): Position {
  if (ordinates.length < 2 || ordinates.length > 3) {
    throw new BadValue(`the position ${quoted(ordinates.join())} should be longitude,latitude and perhaps altitude`);
  }
  return ordinates.map((it) => numberOf(it, 'coordinate'));
}

/** Spaces part the positions, but people also write them beside commas, and end a position with a comma. */
function positionsOf(element: Element): Position[] {
  const text = (childOf(element, 'coordinates')?.text ?? '').trim().replace(/\s+/g, ' ');
  if (text === '') return [];
  const words = text.split(' ');
  // `1,2, 3` is one position, but `1,2, 3,4` is two.
  const tuples = words.every((it) => /^[^,]+,[^,]/.test(it)) ? words : text.replace(/ ?, ?/g, ',').split(' ');
  return tuples.map((tuple) => positionOf(tuple.replace(/,$/, '').split(',')));
}

function ringOf(element: Element): Position[] {
  const ring = positionsOf(element);
  const [first, last] = [ring[0], ring[ring.length - 1]];
  if (first && (first[0] !== last[0] || first[1] !== last[1])) ring.push([...first]);
  return ring;
}

function ringsOf(polygon: Element): Position[][] {
  const [shells, holes] = ['outerBoundaryIs', 'innerBoundaryIs'].map((boundary) =>
    childrenOf(polygon, boundary)
      .flatMap((it) => childrenOf(it, 'LinearRing').map(ringOf))
      .filter(({ length }) => length > 0),
  );
  if (shells.length > 1 || (shells.length === 0 && holes.length > 0)) {
    throw new BadValue(`a Polygon has ${shells.length} outer rings, and should have one`);
  }
  return [...shells, ...holes];
}

function shapeOf(element: Element): Geometry {
  switch (element.name) {
    case 'Point': {
      const positions = positionsOf(element);
      if (positions.length > 1) throw new BadValue(`a Point has ${positions.length} positions`);
      return { type: 'Point', coordinates: positions[0] ?? [] };
    }
    case 'LineString':
      return { type: 'LineString', coordinates: positionsOf(element) };
    case 'LinearRing':
      return { type: 'LineString', coordinates: ringOf(element) };
    case 'Polygon':
      return { type: 'Polygon', coordinates: ringsOf(element) };
    case 'Track': {
      // An empty gx:coord stands for a time at which the place is not known.
      const known = childrenOf(element, 'coord').filter(({ text }) => text.trim());
      return {
        type: 'LineString',
        coordinates: asLine(known.map(({ text }) => positionOf(text.trim().split(/[\s,]+/)))),
      };
    }
    case 'Model': {
      const place = ['longitude', 'latitude', 'altitude'].flatMap((it) => childrenOf(childOf(element, 'Location'), it));
      return { type: 'Point', coordinates: positionOf(place.map(({ text }) => text)) };
    }
    default:
      return collectionOf(geometriesIn(element).map(shapeOf));
  }
}

function collectionOf(geometries: Geometry[]): Geometry {
  const type = geometries[0]?.type;
  if (!SINGLE.test(type) || geometries.some((it) => it.type !== type))
    return { type: 'GeometryCollection', geometries };
  return {
    type: `Multi${type}`,
    coordinates: geometries.map((it) => 'coordinates' in it && it.coordinates),
  } as Geometry;
}

function verticesOf(shape: Geometry): Position[] {
  if (shape.type === 'GeometryCollection') return shape.geometries.flatMap(verticesOf);
  const flatten = (list: unknown[]): Position[] =>
    typeof list[0] === 'number' ? [list as Position] : (list as unknown[][]).flatMap(flatten);
  return flatten(shape.coordinates);
}

export function geometryOf(placemark: Element): Geometry | null {
  const shapes = geometriesIn(placemark).map(shapeOf);
  if (shapes.length === 0) return null;
  const shape = shapes.length === 1 ? shapes[0] : collectionOf(shapes);
  // KML takes an altitude that is left out to be 0.
  const vertices = verticesOf(shape);
  if (vertices.some(({ length }) => length === 3)) for (const vertex of vertices) vertex[2] ??= 0;
  return shape;
}
