"""The package works as users install it: outside the checkout, with base dependencies only."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# Neither the checkout nor its repository may leak into a child process.
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_"))
}


def call(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def checkout(tmp_path):
    """A copy of the working tree, so that uncommitted changes are tested too."""
    copy = tmp_path / "checkout"
    shutil.copytree(ROOT / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def assert_installs_and_runs(requirement, tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    python, riskcert = tmp_path / "venv/bin/python", tmp_path / "venv/bin/riskcert"
    pip = [sys.executable, "-m", "pip", "--python", python]
    call(*pip, "install", "--no-compile", requirement, cwd=tmp_path)
    shutil.rmtree(tmp_path / "checkout")
    assert "at least 0.8603" in call(riskcert, "demo", "--out", "cert.json", cwd=tmp_path)
    assert "Verified" in call(riskcert, "verify", "cert.json", cwd=tmp_path)
    call(riskcert, "report", "cert.json", "--out", "report.html", cwd=tmp_path)
    assert "at least 0.8603" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not list((tmp_path / "venv").glob("lib/*/site-packages/torch"))
    shutil.rmtree(tmp_path / "venv")  # pytest would keep these hundreds of megabytes


def test_a_wheel_runs_the_demo(checkout, tmp_path):
    call(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, cwd=checkout)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "riskcert/py.typed" in archive.namelist()
    assert_installs_and_runs(wheel, tmp_path)


def test_an_install_from_git_runs_the_demo(checkout, tmp_path):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    call(*git, "init", cwd=checkout)
    call(*git, "add", ".", cwd=checkout)
    call(*git, "commit", "--message", "Snapshot", cwd=checkout)
    assert_installs_and_runs(f"git+{checkout.as_uri()}", tmp_path)


def test_selecting_imports_no_heavy_library(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,0\n1,1\n")
    script = (
        "import atexit, sys, riskcert, riskcert.cli\n"
        "atexit.register(lambda: print(*sys.modules))\n"
        "riskcert.select(scores=[1, 0, 1])\n"
        "riskcert.cli.main(['select', 'table.csv', '--scores'])\n"
    )
    modules = call(sys.executable, "-c", script, cwd=tmp_path).splitlines()[-1].split()
    assert "riskcert.bounds.gaffke" in modules
    assert not {"torch", "matplotlib", "jinja2"} & set(modules)
