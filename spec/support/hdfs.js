// HDFS as WebHDFS shows it, over a folder on the disk: an active namenode, one on standby, and a datanode. It follows
// Hadoop's REST specification, and the integration suite has Hadoop's own client work through it.
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { serve } from './loopback.js';
import { sandbox } from './sandbox.js';

const PAGE = 100;
const STATUSES = { FileNotFoundException: 404, IllegalArgumentException: 400 };
const PACKAGES = {
  FileNotFoundException: 'java.io',
  IOException: 'java.io',
  IllegalArgumentException: 'java.lang',
  StandbyException: 'org.apache.hadoop.ipc',
  RetriableException: 'org.apache.hadoop.ipc',
  AccessControlException: 'org.apache.hadoop.security',
};

function raise(exception, message) {
  throw Object.assign(new Error(message), { exception });
}

const sendJson = (response, value, status = 200) =>
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));

export function sendException(response, exception, message) {
  const javaClassName = `${PACKAGES[exception] ?? 'org.apache.hadoop.fs'}.${exception}`;
  return sendJson(response, { RemoteException: { exception, javaClassName, message } }, STATUSES[exception] ?? 403);
}

/**
 * `url` is the root through the active namenode, and `at(name)` the same on the disk. A test may set `token`, which
 * every request must then carry, and `habit(call, answer)`, which is given each request in place of `answer()`.
 */
export async function startHdfs(endsWithTest = true) {
  const at = sandbox();
  const hdfs = { at, calls: [], token: undefined, habit: undefined };
  const find = (path) => (fs.existsSync(at(path)) ? fs.statSync(at(path)) : undefined);
  const need = (path) => find(path) ?? raise('FileNotFoundException', `File does not exist: ${path}`);

  function statusOf(path, pathSuffix = '') {
    const found = need(path);
    const [type, length, blockSize] = found.isFile() ? ['FILE', found.size, 2 ** 27] : ['DIRECTORY', 0, 0];
    const times = { accessTime: 0, modificationTime: Math.floor(found.mtimeMs) };
    const rights = { owner: 'hdfs', group: 'supergroup', permission: '755', replication: Number(found.isFile()) };
    return { pathSuffix, type, length, blockSize, ...times, ...rights };
  }
  const namesIn = (path) => (need(path).isFile() ? [''] : fs.readdirSync(at(path)).sort());
  const listed = (path, names) => ({
    FileStatuses: { FileStatus: names.map((name) => statusOf(join(path, name), name)) },
  });

  function makeFolders(path) {
    try {
      fs.mkdirSync(at(path), { recursive: true });
    } catch {
      raise('ParentNotDirectoryException', `${path} (is not a directory)`);
    }
  }

  const NAMENODE = {
    'GET GETFILESTATUS': (path) => ({ FileStatus: statusOf(path) }),
    'GET LISTSTATUS': (path) => listed(path, namesIn(path)),
    'GET LISTSTATUS_BATCH'(path, { startafter }) {
      const names = namesIn(path).filter((name) => !startafter || name > startafter);
      const remainingEntries = Math.max(0, names.length - PAGE);
      return { DirectoryListing: { partialListing: listed(path, names.slice(0, PAGE)), remainingEntries } };
    },
    'GET GETHOMEDIRECTORY': () => ({ Path: '/user/hdfs' }),
    'GET GETFILEBLOCKLOCATIONS'(path) {
      const block = { hosts: ['127.0.0.1'], names: ['127.0.0.1:9866'], topologyPaths: ['/rack/127.0.0.1:9866'] };
      const rest = { cachedHosts: [], storageTypes: ['DISK'], corrupt: false, offset: 0, length: need(path).size };
      return { BlockLocations: { BlockLocation: [{ ...block, ...rest }] } };
    },
    'GET OPEN'(path, { offset = 0 }) {
      if (!need(path).isFile()) raise('FileNotFoundException', `Path is not a file: ${path}`);
      const { size } = need(path);
      if (size > 0 && offset >= size) raise('IOException', `Offset=${offset} out of the range [0, ${size}); OPEN`);
      return 'redirect';
    },
    'PUT CREATE': () => 'redirect',
    'PUT MKDIRS': (path) => makeFolders(path) ?? { boolean: true },
    'PUT RENAME'(path, { destination, renameoptions }) {
      if (renameoptions) {
        need(path);
        need(dirname(destination));
        if (find(destination)?.isDirectory()) raise('IOException', 'Source and destination must both be directories');
        return fs.renameSync(at(path), at(destination));
      }
      const target = find(destination)?.isDirectory() ? join(destination, path.split('/').at(-1)) : destination;
      const boolean = Boolean(find(path) && !find(target) && find(dirname(target)));
      if (boolean) fs.renameSync(at(path), at(target));
      return { boolean };
    },
    'DELETE DELETE'(path, { recursive }) {
      const found = find(path);
      if (found?.isDirectory() && recursive !== 'true' && namesIn(path).length > 0) {
        raise('PathIsNotEmptyDirectoryException', `\`${path} is non empty': Directory is not empty`);
      }
      if (found) fs.rmSync(at(path), { recursive: true });
      return { boolean: Boolean(found) };
    },
  };

  function asNamenode({ path, op, query, request, response }) {
    const operation = NAMENODE[`${request.method} ${op}`];
    if (!operation) raise('IllegalArgumentException', `Invalid value for webhdfs parameter "op": ${op}`);
    const answer = operation(path, query);
    if (answer === 'redirect')
      response.writeHead(307, { location: datanode.base + request.url, 'content-length': 0 }).end();
    else if (answer) sendJson(response, answer);
    else response.end();
  }

  async function asDatanode({ path, op, query, request, response }) {
    if (op === 'OPEN') {
      const start = Number(query.offset ?? 0);
      const length = Math.min(need(path).size - start, Number(query.length ?? Infinity));
      response.writeHead(200, {
        'content-type': 'application/octet-stream',
        'content-length': length,
        connection: 'close',
      });
      return pipeline(
        length > 0 ? fs.createReadStream('', { fd: fs.openSync(at(path)), start, end: start + length - 1 }) : [],
        response,
      );
    }
    // Hadoop's datanode says this whether or not it was asked to.
    response.writeContinue();
    if (find(path) && (query.overwrite !== 'true' || !find(path).isFile())) {
      raise('FileAlreadyExistsException', `${path} already exists`);
    }
    makeFolders(dirname(path));
    fs.rmSync(at(path), { force: true });
    await pipeline(request, fs.createWriteStream('', { fd: fs.openSync(at(path), 'w') }));
    response.writeHead(201, { location: `hdfs://127.0.0.1${encodeURI(path)}`, 'content-length': 0 }).end();
  }

  const node = (role, answer) =>
    serve(async (request, response) => {
      const url = new URL(request.url, 'http://127.0.0.1');
      // The names of parameters may have any letter case.
      const query = Object.fromEntries([...url.searchParams].map(([name, value]) => [name.toLowerCase(), value]));
      const path = decodeURIComponent(url.pathname).replace(/^\/webhdfs\/v1\/?/, '/');
      const call = { role, path, op: query.op?.toUpperCase(), query, request, response };
      hdfs.calls.push(call);
      try {
        if (hdfs.token && !query.delegation) return response.writeHead(401, { 'www-authenticate': 'Negotiate' }).end();
        if (hdfs.token && query.delegation !== hdfs.token) raise('InvalidToken', `Cannot use ${query.delegation}`);
        if (path.includes('//')) raise('InvalidPathException', `Invalid path name ${path}`);
        await (hdfs.habit ? hdfs.habit(call, () => answer(call)) : answer(call));
      } catch (error) {
        if (error.exception) sendException(response, error.exception, error.message);
        else response.destroy();
      }
    }, endsWithTest);
  const datanode = await node('datanode', asDatanode);
  const [active, standby] = [
    await node('namenode', asNamenode),
    await node('standby', () => raise('StandbyException', 'Operation category READ is not supported in state standby')),
  ].map(({ base }) => new URL(base).host);
  return Object.assign(hdfs, { active, standby, url: `webhdfs://${active}` });
}
