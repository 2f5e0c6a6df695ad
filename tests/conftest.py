"""Fixtures that any test may use."""

from pathlib import Path
from typing import NamedTuple

import pytest

from riskcert.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys):
    """Call the command in this process: `status, out, err = run("select", path, "--scores")`."""

    def call(*arguments):
        capsys.readouterr()
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code or 0
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write text or bytes, exactly as given, to a file in an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def put(content, name="table.csv"):
        path = Path(name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return put
