"""The contenders that run from Python: `peers.py NAME ARGUMENTS...` prints a line of JSON."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path


def frame_of(path):
    import geopandas
    from pyarrow import csv

    # A row must fit in a block, and a country can take more than the default of 1 MB.
    reading, parsing = csv.ReadOptions(block_size=8 << 20), csv.ParseOptions(newlines_in_values=True)
    rows = csv.read_csv(path, reading, parsing).to_pandas()
    text = [name for name in rows if name.endswith("wkt")]
    shapes = geopandas.GeoSeries.from_wkt(rows.pop(text[0])) if text else geopandas.points_from_xy(rows.lon, rows.lat)
    return geopandas.GeoDataFrame(rows, geometry=shapes)


def save(pairs, columns, path):
    import pyarrow
    from pyarrow import csv

    csv.write_csv(pyarrow.Table.from_pandas(pairs[columns.split(",")], preserve_index=False), path)


def geopandas_index(source, target):
    rows = frame_of(source)
    rows.take(rows.hilbert_distance().argsort()).to_parquet(target, index=False, write_covering_bbox=True)
    return {"rowsOut": len(rows)}


def geopandas_join(left, right, columns, target):
    """GeoPandas prepares the left side, so the larger shapes belong there."""
    pairs = frame_of(left).sjoin(frame_of(right))
    save(pairs, columns, target)
    return {"rowsOut": len(pairs)}


def geopandas_nearest(left, right, columns, target):
    """It gives every one of equally near rows, so what is compared is the left rows that were matched."""
    pairs = frame_of(left).sjoin_nearest(frame_of(right))
    save(pairs, columns, target)
    return {"rowsOut": int(pairs.index.nunique())}


def gdal_index(source, target):
    from osgeo import gdal

    gdal.UseExceptions()
    rows = gdal.OpenEx(source, open_options=["GEOM_POSSIBLE_NAMES=*wkt", "KEEP_GEOM_COLUMNS=NO"])
    gdal.VectorTranslate(target, rows, format="FlatGeobuf", geometryType="POINT").Close()
    written = gdal.OpenEx(target)
    return {"rowsOut": written.GetLayer().GetFeatureCount()}


def gdal_tiles(source, target):
    from osgeo import gdal

    def give_up():
        print(json.dumps({"unfinished": True}), flush=True)
        os._exit(0)

    timer = threading.Timer(300, give_up)
    timer.daemon = True
    timer.start()

    gdal.UseExceptions()
    options = ["GEOM_POSSIBLE_NAMES=*wkt", "KEEP_GEOM_COLUMNS=NO", "AUTODETECT_TYPE=YES"]
    rows = gdal.OpenEx(source, open_options=options)
    gdal.VectorTranslate(target, rows, options="-f PMTiles -a_srs EPSG:4326 -dsco MAXZOOM=12").Close()
    return {}


def second_pass(windows, rows_in):
    boxes = [tuple(map(float, line.split(","))) for line in Path(windows).read_text().splitlines()[1:]]
    for box in boxes:
        rows_in(box)
    began = time.perf_counter()
    total = sum(map(rows_in, boxes))
    return {"rowsOut": total, "secondsEach": (time.perf_counter() - began) / len(boxes)}


def gdal_windows(source, windows):
    from osgeo import gdal

    gdal.UseExceptions()
    opened = gdal.OpenEx(source)
    layer = opened.GetLayer()

    def rows_in(box):
        layer.SetSpatialFilterRect(*box)
        return len([feature for feature in layer])

    return second_pass(windows, rows_in)


def postgres():
    """The server that PGHOST names. Everything goes into a schema of the benchmark's own."""
    import psycopg

    server = psycopg.connect(autocommit=True)
    server.execute("CREATE EXTENSION IF NOT EXISTS postgis; CREATE SCHEMA IF NOT EXISTS geoshard_bench")
    server.execute("SET search_path = geoshard_bench, public; SET maintenance_work_mem = '1GB'")
    return server


def load(server, table, columns, source):
    server.execute(f"DROP TABLE IF EXISTS geoshard_bench.{table}; CREATE UNLOGGED TABLE {table} ({columns})")
    cursor = server.cursor()
    with open(source, "rb") as text, cursor.copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER)") as copy:
        while chunk := text.read(1 << 20):
            copy.write(chunk)
    return cursor.rowcount


def postgis_index(source):
    server = postgres()
    rows = load(server, "tweets", "id bigint, content text, place geometry", source)
    server.execute("CREATE INDEX ON tweets USING gist (place); ANALYZE tweets")
    return {"rowsOut": rows}


def postgis_windows(windows):
    server = postgres()
    query = "SELECT id, content, place::bytea FROM tweets WHERE ST_Intersects(place, ST_MakeEnvelope(%s, %s, %s, %s))"
    return second_pass(windows, lambda box: len(server.execute(query, box, prepare=True, binary=True).fetchall()))


def postgis_count(shapes):
    server = postgres()
    load(server, "shapes", "id int, name text, area geometry", shapes)
    server.execute("""
        DROP TABLE IF EXISTS geoshard_bench.parts;
        CREATE UNLOGGED TABLE parts AS SELECT id, ST_Subdivide(area, 128) AS area FROM shapes;
        CREATE INDEX ON parts USING gist (area); ANALYZE parts""")
    counts = server.execute("SELECT count(*) FROM parts JOIN tweets ON ST_Intersects(area, place) GROUP BY parts.id")
    return {"rowsOut": sum(count for (count,) in counts)}


def version(peer):
    if peer == "postgis":
        return {"version": postgres().execute("SELECT postgis_lib_version()").fetchone()[0]}
    if peer == "spark":
        said = subprocess.run(["spark-submit", "--version"], capture_output=True, text=True, check=True).stderr
        return {"version": re.search(r"version (\S+)", said)[1]}
    return {"version": __import__({"gdal": "osgeo.gdal"}.get(peer, peer), fromlist=["_"]).__version__}


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
