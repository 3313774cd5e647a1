// Real servers for the integration suite, on 127.0.0.1 only. They end with the process that started them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { conda } from './conda.js';
import { sandbox, until } from './sandbox.js';

const CREDENTIALS = { accessKey: 'made-up-key', secretKey: 'made-up-secret' };

// The tests' requests must not go to a proxy that the developer's shell names. Downloads of packages still may.
for (const name of ['no_proxy', 'NO_PROXY']) process.env[name] = `127.0.0.1,localhost,${process.env[name] ?? ''}`;

/** Replaces this process's AWS settings, so that it can reach only this store. */
export function pointAwsAt(endpoint) {
  const at = sandbox();
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) delete process.env[name];
  Object.assign(process.env, {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: CREDENTIALS.accessKey,
    AWS_SECRET_ACCESS_KEY: CREDENTIALS.secretKey,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: at('no-config'),
    AWS_SHARED_CREDENTIALS_FILE: at('no-credentials'),
  });
}

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** Starts a program in a process group of its own, and waits until `ready` holds. It is given the program's log. */
export async function daemon(program, args, env, ready, options = {}) {
  const at = sandbox();
  const log = openSync(at('log'), 'w');
  const child = spawn(program, args, { cwd: at(), env, detached: true, stdio: ['ignore', log, log], ...options });
  child.unref();
  process.prependListener('exit', () => child.exitCode ?? process.kill(-child.pid, 'SIGKILL'));
  const text = () => readFileSync(at('log'), 'utf8');
  await until(async () => {
    if (child.exitCode !== null) throw new Error(`${program} ended:\n${text()}`);
    await new Promise((resolve) => setTimeout(resolve, 100));
    return Promise.resolve(ready(text())).catch(() => false);
  });
  return child;
}

/** SeaweedFS, with the buckets `private` and `public`. Points this process's AWS settings at it, and gives a client. */
export async function startS3() {
  const { prefix } = await conda('seaweedfs', ['seaweedfs']);
  const identities = [
    { name: 'tests', credentials: [CREDENTIALS], actions: ['Admin', 'Read', 'Write', 'List'] },
    { name: 'anonymous', actions: ['Read:public', 'List:public'] },
  ];
  const at = sandbox({ 's3.json': JSON.stringify({ identities }) });
  const ports = await freePorts(8);
  const flags = ['s3', 'master', 'volume', 'filer'].flatMap((part, i) => [
    `-${part}.port=${ports[i * 2]}`,
    `-${part}.port.grpc=${ports[i * 2 + 1]}`,
  ]);
  flags.push('-ip=127.0.0.1', '-ip.bind=127.0.0.1', '-s3.ip.bind=127.0.0.1', '-s3.port.iceberg=0');
  flags.push('-master.telemetry=false', '-master.volumeSizeLimitMB=256', '-volume.max=64');
  flags.push(`-dir=${at()}`, '-s3', `-s3.config=${at('s3.json')}`);

  pointAwsAt(`http://127.0.0.1:${ports[0]}`);
  const { S3 } = await import('@aws-sdk/client-s3');
  const client = new S3({ region: 'us-east-1', forcePathStyle: true });
  await daemon(join(prefix, 'bin/weed'), ['server', ...flags], process.env, async () => {
    for (const Bucket of ['private', 'public']) {
      await client.headBucket({ Bucket }).catch(() => client.createBucket({ Bucket }));
      await client.putObject({ Bucket, Key: 'ready', Body: Buffer.alloc(100_000) });
    }
    return true;
  });
  return client;
}

/**
 * nginx, serving a folder, with some more `directives` for its server. `requests()` gives the bytes of each answer since it
 * was last called.
 */
export async function startNginx(root, directives = '') {
  const { prefix } = await conda('nginx', ['nginx']);
  const [port] = await freePorts(1);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${name};`);
  const at = sandbox({
    'nginx.conf': `
      ${process.getuid() === 0 ? 'user root;' : ''} daemon off; master_process off; pid nginx.pid; events {}
      http {
        ${temporary.join(' ')}
        log_format sizes '$bytes_sent $request_uri'; access_log access.log sizes;
        gzip on; gzip_types *;
        server {
          listen 127.0.0.1:${port}; root ${root};
          ${directives}
          location /moved/ { rewrite ^/moved(.*) $1 redirect; }
          location /no-ranges/ { alias ${root}/; max_ranges 0; }
          location /one-range/ { alias ${root}/; max_ranges 1; }
        }
      }`,
  });
  const base = `http://127.0.0.1:${port}`;
  await daemon(join(prefix, 'bin/nginx'), ['-p', at(), '-c', 'nginx.conf', '-e', 'stderr'], process.env, () =>
    fetch(base),
  );
  let seen = 0;
  async function requests() {
    // nginx logs a request after it has answered, and in order.
    const mark = `/mark-${seen}`;
    await fetch(base + mark);
    const log = () => readFileSync(at('access.log'), 'utf8').trim().split('\n');
    await until(() => log().some((line) => line.endsWith(mark)));
    const fresh = log().slice(seen);
    seen += fresh.length;
    return fresh.filter((line) => !line.endsWith(mark)).map((line) => Number.parseInt(line, 10));
  }
  return { base, requests };
}
