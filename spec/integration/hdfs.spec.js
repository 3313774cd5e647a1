// Hadoop's own client, which comes with Spark, shows that our WebHDFS server is faithful, and reads what we wrote there.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { append, createIndex, query } from '../../dist/lib/index.js';
import storage from '../../dist/lib/node/hdfs/storage.js';
import { testEachFault } from '../support/faults.js';
import { startHdfs } from '../support/hdfs.js';
import { fixture, rowsOf, sandbox } from '../support/sandbox.js';
import { installSpark } from '../support/spark.js';

await installSpark();
const hdfs = await startHdfs();

const SCRIPT = `
import json, sys
from pyspark.sql import SparkSession
root, standby = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
hadoop, conf = spark._jvm.org.apache.hadoop.fs, spark._jsc.hadoopConfiguration()
conf.set("dfs.http.client.failover.max.attempts", "0")
path = lambda name: hadoop.Path(root + name)
fs = path("/").getFileSystem(conf)

def write(name, data, overwrite=False):
    out = fs.create(path(name), overwrite)
    out.write(bytearray(data))
    out.close()

def thrown(action):
    try:
        action()
    except Exception as error:
        return error.java_exception.getClass().getSimpleName() + ": " + error.java_exception.getMessage()[:30]

def read_at(name, offset):
    stream = fs.open(path(name))
    stream.seek(offset)
    return [stream.read() for _ in range(3)]

for i in range(120):
    write(f"/many/{i}", b"0123456789")
pages, names = fs.listStatusIterator(path("/many")), set()
while pages.hasNext():
    names.add(pages.next().getPath().getName())

cities = spark.read.parquet(root + "/cities")
cities.select("name", "population").repartition(3).write.parquet(root + "/theirs")
print("SEEN", json.dumps({
    "listed": [len(names), len(fs.listStatus(path("/many")))],
    "renamed": [fs.rename(path("/many/0"), path(to)) for to in ["/many/1", "/absent/0", "/many/a b", "/many/c"]],
    "read": read_at("/many/a b", 8),
    "deleted": [fs.delete(path("/many/2"), False) for _ in range(2)],
    "thrown": [
        thrown(lambda: fs.getFileStatus(path("/absent"))),
        thrown(lambda: write("/many/1", b"x")),
        thrown(lambda: fs.delete(path("/many"), False)),
        thrown(lambda: hadoop.Path(standby).getFileSystem(conf).listStatus(hadoop.Path("/"))),
    ],
    "cities": [cities.count(), cities.where("name = 'Warsaw'").first().population],
}))`;

test("Hadoop's client writes, lists, renames and reads, and Spark and geoshard read each other's files", async () => {
  const cities = fixture('cities.csv');
  await createIndex(cities, `${hdfs.url}/cities`, { blockRows: 300 });
  await append(cities, `${hdfs.url}/cities`);
  const args = ['--master', 'local', sandbox({ 'a.py': SCRIPT })('a.py'), hdfs.url, `webhdfs://${hdfs.standby}/`];
  const { stdout } = await promisify(execFile)('spark-submit', args, { cwd: sandbox()(), maxBuffer: 1 << 28 });
  const [warsaw] = await query(cities, { where: "name = 'Warsaw'", columns: ['population'] }).toArray();
  assert.deepEqual(JSON.parse(/^SEEN (.*)/m.exec(stdout)[1]), {
    listed: [120, 120],
    renamed: [false, false, true, false],
    read: [56, 57, -1],
    deleted: [true, false],
    thrown: [
      'FileNotFoundException: File does not exist: /absent',
      'FileAlreadyExistsException: /many/1 already exists',
      "PathIsNotEmptyDirectoryException: ``/many is non empty': Directo",
      'StandbyException: Operation category READ is not',
    ],
    cities: [2 * 1264, warsaw.properties.population],
  });
  assert.equal(readFileSync(hdfs.at('many/a b'), 'utf8'), '0123456789');
  assert.ok(readdirSync(hdfs.at('theirs')).includes('_SUCCESS'));
  const columns = ['name', 'population'];
  assert.deepEqual(await rowsOf(query(`${hdfs.url}/theirs`)), await rowsOf(query([cities, cities], { columns })));
});

// The server's root is a sandbox too, so a link there leads to any other.
testEachFault(storage, (folder) => {
  const name = basename(dirname(folder));
  if (!existsSync(hdfs.at(name))) symlinkSync(dirname(folder), hdfs.at(name));
  return `${hdfs.url}/${name}/${basename(folder)}`;
});
