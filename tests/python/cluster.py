"""A standalone Spark master with two worker processes, all on loopback."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

from launching import wait_until

LOOPBACK = "127.0.0.1"
SPARK_HOME = Path(pyspark.__file__).parent

# The JVMs live for a minute, and share few cores.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xss4m"

ENVIRONMENT = {
    "SPARK_HOME": str(SPARK_HOME),
    "SPARK_LOCAL_IP": LOOPBACK,  # for the web pages too
    "SPARK_DAEMON_MEMORY": "256m",
    "SPARK_DAEMON_JAVA_OPTS": f"{JAVA_OPTIONS} -Dspark.master.rest.enabled=false",
    "PYSPARK_PYTHON": sys.executable,
}
SETTINGS = {
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.driver.extraJavaOptions": JAVA_OPTIONS,
    "spark.executor.extraJavaOptions": JAVA_OPTIONS,
    "spark.executor.memory": "600m",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.locality.wait": "0",
    "spark.shuffle.readHostLocalDisk": "false",  # or a dead worker's files could still be read
    "spark.shuffle.io.retryWait": "0s",
    "spark.sql.shuffle.partitions": "4",
    "spark.sql.adaptive.coalescePartitions.enabled": "false",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "700",
    "spark.eventLog.enabled": "true",
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
}


def kill(process):
    """With its executor, as when a machine is lost."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Cluster(contextlib.ExitStack):
    def start(self, folder):
        self._folder = folder
        master = self._start_daemon("master", "master.Master")
        log, pattern = folder / "master.log", r"spark://[\d.]+:\d+"
        wait_until(lambda: re.search(pattern, log.read_text()), master)
        url = re.search(pattern, log.read_text())[0]
        self.workers = [
            self._start_daemon(
                name, "worker.Worker", "-c", "1", "-m", "1g", "-d", folder / name, url
            )
            for name in ("worker-0", "worker-1")
        ]
        (folder / "events").mkdir()
        places = {"spark.eventLog.dir": folder / "events", "spark.sql.warehouse.dir": folder}
        settings = SETTINGS | {name: str(place) for name, place in places.items()}
        self.spark = SparkSession.builder.master(url).config(map=settings).getOrCreate()
        self.callback(self.spark.stop)
        wait_until(lambda: self.spark.sparkContext._jsc.sc().getExecutorIds().size() == 2, master)

    def _start_daemon(self, name, main, *arguments):
        command = ["bash", SPARK_HOME / "bin" / "spark-class", f"org.apache.spark.deploy.{main}"]
        with (self._folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                [*command, "--host", LOOPBACK, "--port", "0", "--webui-port", "0", *arguments],
                env=os.environ | {"SPARK_LOCAL_DIRS": str(self._folder / f"{name}-shuffle")},
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self.callback(kill, process)
        return process

    def read_events(self):
        self.spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
        (log,) = (self._folder / "events").glob("app-*")
        return [json.loads(line) for line in log.read_text().split("\n")[:-1]]
