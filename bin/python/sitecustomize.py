"""Has an editable install of the user's checkout import from the worktree.

pleach puts this folder on PYTHONPATH when it finds such an install outside any venv. Python runs this file at its
start, after the .pth files through which those installs work.
"""

import importlib.machinery
import importlib.util
import os
import sys

CHECKOUT, WORKTREE = os.environ.get("PLEACH_CHECKOUT"), os.environ.get("PLEACH_WORKTREE")


def moved(path):
    inside = path and (path + os.sep).startswith(CHECKOUT + os.sep)
    return WORKTREE + path[len(CHECKOUT) :] if inside else path


def redirected(find_spec):
    def find(name, *args, **options):
        spec = find_spec(name, *args, **options)
        if spec is None or moved(spec.origin) == spec.origin:
            return spec
        origin = moved(spec.origin)
        return importlib.util.spec_from_file_location(name, origin) if os.path.exists(origin) else None

    return find


if CHECKOUT and WORKTREE:
    sys.path[:] = map(moved, sys.path)
    # Some installs bring a finder of their own in place of a path.
    for finder in sys.meta_path:
        if hasattr(finder, "find_spec") and not finder.__module__.startswith("_frozen"):
            finder.find_spec = redirected(finder.find_spec)

# This file hides any other of its name.
others = [path for path in sys.path if path != os.path.dirname(__file__)]
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
if hidden:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
