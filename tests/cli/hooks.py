"""Environment variables that preload tests/cluster/hooks.cpp into the program."""

import functools
import os
import subprocess
import tempfile

from conftest import ROOT

FOLDER = tempfile.TemporaryDirectory()


@functools.cache
def preloaded():
    source, library = ROOT / "tests" / "cluster" / "hooks.cpp", f"{FOLDER.name}/hooks.so"
    subprocess.run(["c++", "-std=c++20", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}


def held_at(name, count, mark):
    """At its `count`th write or rename to a file whose name matches, a rank makes `mark` and waits for a signal."""
    return preloaded() | {"HOLD_AT": f"*/{name}", "HOLD_COUNT": str(count), "HOLD_MARK": str(mark)}


def killed_at_rename(count):
    """A rank is killed just after its `count`th rename."""
    return preloaded() | {"KILL_AT_RENAME": str(count)}


def without_links():
    """As on a file system that has none."""
    return preloaded() | {"NO_LINKS": "1"}


def without_locks():
    """As on a file system that has none."""
    return preloaded() | {"NO_LOCKS": "1"}


def without_time():
    """The program's clock stands still."""
    return preloaded() | {"NO_TIME": "1"}
