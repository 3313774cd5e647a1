// What is asked of PostGIS about every function, for each row of the tables of awkward values. The rows after `-- except`
// are those where docs/sql.md says that the two differ, or where PostGIS has no sound answer.
const each = (names, form) => names.split(' ').map(form);
const asText = (expressions) => expressions.map((it) => `ST_AsText(${it})`);
const list = (text) => text.trim().split(/\s*(?:\n| ; )\s*/);

/** Of a geometry `g`. */
const OF_SHAPES = [
  ...each(
    'AsText AsBinary AsGeoJSON Area Length Perimeter X Y Z M XMin XMax YMin YMax ZMin ZMax SRID Dimension CoordDim NDims GeometryType NumGeometries NPoints NumPoints NumInteriorRings NumInteriorRing IsEmpty IsRing IsSimple IsValid IsValidReason',
    (name) => `ST_${name}(g)`,
  ),
  ...each('Area AsText', (name) => `ST_${name}(g::geography)`),
  ...list(`GeometryType(g) ; ST_AsText(g, 1) ; ST_AsGeoJSON(g, 1) ; ST_GeoHash(g, 5) ; ST_SRID(ST_SetSRID(g, 3857))
    ST_Intersects(g, 'POLYGON((0 0, 1 0, 1 1, 0 0))'::geometry) ; ST_DWithin(g, ST_Point(6, 6), 1.5) ; g && ST_MakeEnvelope(5, 5, 6, 6)
    ST_Contains(ST_MakeEnvelope(0, 0, 4, 4), g) ; ST_Within(g, ST_MakeEnvelope(-1, -1, 10, 10)) ; ST_Covers(ST_MakeEnvelope(1, 2, 9, 9), g)
    round(ST_Area(ST_Buffer(g::geography, 1000)::geography)::numeric / 1e9, 0) ; ST_Area(ST_VoronoiPolygons(g))
    ST_NumGeometries(ST_VoronoiPolygons(g)) ; ST_Area(ST_DelaunayTriangles(g)) ; ST_NumGeometries(ST_DelaunayTriangles(g))
    ST_NumGeometries(ST_DelaunayTriangles(g, 0, 1))
    ST_GeoHash(g) -- except ST_XMin(g) = 0 OR ST_YMin(g) = 0 ; ST_IsClosed(g) -- except id = 20
    ST_Length(g::geography) -- except id = 19 ; ST_Perimeter(g::geography) -- except id = 19
    ST_AsText(ST_Force2D(ST_Expand(g, 1))) ; ST_AsText(ST_Force2D(ST_Expand(g, 1, 2)))
    ST_AsText(ST_UnaryUnion(g)) ; ST_AsText(ST_Boundary(g)) -- except id = 21 ; ST_AsText(ST_MakeValid(g)) -- except id IN (7, 21)`),
  ...asText([
    ...each(
      'Centroid PointOnSurface ConvexHull Envelope LineMerge Multi Force2D FlipCoordinates StartPoint EndPoint ExteriorRing MakePolygon',
      (name) => `ST_${name}(g)`,
    ),
    ...list(`ST_Buffer(g, 1, 2) ; ST_Buffer(g, -0.25, 1) ; ST_Buffer(g, 1, 'endcap=flat join=mitre')
      ST_Simplify(g, 1.5) ; ST_Simplify(g, 9, true) ; ST_SimplifyPreserveTopology(g, 1.5) ; ST_LineInterpolatePoint(g, 0.3)
      ST_SnapToGrid(g, 2) ; ST_SnapToGrid(g, 2, 0.5) ; ST_SnapToGrid(g, 0.5, 0.5, 2, 2) ; ST_GeometryN(g, 1) ; ST_GeometryN(g, 2)
      ST_PointN(g, 2) ; ST_PointN(g, -1) ; ST_InteriorRingN(g, 1) ; ST_Transform(ST_SetSRID(g, 4326), 3857)
      ST_GeomFromText(ST_AsText(g)) ; ST_GeomFromWKB(ST_AsBinary(g)) ; ST_GeomFromGeoJSON(ST_AsGeoJSON(g)) ; ST_GeogFromText(ST_AsText(g))`),
  ]),
];

/** Of two, `g` and `h`. */
const OF_PAIRS = [
  ...each(
    'Intersects Disjoint Touches Crosses Overlaps Equals Relate Distance HausdorffDistance',
    (name) => `ST_${name}(g, h)`,
  ),
  ...each('Contains Within Covers CoveredBy', (name) => `ST_${name}(g, h) -- except id IN (1115, 1511, 1515)`),
  ...each('Azimuth LineLocatePoint', (name) => `ST_${name}(g, h) -- except ST_IsEmpty(g) OR ST_IsEmpty(h)`),
  ...list(`g && h ; g <-> h ; ST_Relate(g, h, 'T*F**F***') ; ST_DWithin(g, h, 1) ; ST_Distance(g::geography, h::geography)
    ST_DWithin(g::geography, h::geography, 150000) -- except id / 100 = 20 OR id % 100 = 20
    ST_Azimuth(g::geography, h::geography) -- except ST_IsEmpty(g) OR ST_IsEmpty(h)
    round(ST_DistanceSphere(g, h) / 10) -- except ST_Dimension(g) + ST_Dimension(h) > 0
    ST_AsText(ST_MakeLine(g, h)) -- except ST_NPoints(g) + ST_NPoints(h) = 1 ; ST_Length(ST_ShortestLine(g, h))
    ST_Distance(ST_ClosestPoint(g, h), h)`),
  'ST_AsText(ST_Collect(g, h))',
  ...each('Intersection Difference SymDifference Union', (name) => [
    `ST_AsText(ST_${name}(g, h)) -- except id / 100 IN (19, 20) OR id % 100 IN (19, 20) OR (ST_ZMax(g) > 0) <> (ST_ZMax(h) > 0)`,
    `ST_Area(ST_${name}(ST_Force2D(g), ST_Force2D(h)))`,
  ]).flat(),
];

/** Of an integer `n`, a double `x`, text `s`, a time `t` and JSON `j`. */
const OF_PLAIN = [
  ...each(
    'abs sign round trunc floor ceil ceiling sqrt cbrt exp ln log log10 degrees radians asin acos atan',
    (name) => `${name}(x)`,
  ),
  ...each('sin cos tan', (name) => `${name}(least(x, 9))`),
  ...each(
    'length char_length octet_length lower upper initcap trim ltrim rtrim reverse to_json',
    (name) => `${name}(s)`,
  ),
  ...each('year quarter month week day dow isodow doy hour minute second epoch', (unit) => `extract(${unit} FROM t)`),
  ...each('year quarter month week day hour minute second', (unit) => `date_trunc('${unit}', t)`),
  ...list(`n + 1 ; n - 2 ; n * 3 ; n / 2 ; 7 / n ; n % 3 ; mod(n, -4) ; -n ; abs(n) ; n + 0.25 ; n * 1.5 ; n / 2.0 ; x * x ; 1 / x ; x + n ; power(x, 2)
    2 ^ id ; round(id * 1.255, 2) ; trunc(id * 1.255, 1) ; round(id * -0.5) ; floor(id * -0.5) ; ceil(id * 0.5) ; log(2, id) ; pi() ; atan2(x, id)
    width_bucket(x, -3, 3, 4) ; x::bigint ; (id * 0.5)::bigint ; n::float8 ; n::text ; x::numeric(6, 1) ; s::bigint ; s::float8 ; (id % 2)::int::boolean
    s || '!' ; s || id ; concat(s, n, '.') ; concat_ws('-', s, n, 'z') ; btrim(s, 'a H') ; trim(LEADING 'H' FROM s) ; left(s, 3) ; left(s, -2) ; right(s, 2)
    substring(s, 2, 3) ; substring(s FROM 0 FOR 3) ; substr(s, 4) ; substring(s FROM '[a-z]+') ; strpos(s, 'l') ; position('ñ' IN s) ; starts_with(s, 'He')
    replace(s, 'l', 'LL') ; split_part(s, ' ', 2) ; split_part(s, ' ', -1) ; lpad(s, 5, '*') ; rpad(s, 13, 'ab') ; repeat(s, 2) ; s::varchar(3)
    s LIKE '%l_o%' ; s NOT LIKE 'a' ; s ILIKE 'hello%' ; s LIKE '50!%%' ESCAPE '!' ; s ~ '^[A-Z]' ; s ~* 'WORLD' ; s !~ 'o' ; s < 'a'
    regexp_replace(s, '[aeiou]', '_') ; regexp_replace(s, '(l+)', '<\\1>', 'g')
    t + INTERVAL '1 month' ; t - INTERVAL '1 year 2 days 03:00' ; t + INTERVAL '90' MINUTE ; t - TIMESTAMP '2022-06-01 10:00' ; t::date ; t::date + id::int
    t::date - DATE '2020-01-01' ; t > '2023-06-01' ; t::date = '2024-02-29' ; date_part('epoch', t - TIMESTAMP '2020-01-01') ; id * INTERVAL '20 minutes'
    INTERVAL '1 hour' / id ; date_bin('15 minutes', t, '2001-01-01') ; to_char(t, 'YYYY-MM-DD HH24:MI:SS Mon Dy') ; to_timestamp(id * 1e8)
    make_date(2024, id::int, 30) ; make_timestamp(2024, 1, 2, id::int, 4, 5.5) ; now() > t
    j -> 'a' ; j ->> 'a' ; j -> 1 ; j ->> 0 ; j #> '{b,1}' ; j #>> '{a,b}' ; json_typeof(j) ; json_array_length(j) ; json_build_object('k', id, 's', s)
    coalesce(n, id) ; coalesce(x, n, 0) ; nullif(n, 7) ; greatest(n, id, 4) ; least(x, id) ; CASE WHEN n > 2 THEN 'big' WHEN n < 0 THEN s END
    CASE n WHEN 7 THEN 1.5 WHEN 0 THEN id ELSE -1 END ; n IN (2, 7) ; n NOT IN (2, NULL) ; n = ANY (ARRAY[0, 3]) ; n > ALL (ARRAY[0, 3]) ; x BETWEEN -1 AND 3
    n NOT BETWEEN SYMMETRIC 7 AND 0 ; n IS DISTINCT FROM 7 ; n IS NOT DISTINCT FROM x ; (n > 2) IS NOT TRUE ; (n > 2) IS UNKNOWN ; n > 2 OR x < 0 ; n > 2 AND x < 0`),
  ...asText(
    list(
      'ST_Point(id, n) ; ST_MakePoint(id, 1, 2) ; ST_MakePoint(id, 1, 2, 3) ; ST_PointZ(id, 1, 2) ; ST_MakeEnvelope(0, 1, id, 9)',
    ),
  ),
];

export const SUBJECTS = [
  { from: '(SELECT id, geometry AS g FROM shapes) t', expressions: OF_SHAPES },
  {
    from: '(SELECT a.id * 100 + b.id AS id, a.geometry AS g, b.geometry AS h FROM shapes a, shapes b) t',
    expressions: OF_PAIRS,
  },
  { from: '(SELECT id, n, x, s, t, j::json FROM plain) t', expressions: OF_PLAIN },
];

/** Aggregates, over all rows, over none, and in groups. */
export const AGGREGATES = [
  ...list(`count(*) ; count(n) ; count(DISTINCT id % 3) ; sum(n) ; sum(x) ; sum(id * 0.25) ; avg(n) ; avg(x) ; min(s) ; max(t) ; max(x) ; bool_and(n > 0) ; bool_or(n > 7)
    stddev(x) ; stddev_pop(n) ; variance(n) ; var_pop(x) ; percentile_cont(0.3) WITHIN GROUP (ORDER BY x) ; percentile_disc(0.5) WITHIN GROUP (ORDER BY s DESC)
    string_agg(s, '|' ORDER BY id DESC) ; array_agg(n ORDER BY id) ; json_agg(s ORDER BY id) FILTER (WHERE id > 3) ; any_value(id / 100)
    avg(t - TIMESTAMP '2024-01-01') > INTERVAL '0' ; sum(DISTINCT id / 2)`).map((it) => [it, 'plain', 'id <> 6']),
  ...list(`ST_AsText(ST_Collect(ST_Force2D(geometry) ORDER BY id)) ; ST_AsText(ST_Union(ST_Force2D(geometry))) ; ST_AsText(ST_Extent(geometry)::geometry)
    ST_AsText(ST_MakeLine(ST_Force2D(geometry) ORDER BY id DESC)) ; ST_AsText(ST_ConvexHull(ST_Collect(ST_Force2D(geometry))))`).map(
    (it) => [it, 'shapes', 'id <> 15'],
  ),
].flatMap(([value, table, rows]) => [
  `SELECT ${value} AS v FROM ${table} WHERE ${rows}`,
  `SELECT ${value} AS v FROM ${table} WHERE id < 0`,
  `SELECT id / 4 AS k, ${value} AS v FROM ${table} WHERE ${rows} GROUP BY 1 ORDER BY 1`,
]);

/** Functions that give rows. */
export const PARTS = [
  'SELECT id * 100 + ST_NPoints((ST_Dump(geometry)).geom) AS k, ST_AsText((ST_Dump(geometry)).geom) AS v FROM shapes',
  'SELECT id AS k, to_json(d.path) AS v FROM shapes, ST_Dump(geometry) d',
  'SELECT id AS k, sum(ST_Area(p) + ST_Length(p)) AS v FROM shapes, ST_Subdivide(geometry, 5) p WHERE id NOT IN (11, 15, 19) GROUP BY 1 ORDER BY 1',
];
