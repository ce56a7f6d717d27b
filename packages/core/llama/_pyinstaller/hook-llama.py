"""The modules that `llama` imports by name, and the files that its installer reads."""

import sys

from PyInstaller.utils.hooks import collect_data_files

from llama._pyinstaller.collect import lazy_modules

hiddenimports = lazy_modules()
# On Windows, a vendor's wheel with a console script needs one of these launchers.
datas = collect_data_files("installer", includes=["**/*.exe"]) if sys.platform == "win32" else []
