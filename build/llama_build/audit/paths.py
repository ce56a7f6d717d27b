"""Finds the paths of a build machine in a file's bytes."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath

# First every string that could hold an absolute path. Each pattern starts with one literal byte,
# which the regular expression engine looks for ten times faster than for a set of them.
_NARROW = rb"(?:[ -~]|[\xc2-\xef][\x80-\xbf]{1,2}){6}[ -~\x80-\xff]*"
_WIDE = rb"(?:[ -~\xa0-\xff]\0){6,4096}"
_STRINGS = (
    re.compile(rb"/(?:%b|\0(%b))" % (_NARROW, _WIDE)),
    re.compile(rb":(?:\\%b|\0(\\\0%b))" % (_NARROW, _WIDE)),
)
_CONTEXT = 8
_DRIVE = re.compile(r"[A-Za-z]:?\Z")

# A path starts where no longer path, address or word goes on, or right after a compiler's flag.
_START = r"(?:(?<![A-Za-z0-9_.~/\\})*@$%-])|(?<=-[IL])|(?<=file://))"
_PART = r"[\w.+@~-]+"
# Upstream names its folders for settings and caches llama.cpp.
_BUILT_FROM = (
    r"(?!(?<=/llama)\.cpp)\.(?:c|cc|cpp|cxx|cu|cuh|h|hpp|m|mm|rs|f|f90|o|obj|pdb)(?![\w./-])"
)
_SHAPES = (
    # Somebody's home, and the work folders of pip, of macOS and of the usual build services.
    rf"/(?:home|Users)/{_PART}/",
    r"/root/(?!\s)",
    r"/tmp/(?:pip-|build-|cibw|tmp\w{6,}/)",
    r"(?:/private)?/var/folders/\w\w/",
    r"/(?:__w|github/workspace|builds|project|io|workspace)/[\w-]{2,}[./]\w",
    r"[A-Za-z]:/+(?:[Uu]sers/+(?!Public|Default)[^/%<{]+|home|a/+[\w.-]{2,})/",
)
# The path of a source, object or PDB file counts as a build path, in any folder.
_SOURCE = (
    rf"(?:(?:/{_PART}){{2,64}}?|[A-Za-z]:(?:/+{_PART}(?: {_PART}){{0,4}}){{1,64}}?){_BUILT_FROM}"
)
# A shorter path would turn up by chance in a GPU module's compressed code.
_SHORTEST_SOURCE = 13
# What the system and ready-made static libraries bring, the same whoever builds the wheel.
_NOBODYS = re.compile(
    r"/usr/(?:local/)?(?:include|lib|lib64|share|cuda[^/]*)/"
    r"|/(?:opt/rh|nonexistent|rustc|rust/deps|Applications/Xcode[^/]*|Library/Developer)/"
    r"|/(?:home/conda/feedstock_root|opt/conda/conda-bld|home/buildozer/aports)/"
    r"|.:/+(?:Program Files|.*/(?:vctools|binaries/+\w+ret)/)",
    re.IGNORECASE,
)
_REST = re.compile(r"""[^\s"';,]*""")


class PathFinder:
    def __init__(self, own_folders: Iterable[PurePath]) -> None:
        """`own_folders` are this machine's. They count whatever their shape, unless they are as
        short as /tmp, and a long one counts even inside another string."""
        own = "|".join(
            f"{_START if len(path.parts) < 4 else ''}{re.escape(path.as_posix())}"
            for path in own_folders
            if len(path.parts) > 2
        )
        generic = rf"{_START}(?:{'|'.join(_SHAPES)}|(?P<source>{_SOURCE}))"
        self._pattern = re.compile(rf"(?P<own>(?i:{own or '(?!)'}))(?![\w.-])|{generic}")

    def find(self, data: bytes) -> list[str]:
        found = []
        for before, string in _strings(data):
            before = before.rpartition("\0")[2]
            text = before + string
            # Of what stands before, only a drive letter and its colon can be part of a path.
            plain, end = text.replace("\\", "/"), len(_DRIVE.sub("", before))
            while match := self._pattern.search(plain, end):
                rest = _REST.match(plain, match.end())
                end = rest.end() if rest else match.end()
                # A backslash separates folders only after a drive letter.
                if text[match.start()] == "\\" or 0 < len(match["source"] or "") < _SHORTEST_SOURCE:
                    continue
                if match["own"] or not _NOBODYS.match(plain[match.start() : end]):
                    found.append(text[match.start() : end])
        return list(dict.fromkeys(found))


def _strings(data: bytes) -> Iterator[tuple[str, str]]:
    """The few characters before each string, and the string, in UTF-8 or UTF-16."""
    for pattern in _STRINGS:
        for match in pattern.finditer(data):
            start = match.start()
            if match[1]:
                before = data[max(start % 2, start - 2 * _CONTEXT) : start : 2]
                yield before.decode("latin-1"), match[0].decode("utf-16-le")
            else:
                before = data[max(0, start - _CONTEXT) : start]
                yield before.decode("latin-1"), match[0].decode(errors="replace")
