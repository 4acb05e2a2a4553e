"""Editing a text in the operator's own editor."""

import os
import shlex
import subprocess

from memsteward_syncd.home import Home, scratch
from memsteward_syncd.home.errors import HostError


def edit_text(home: Home, text: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # A folder of its own takes the editor's swap and backup files away with it.
    with scratch.folder(home) as folder:
        path = folder / "memory.md"
        path.write_bytes(text.encode())
        try:
            subprocess.run([*shlex.split(editor), str(path)], check=True)
            edited = path.read_bytes().decode("utf-8-sig")
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            raise HostError(f"Editing with {editor} failed: {error}. Set EDITOR.") from None
    return edited if text.endswith("\n") else edited.removesuffix("\n")
