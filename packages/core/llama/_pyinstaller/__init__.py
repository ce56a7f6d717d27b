"""Tells PyInstaller where our hooks are."""

import os


def get_hook_dirs() -> list[str]:
    return [os.path.dirname(__file__)]
