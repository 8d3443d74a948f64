"""Checks that includes and requires point down the layers: check_layers.py [ROOT]"""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer may use those that it names here, all that they may use, and `support`.
BELOW: dict[str, list[str]] = {
    "driver": ["engine"],
    "engine": ["dsl", "runtime"],
    "dsl": ["codegen"],
    "codegen": ["templates"],
    "templates": [],
    "runtime": [],
    "support": [],
}
KNOW_LUA = {"driver", "engine", "dsl"}
LUA_HEADERS = {"lua.h", "lauxlib.h", "lualib.h", "luaconf.h"}
# What the manual offers to a model, and so all that physics/ may use besides itself.
PUBLIC = {"gpusim", "gpusim.bytes", "gpusim.check", "gpusim.complex", "gpusim.json", "gpusim.vec"}
LUA_FOLDERS = ["dsl/lua/gpusim", "engine/lua/gpusim", "physics"]  # each stands for "gpusim"
C_SUFFIXES = {".c", ".h", ".cu", ".cuh", ".re"}

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)', re.MULTILINE)
NATIVE_MODULE = re.compile(r'(?:gs_add_module|luaL_requiref)\(\s*L,\s*"([^"]+)"')
STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
# Comments and other strings are matched too, so that nothing in them counts.
LUA_TOKEN = re.compile(
    rf"""(?:--)?\[(?P<level>=*)\[.*?\](?P=level)\] | --[^\n]* | {STRING}
    | (?P<require>\brequire\b) (?:\s*[(,]?\s* (?P<name>{STRING}) (?P<is_prefix>\s*\.\.)?)?
    | (?P<loaded>\bpackage\s*\.\s*loaded\b)""",
    re.DOTALL | re.VERBOSE,
)


def may_use(layer: str, other: str) -> bool:
    return other in (layer, "support") or any(may_use(each, other) for each in BELOW[layer])


def sources(root: Path, folder: str, suffixes: set[str]) -> Iterator[tuple[str, str]]:
    """Each file's path from the root, and its text."""
    for path in sorted((root / folder).rglob("*")):
        if path.suffix in suffixes:
            yield path.relative_to(root).as_posix(), path.read_text(errors="replace")


def layer_of(path: str) -> str:
    return path.split("/")[0]


def find_modules(root: Path) -> dict[str, str]:
    """The layer of each module. A native one belongs to the C file that registers it."""
    modules = {}
    for folder in LUA_FOLDERS:
        for path, _ in sources(root, folder, {".lua"}):
            stem = path.removeprefix(folder).removesuffix(".lua").removesuffix("/init")
            modules["gpusim" + stem.replace("/", ".")] = layer_of(path)
    for layer in BELOW:
        for _, text in sources(root, layer, C_SUFFIXES):
            modules.update(dict.fromkeys(NATIVE_MODULE.findall(text), layer))
    return modules


def include_problem(root: Path, path: str, header: str) -> str | None:
    layer = layer_of(path)
    if posixpath.basename(header) in LUA_HEADERS and layer not in KNOW_LUA:
        return f"{layer}/ may not know Lua, but includes {header}"
    for folder in (posixpath.dirname(path), ""):
        found = posixpath.normpath(posixpath.join(folder, header))
        if (root / found).is_file():
            other = layer_of(found)
            return None if may_use(layer, other) else f"{layer}/ may not include {found}"
    return None


def module_problem(layer: str, name: str, modules: dict[str, str]) -> str | None:
    other = modules.get(name)
    if not other:
        return f"there is no module {name}"
    if layer == "physics":
        is_allowed = other == "physics" or name in PUBLIC
        return None if is_allowed else f"physics/ may not require {name}, which is not public"
    if name == "gpusim":
        return f"{layer}/ may not require gpusim, since each session has its own"
    return None if may_use(layer, other) else f"{layer}/ may not require {name}, of {other}/"


def token_problems(layer: str, token: re.Match[str], modules: dict[str, str]) -> Iterator[str]:
    if token["name"]:
        name = token["name"][1:-1]
        names = [each for each in modules if token["is_prefix"] and each.startswith(name)]
        yield from filter(None, (module_problem(layer, each, modules) for each in names or [name]))
    elif layer == "physics" and (token["require"] or token["loaded"]):
        yield 'physics/ must name each module that it uses, as in require "gpusim.vec"'


def place(path: str, match: re.Match[str]) -> str:
    line = match.string.count("\n", 0, match.start()) + 1
    return f"{path}:{line}"


def find_problems(root: Path) -> Iterator[str]:
    for layer in BELOW:
        for path, text in sources(root, layer, C_SUFFIXES):
            for include in INCLUDE.finditer(text):
                if problem := include_problem(root, path, include[1]):
                    yield f"{place(path, include)}: {problem}"
    modules = find_modules(root)
    for layer in [*BELOW, "physics"]:
        for path, text in sources(root, layer, {".lua"}):
            for token in LUA_TOKEN.finditer(text):
                for problem in token_problems(layer, token, modules):
                    yield f"{place(path, token)}: {problem}"


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent)
    if not any((root / layer).is_dir() for layer in BELOW):
        print(f"{root} has none of the layers' folders", file=sys.stderr)
        return 2
    problems = list(find_problems(root))
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
