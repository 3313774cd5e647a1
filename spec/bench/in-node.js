// The contenders that are programs for Node: `in-node.js NAME ARGUMENTS...` prints a line of JSON.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** Runs `geoshard serve` in a process of its own. `use` gets a function that fetches a tile of a place, and gives its size. */
async function withServer(dataset, use) {
  const command = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
  const server = spawn(process.execPath, [command, 'serve', dataset, '--port', '0']);
  try {
    const url = String(await once(server.stdout, 'data')).trim();
    const { inTiles } = await import('../support/tiles.js');
    const [{ id }] = (await (await fetch(`${url}collections`)).json()).collections;
    const sizeOfTile = async (place, z) => {
      const response = await fetch(`${url}tiles/${id}/${z}/${inTiles(place, z).map(Math.floor).join('/')}.mvt`);
      if (!response.ok) throw new Error(await response.text());
      return (await response.arrayBuffer()).byteLength;
    };
    return await use(sizeOfTile, server.pid);
  } finally {
    server.kill();
  }
}

const boxesIn = (file) => JSON.parse(`[[${readFileSync(file, 'utf8').trim().split('\n').slice(1).join('],[')}]]`);
const STREET_ZOOM = 17;

const PROGRAMS = {
  /** The slowest and the largest tile, unzipped, on the ways from the world to a street of New York, London and Tokyo. */
  descent: (dataset) =>
    withServer(dataset, async (sizeOfTile) => {
      let [secondsEach, bytesEach] = [0, 0];
      for (const place of JSON.parse('[[-73.99, 40.73], [-0.12, 51.51], [139.7, 35.69]]')) {
        for (let z = 0; z <= STREET_ZOOM; z++) {
          const began = performance.now();
          bytesEach = Math.max(bytesEach, await sizeOfTile(place, z));
          secondsEach = Math.max(secondsEach, (performance.now() - began) / 1000);
        }
      }
      return { rowsOut: 0, secondsEach, bytesEach };
    }),

  /** Fifty clients each descend to one window after another. It gives the time for a tile, and the server's peak memory. */
  clients: (dataset, file, seconds) =>
    withServer(dataset, async (sizeOfTile, pid) => {
      const [boxes, end] = [boxesIn(file), performance.now() + seconds * 1000];
      let [places, tiles] = [0, 0];
      const client = async (_, first) => {
        for (let z = first % STREET_ZOOM, place = boxes[places++]; performance.now() < end; z++, tiles++) {
          if (z > STREET_ZOOM) [z, place] = [0, boxes[places++ % boxes.length]];
          await sizeOfTile(place, z);
        }
      };
      await Promise.all(Array.from({ length: 50 }, client));
      const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] * 1024;
      return { rowsOut: 0, secondsEach: seconds / tiles, peak };
    }),

  /** The mean time of a window in the second pass over all of them. */
  async windows(dataset, file) {
    const { open } = await import('../../dist/lib/index.js');
    const source = await open(dataset);
    const boxes = boxesIn(file);
    const pass = async () => {
      let [rowsOut, bytesRead] = [0, 0];
      const began = performance.now();
      for (const bbox of boxes) {
        const scan = source.scan({ bbox });
        rowsOut += (await scan.toArray()).length;
        bytesRead += scan.stats.bytesRead;
      }
      const secondsEach = (performance.now() - began) / 1000 / boxes.length;
      return { rowsOut, secondsEach, bytesEach: bytesRead / boxes.length };
    };
    await pass();
    return pass();
  },

  async count(dataset, shapes) {
    const { aggregate } = await import('../../dist/lib/index.js');
    const groups = await aggregate(dataset, { by: shapes, columns: ['name', 'count'] }).toArray();
    return { rowsOut: groups.reduce((total, { properties }) => total + properties.count, 0) };
  },

  /** The same columns as a block has, sorted by the square of 1/16 degree. It builds no index, so it does less. */
  async duckdb(csv, parquet) {
    const { duckdb } = await import('../support/duckdb.js');
    const literal = (path) => `'${path.replaceAll("'", "''")}'`;
    const ordinate = (n) => `split_part(location_wkt[7:-2], ' ', ${n})::DOUBLE`;
    const [{ Count }] = await duckdb(`
      COPY (
        WITH points AS (FROM read_csv(${literal(csv)}) SELECT *, ${ordinate(1)} AS x, ${ordinate(2)} AS y)
        SELECT id, content, CAST(location_wkt AS GEOMETRY) AS geometry,
          struct_pack(xmin := x::FLOAT, ymin := y::FLOAT, xmax := x::FLOAT, ymax := y::FLOAT) AS bbox
        FROM points ORDER BY (floor(16 * x)::INT * 4096) + floor(16 * y)::INT
      ) TO ${literal(parquet)} (FORMAT parquet, COMPRESSION snappy)`);
    return { rowsOut: Number(Count) };
  },
};

const [name, ...args] = process.argv.slice(2);
console.log(JSON.stringify(await PROGRAMS[name](...args)));
