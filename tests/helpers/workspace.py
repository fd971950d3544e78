"""Runs the command line as a user does, in a temporary project."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import pytest

from helpers.builders import read_embedded_json

PROJECT_DIRECTORY = Path(__file__).parents[2]
SAMPLE_DIRECTORY = PROJECT_DIRECTORY / "sample-site"
FAULTS_DIRECTORY = PROJECT_DIRECTORY / "tests/fixtures/faults"
SHARED_DIRECTORY = PROJECT_DIRECTORY.parent / "shared"
NODE_BIN_DIRECTORY = PROJECT_DIRECTORY / "node_modules/.bin"
COMMAND = [sys.executable, "-m", "sitegen"]
RAW_RUN = ".executable-stories/raw-run.json"

needs_shared = pytest.mark.skipif(not SHARED_DIRECTORY.is_dir(), reason="other people's test files are not here")


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition was not met within {timeout} s."
        time.sleep(0.05)
    return result


class Workspace:
    """A temporary project directory."""

    def __init__(self, directory):
        self.directory = directory

    def __truediv__(self, name):
        return self.directory / name

    def write(self, name, content):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        temp_file = path.with_name(f".{path.name}.draft")
        temp_file.write_bytes(content if isinstance(content, bytes) else content.encode())
        temp_file.replace(path)
        return name

    def read_text(self, name):
        return (self / name).read_bytes().decode()

    def read_json(self, name):
        return json.loads(self.read_text(name))

    def run(self, *arguments, code=0, stdin="", env=None, **options):
        command = [*COMMAND, *map(str, arguments)]
        result = subprocess.run(
            command,
            cwd=self.directory,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | (env or {}),
            timeout=120,
            **options,
        )
        assert 'Traceback (most recent call last):\n  File "/' not in result.stderr, result.stderr
        assert code is None or result.returncode == code, result.stdout + result.stderr
        return result

    def run_json(self, *arguments, **options):
        return json.loads(self.run(*arguments, **options).stdout)

    def render_report(self, run, *arguments, **options):
        self.run("report", self.write("input", run), "-o", "out.html", *arguments, **options)
        return self.read_text("out.html")

    def read_report_data(self, run, *arguments, **options):
        """Return the StoryReport that is embedded in the report of `run`."""
        return read_embedded_json(self.render_report(run, *arguments, **options))

    def render_format(self, run, name, *arguments, **options):
        return self.read_text(
            self.run("format", self.write("input", run), "--format", name, *arguments, **options).stdout.strip()
        )

    def read_files(self, name):
        return {
            path.relative_to(self / name).as_posix(): path.read_bytes()
            for path in (self / name).rglob("*")
            if path.is_file()
        }

    def run_git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *map(str, arguments)]
        return subprocess.run(command, cwd=self.directory, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self):
        if not (self / ".git").exists():
            self.run_git("init", "-b", "main")
            self.write(".gitignore", "__pycache__\nnode_modules\n.executable-stories\n")
        self.run_git("add", ".")
        self.run_git("commit", "--allow-empty", "-m", "Work")
        return self.run_git("rev-parse", "HEAD")

    def fetch(self, url):
        with urlopen(url) as response:
            return response.read().decode()

    @contextmanager
    def serve(self, *arguments):
        with subprocess.Popen(
            [*COMMAND, *arguments, "--port", "0"], cwd=self.directory, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                yield re.search(r"http://\S+", server.stdout.readline())[0]
            finally:
                server.kill()
