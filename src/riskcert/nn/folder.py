"""A run's output folder, which keeps an unfinished run's work and protects a finished one."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from riskcert.certificate import Certificate
from riskcert.certificate.files import write_atomically
from riskcert.certify.messages import CERTIFICATE_FILE, MODEL_FILE
from riskcert.errors import DivergedError, InputError

_WORK = ".riskcert-unfinished"


@contextmanager
def workspace(out: Path, settings: object, overwrite: bool) -> Iterator[Path]:
    """A folder for work in progress. It outlives an interruption, for the same `settings` only."""
    work = out / _WORK
    record, wanted = work / "settings.json", json.dumps(settings, default=str).encode()
    is_resumed = record.exists() and record.read_bytes() == wanted
    if not overwrite:
        if not is_resumed and any((out / name).exists() for name in (CERTIFICATE_FILE, MODEL_FILE)):
            raise InputError(
                f"{out}: it holds a finished run; choose another --out, or add --overwrite"
            )
        if not is_resumed and (work / "checkpoint").exists():
            raise InputError(
                f"{out}: it holds an unfinished run with other settings or data; repeat that "
                "command to resume it, or add --overwrite to start again"
            )
    is_new = not out.exists()
    try:
        work.mkdir(parents=True, exist_ok=True)
        with FileLock(work / "lock", blocking=False):
            if not is_resumed:
                for stale in work.iterdir():
                    if stale.name != "lock":
                        stale.unlink()
                write_atomically(record, wanted)
            yield work
    except Timeout:
        raise InputError(f"{out}: another run is using it; wait, or choose another --out") from None
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error.strerror}); choose another") from None
    except DivergedError:
        _clear(work, is_new)
        raise
    except InputError:
        if not (work / "checkpoint").exists():
            _clear(work, is_new)
        raise
    _clear(work, False)


def publish(out: Path, certificate: Certificate, files: Mapping[str, bytes]) -> None:
    """The certificate comes last, so that it never lies beside another run's model."""
    (out / CERTIFICATE_FILE).unlink(missing_ok=True)
    for name, content in files.items():
        write_atomically(out / name, content)
    certificate.save(out / CERTIFICATE_FILE)


def _clear(work: Path, with_parent: bool) -> None:
    shutil.rmtree(work, ignore_errors=True)
    if with_parent and not any(work.parent.iterdir()):
        work.parent.rmdir()
