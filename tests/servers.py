"""PostgreSQL, Redis and an S3 server on loopback, and Resight's own processes around them."""

import contextlib
import itertools
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import psutil
import psycopg
import redis

from tests.calls import eventually

SEARCHED = os.pathsep.join(
    [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1])]
)
RESIGHT = [sys.executable, "-P", "-m", "resight"]


def missing_programs():
    return [name for name in ("initdb", "postgres", "redis-server", "minio") if not _which(name)]


def _which(name):
    return shutil.which(name, path=SEARCHED)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Process:
    """One that can be killed with its children, and started again."""

    def __init__(self, command, log, answers, environment=None, user=None):
        self.command, self.log, self._answers = list(map(str, command)), log, answers
        self.environment, self._user, self.process = environment or {}, user, None

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                env=os.environ | self.environment,
                stdout=log,
                stderr=log,
                user=self._user,
                cwd=self.log.parent,
            )
        return self

    def wait_ready(self):
        def ready():
            assert self.process.poll() is None, self.log.read_text()[-3000:]
            with contextlib.suppress(httpx.TransportError, psycopg.Error, redis.RedisError):
                return self._answers()

        eventually(ready, 300)
        return self

    def kill(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGSTOP)  # or it could start another child
            family = [psutil.Process(self.process.pid)]
            family += family[0].children(recursive=True)
            for one in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    one.kill()
            self.process.wait()
            eventually(lambda: not any(map(_alive, family)))


def _alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def _succeeds(url):
    return lambda: httpx.get(url, trust_env=False).is_success


class Replica(Process):
    def __init__(self, folder, settings, wrapper=()):
        folder.mkdir(exist_ok=True)
        port = free_port()
        self.url, self.key = f"http://127.0.0.1:{port}", settings["RESIGHT_API_KEY"]
        self.settings = {"RESIGHT_DATA_DIR": str(folder / "data"), **settings}
        command = [*wrapper, *RESIGHT, "serve", "--port", port]
        super().__init__(command, folder / "log", _succeeds(f"{self.url}/readyz"), self.settings)


class Engines(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.folder.chmod(0o711)
        self._password, self._databases = secrets.token_hex(12), itertools.count()
        self.postgres, self.redis, self.s3 = self._postgres(), self._redis(), self._s3()
        for engine in (self.postgres, self.redis, self.s3):
            self.callback(engine.start().kill)
        for engine in (self.postgres, self.redis, self.s3):
            engine.wait_ready()

    def new_database(self):
        name = f"site{next(self._databases)}"
        with psycopg.connect(f"{self._postgres_url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self._postgres_url}/{name}"

    def new_site(self):
        return self._s3_settings | {
            "RESIGHT_DATABASE_URL": self.new_database(),
            "RESIGHT_BROKER_URL": f"{self._redis_url}/{next(self._databases)}",
            "RESIGHT_STORAGE_URL": f"s3://resight/{secrets.token_hex(4)}",
            "RESIGHT_API_KEY": secrets.token_urlsafe(32),
        }

    def _postgres(self):
        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL will not run as root
        (home := self.folder / "postgres").mkdir()
        (home / "password").write_text(self._password)
        if user:
            shutil.chown(home, user)
        options = ["-D", "data", "-U", "resight", "-E", "UTF8", "--locale=C", "--no-sync"]
        initdb = [_which("initdb"), *options, "-A", "scram-sha-256", "--pwfile=password"]
        subprocess.run(initdb, cwd=home, user=user, check=True, capture_output=True)
        port = free_port()
        self._postgres_url = f"postgresql://resight:{self._password}@127.0.0.1:{port}"
        command = [_which("postgres"), "-D", "data", "-p", port, "-h", "127.0.0.1", "-k", ""]

        def answers():
            with psycopg.connect(f"{self._postgres_url}/postgres"):
                return True

        return Process(command, home / "log", answers, user=user)

    def _redis(self):
        port = free_port()
        self._redis_url = f"redis://:{self._password}@127.0.0.1:{port}"
        command = [_which("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
        command += ["--requirepass", self._password, "--databases", 256]
        return Process(command, self.folder / "redis.log", redis.from_url(self._redis_url).ping)

    def _s3(self):
        (self.folder / "s3/resight").mkdir(parents=True)
        address = f"127.0.0.1:{free_port()}"
        self._s3_settings = {
            "AWS_ENDPOINT_URL": f"http://{address}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "resight",
            "AWS_SECRET_ACCESS_KEY": self._password,
        }
        quiet = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": str(self.folder)}
        root = {"MINIO_ROOT_USER": "resight", "MINIO_ROOT_PASSWORD": self._password}
        command = [_which("minio"), "server", "--address", address, "s3"]
        answers = _succeeds(f"http://{address}/minio/health/cluster")
        return Process(command, self.folder / "s3.log", answers, quiet | root)


class Cluster(contextlib.ExitStack):
    """Two replicas and a worker. Each has a data folder of its own, as on different machines."""

    def __init__(self, engines, folder):
        super().__init__()
        self.engines, site = engines, engines.new_site()
        self.replicas = [Replica(folder / f"api{number}", site) for number in range(2)]
        self.url, self.key = self.replicas[0].url, self.replicas[0].key
        self.settings = site | {"RESIGHT_DATA_DIR": str(folder / "command")}
        own = site | {"RESIGHT_DATA_DIR": str(folder / "worker")}
        del own["RESIGHT_DATABASE_URL"], own["RESIGHT_API_KEY"]
        self.worker = Process(
            [*RESIGHT, "worker"], folder / "worker.log", _succeeds(f"{self.url}/readyz"), own
        )
        with contextlib.ExitStack() as on_failure:
            for one in (*self.replicas, self.worker):
                on_failure.callback(one.start().kill)
            for one in (self.worker, *self.replicas):
                one.wait_ready()
            self.push(on_failure.pop_all())
