"""Runs geoshard's stages as Spark jobs. geoshard starts it through spark-submit, and it is of no use on its own.

It talks to geoshard over a loopback socket, a line of JSON at a time:

    out  the token that it was started with
    in   the settings
    in   {"stage", "name", "count", "preamble"}, then that many tasks; or {"cancel": stage}
    out  {"stage", "index", "outcome"} as each task ends; {"stage", "error"} if Spark gives up

It never looks inside a task. When the socket closes, for whatever reason, it stops Spark.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import zlib

from pyspark import AccumulatorParam, InheritableThread, SparkConf, SparkContext, SparkFiles

# What a runner's answer begins with, since a user's job may print too.
MARK = "@geoshard "


class Unfit(Exception):
    """This executor cannot run geoshard, and trying again would not help."""


def shipped(path):
    """A relative path may lead into an archive, which Spark unpacks in one of two places."""
    return next((it for it in (os.path.abspath(path), SparkFiles.get(path)) if os.path.exists(it)), None)


def start_runner(settings):
    node = next(filter(None, (shipped(it) or shutil.which(it) for it in settings["nodes"])), None)
    if not node:
        raise Unfit(f"has no Node at {' or '.join(settings['nodes'])}. Install it, or name it with --executor-node.")
    description = shipped(os.path.join(settings["package"], "package.json"))
    if not description:
        raise Unfit(f"has no geoshard at {settings['package']}. Install it, or name it with --executor-package.")
    with open(description, encoding="utf-8") as text:
        version = json.load(text).get("version")
    if version != settings["version"]:
        raise Unfit(f"has geoshard {version}, and this machine has {settings['version']}. They must be the same.")
    entry = os.path.join(os.path.dirname(description), settings["runner"])
    # Spark may limit the address space of its Python workers, and WebAssembly would reserve gigabytes of it as a guard.
    return subprocess.Popen([node, "--disable-wasm-trap-handler", entry], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def run_task(settings, preamble, task):
    """On an executor. Spark keeps its Python workers between tasks, and each keeps one runner."""
    runner = getattr(sys, "geoshard_runner", None)
    try:
        if not runner or runner.poll() is not None:
            runner = sys.geoshard_runner = start_runner(settings)
    except Unfit as reason:
        return {"failure": {"kind": "io", "message": f"The executor on {socket.gethostname()} {reason}"}}
    runner.stdin.write(preamble + b"\n" + zlib.decompress(task))
    runner.stdin.flush()
    for line in runner.stdout:
        printed, _, answer = line.decode(errors="replace").partition(MARK)
        sys.stderr.write(printed)
        if answer and json.loads(answer).get("passing"):
            raise RuntimeError(MARK + answer)
        if answer:
            return json.loads(answer)
    raise RuntimeError(f"Node ended with status {runner.wait()} on {socket.gethostname()}")


class Forwarding(AccumulatorParam):
    """Spark merges a task's accumulators on the driver as soon as it ends, which is long before its job does."""

    def zero(self, _value):
        return []

    def addInPlace(self, held, messages):
        send = getattr(sys, "geoshard_send", None)
        if not send:
            return held + messages
        for message in messages:
            send(message)
        return held


def run_stage(spark, settings, head, tasks, send):
    stage, preamble = head["stage"], json.dumps(head["preamble"]).encode()
    ended = spark.accumulator([], Forwarding())

    def attempt(numbered):
        message = {"stage": stage, "index": numbered[0], "outcome": run_task(settings, preamble, numbered[1])}
        ended.add([message])
        return message

    try:
        spark.setJobGroup(str(stage), head["name"], interruptOnCancel=True)
        # Accumulators are not guaranteed, so every outcome is sent again. geoshard takes the first that it gets.
        for message in spark.parallelize(list(enumerate(tasks)), len(tasks)).map(attempt).collect():
            send(message)
    except Exception as error:
        send({"stage": stage, "error": str(error)})


def main():
    port, token = os.environ.pop("GEOSHARD_DRIVER").split()
    link = socket.create_connection(("127.0.0.1", int(port)))
    lines, lock = link.makefile("rb"), threading.Lock()

    def send(message):
        with lock:
            link.sendall(json.dumps(message).encode() + b"\n")

    sys.geoshard_send = send
    send(token)
    settings = json.loads(next(lines))
    spark = SparkContext(conf=SparkConf())
    try:
        for head in map(json.loads, lines):
            if "cancel" in head:
                spark.cancelJobGroup(str(head["cancel"]))
                continue
            # The tasks of a large shuffle repeat long lists of files.
            tasks = [zlib.compress(next(lines), 1) for _ in range(head["count"])]
            InheritableThread(run_stage, args=(spark, settings, head, tasks, send), daemon=True).start()
    finally:
        spark.cancelAllJobs()
        spark.stop()


main()
