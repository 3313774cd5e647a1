// One run of spark-submit, and the socket to the script inside it. spark/driver.py lists the messages.
import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { GeoshardError } from '../../base/errors.js';
import { PACKAGE } from '../../base/modules.js';
import type { SparkOptions } from '../../engine/options.js';
import type { Outcome } from './protocol.js';

export type Report = { stage: number; index: number; outcome: Outcome } | { stage: number; error: string };

export interface Listener {
  report(report: Report): void;
  warn(message: string): void;
  ended(error: GeoshardError): void;
}

const STOP_MILLISECONDS = 20_000;
const STARVED = 'Initial job has not accepted any resources';

export class Application {
  private readonly server = createServer();
  private readonly token = randomUUID();
  private child: ChildProcess | undefined;
  private exited: Promise<unknown> | undefined;
  private socket: Socket | undefined;
  private complaint = 'it gave no reason';
  /** Settles once the script can be written to, which may be never. */
  private readonly linked: Promise<Socket>;

  constructor(private readonly listener: Listener) {
    this.linked = new Promise((resolve) => this.server.on('connection', (socket) => this.greet(socket, resolve)));
  }

  async start({ master, sparkOptions = [] }: SparkOptions): Promise<void> {
    await once(this.server.listen(0, '127.0.0.1').unref(), 'listening');
    const program = process.env.SPARK_HOME ? join(process.env.SPARK_HOME, 'bin/spark-submit') : 'spark-submit';
    const script = fileURLToPath(new URL('spark/driver.py', PACKAGE));
    const args = [
      '--name',
      'geoshard',
      ...sparkOptions,
      ...(master ? ['--master', master] : []),
      '--deploy-mode',
      'client',
    ];
    const env = { ...process.env, GEOSHARD_DRIVER: `${(this.server.address() as AddressInfo).port} ${this.token}` };
    // In a group of its own, so that Ctrl-C reaches only us, and Spark is stopped in good order.
    const child = spawn(program, [...args, script], { env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
    this.child = child;
    for (const input of [child.stdout, child.stderr]) createInterface({ input }).on('line', (line) => this.log(line));
    const remedy = 'Put it on the PATH, or set SPARK_HOME.';
    this.exited = once(child, 'close').then(
      ([status]) =>
        this.fail(`spark-submit ended with status ${status}: ${this.complaint}. GEOSHARD_DEBUG=1 shows its log.`),
      ({ code }) => this.fail(`Cannot start ${program} (${code}). ${remedy}`),
    );
  }

  private fail(message: string): void {
    this.listener.ended(new GeoshardError('io', message));
  }

  private log(line: string): void {
    if (process.env.GEOSHARD_DEBUG) process.stderr.write(`${line}\n`);
    if (line.includes(STARVED)) this.listener.warn('Spark has found no executor for the job, and is still waiting.');
    if (/(Error|Exception): |\bERROR\b/.test(line))
      this.complaint = line
        .replace(/^.*?\bERROR /, '')
        .trim()
        .slice(0, 400);
  }

  /** Any local program can connect, so the first line must be the token. */
  private greet(socket: Socket, accept: (socket: Socket) => void): void {
    socket.on('error', () => socket.destroy()).unref();
    createInterface({ input: socket })
      .on('error', () => undefined)
      .on('line', (line) => {
        if (socket === this.socket) this.listener.report(JSON.parse(line));
        else if (this.socket || line !== JSON.stringify(this.token)) socket.destroy();
        else {
          this.socket = socket.setNoDelay();
          accept(socket);
        }
      });
  }

  /** The lines are made no faster than the script takes them. */
  async send(lines: Iterable<string>): Promise<void> {
    const socket = await this.linked;
    for (const line of lines) {
      if (!socket.writable) return;
      if (!socket.write(`${line}\n`)) await once(socket, 'drain').catch(() => undefined);
    }
  }

  /** Whether it keeps this process alive. */
  hold(held: boolean): void {
    for (const handle of [this.child, this.child?.stdout as Socket, this.child?.stderr as Socket]) {
      handle?.[held ? 'ref' : 'unref']();
    }
  }

  async stop(): Promise<void> {
    const kill = (signal: string): void => {
      const { pid, exitCode, signalCode } = this.child ?? {};
      if (pid && (exitCode ?? signalCode) === null) process.kill(-pid, signal);
    };
    this.hold(true);
    this.server.close();
    if (this.socket) this.socket.end();
    else kill('SIGTERM');
    const timer = setTimeout(kill, STOP_MILLISECONDS, 'SIGKILL');
    await this.exited;
    clearTimeout(timer);
  }
}
