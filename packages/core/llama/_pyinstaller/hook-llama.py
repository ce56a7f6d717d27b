"""The modules that `llama` imports by name."""

from llama._pyinstaller.collect import lazy_modules

hiddenimports = lazy_modules()
