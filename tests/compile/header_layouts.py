"""A seeded world of checkouts and headers, and random changes to how the headers are found.

Every header that is written anew adds its own value to the kernel, so the PTX shows which files
were taken, and in which order. Most changes leave the command line alone, and many also leave the
files that were read, since only then can a direct hit be stale.
"""

import os
import random
import re
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

# With this guard defined, a compile reads none of CUDA's or libc's headers.
BARE = ["-D__CUDA_RUNTIME_H__", "-ptx"]
KERNEL = """template <int> struct Part;
template <int N> inline __attribute__((device)) void store(volatile int *x) {
    if constexpr (N > 0) { store<N - 1>(x); *x = Part<N - 1>::value; }
}
__attribute__((global)) void kernel(int *x) { store<__COUNTER__>(x); }
"""
# A header includes only later names, and a file never changes its name, so there are no cycles.
NAMES = ["one.h", "two.h", "three.h", "maybe.h"]
*REQUIRED, OPTIONAL = NAMES
PREFIXES = ["", "", "", "lib/", "lib/", "../", "lib/../"]
# GCC names a system header by its real path when that is shorter, so the lengths differ widely.
CHECKOUTS = ["first", "b", "a/checkout/with/a/much/longer/path"]
FILLED = ["a", "b", "include", "third_party/include", "long/" + "x" * 160]
FOLDERS = [*FILLED, *FILLED, "a/lib", "b/lib/..", "src", ".", "absent", "include/absent"]
SPARES = ["v1", "v2", "v3", "opt/v4", "a/v5", "third_party/packages/in/a/deep/place/v6"]
# These are in the order in which the host compiler searches.
OPTIONS = ["host -iquote", "host -I", "-I", "CPATH"]
OPTIONS += ["host -isystem", "-isystem", "CPLUS_INCLUDE_PATH", "host -idirafter"]
HAS = "#define HAS(x) __has_include(x)\n"
# Each of these asks for lib/maybe.h, by a name that only the expansion of macros shows.
COMPUTED_CONDITIONS = [
    HAS + "#define DIR lib\n#if HAS(<DIR/maybe.h>)",
    HAS + "#define DIR lib\n#define HAS_MAYBE HAS(<DIR/maybe.h>)\n#if HAS_MAYBE",
    HAS + "#define WANTED <lib/maybe.h>\n#if HAS(WANTED)",
    "#define WANTED <lib/maybe.h>\n#if __has_include(WANTED)",
]
OLD = 1_000_000_000


def part(value):
    """A line for a header that adds the value to the kernel, each time that it is read."""
    body = f"{{ enum {{ value = {value} }}; }}"
    return f"template <int> struct Part; template <> struct Part<__COUNTER__> {body};\n"


class Unfit(Exception):
    """The change cannot be made in the present state."""


@dataclass(frozen=True)
class Named:
    """A path of the checkout, as an option names it."""

    option: str
    path: str
    spelling: str  # It is "relative", "absolute", or "first" for the first checkout's own path.
    ending: str = ""


@dataclass(frozen=True)
class Call:
    checkout: str
    working_folder: str
    source: Named
    folders: tuple
    dependencies: str
    forced: Named | None = None
    sets_pwd: bool = True


@dataclass
class Search:
    """An estimate of where the preprocessor looks. It only aims the changes."""

    found: list = field(default_factory=list)
    missed: list = field(default_factory=list)
    fails: bool = False


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def real(path):
    return Path(os.path.realpath(path))


def is_blocked(path):
    """GCC passes over what is absent, but stops at a loop of links or at a file on the way."""
    try:
        os.stat(path)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return False


def write(path, text, time):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (time, time))


def copy(source, target):
    """The copy keeps the times, and the links below a folder."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target)


def read_tree(top):
    """Describes all below the folder but the compiler's outputs, with parents before children."""
    tree, inodes = {}, {}

    def visit(folder):
        for entry in sorted(os.scandir(top / folder), key=lambda entry: entry.name):
            name = os.path.join(folder, entry.name)
            if entry.is_symlink():
                tree[name] = ("link", os.readlink(entry))
            elif entry.is_dir():
                tree[name] = ("folder",)
                visit(name)
            elif inodes.setdefault(entry.inode(), name) != name:
                tree[name] = ("hard link", inodes[entry.inode()])
            elif not name.endswith((".ptx", ".d")):
                with open(entry) as file:
                    tree[name] = ("file", file.read(), entry.stat().st_mtime)

    visit("")
    return tree


def write_tree(top, tree):
    """Makes the folder as described, and touches nothing that is so already."""
    top.mkdir(parents=True, exist_ok=True)
    present = read_tree(top)
    wrong = {name for name in present if present[name] != tree.get(name)}
    wrong |= {name for name, it in present.items() if it[0] == "hard link" and it[1] in wrong}
    for name in sorted(wrong, reverse=True):
        remove(top / name)
    for name, (kind, *details) in tree.items():
        if name in present and name not in wrong:
            continue
        if kind == "folder":
            (top / name).mkdir()
        elif kind == "link":
            (top / name).symlink_to(*details)
        elif kind == "hard link":
            os.link(top / details[0], top / name)
        else:
            write(top / name, *details)


class World:
    """The same seed gives the same files and calls. Nothing outside `folder` is changed."""

    def __init__(self, folder, seed):
        self.random = random.Random(seed)
        self.top = real(folder) / "checkouts"
        self.values = iter(range(100_000, 1_000_000))
        self.call = None
        self.is_plain = False
        self.share_of_absolute = 0
        self.history = []
        self.whole = None  # This is the last state in which all headers were found.
        self.plan = []  # These changes are still to follow the last one.
        self.focus = None  # The changes of a plan prefer this path, and what lies below it.
        # This folder is searched last and has every required header, so that most compiles succeed.
        self.last_resort = real(folder) / "last/resort"
        for prefix in (".", "lib", ".."):
            for name in REQUIRED:
                write(self.last_resort / prefix / name, part(next(self.values)), OLD)

    @property
    def root(self):
        return self.top / self.call.checkout

    @property
    def working_folder(self):
        return self.root / self.call.working_folder

    def spell(self, named):
        if named.spelling == "relative":
            start = "" if self.call.working_folder == "." else "../"
            return start + named.path + named.ending
        root = self.top / CHECKOUTS[0] if named.spelling == "first" else self.root
        return str(root / named.path) + named.ending

    def command(self):
        """The arguments for nvcc and the variables, for a call in `working_folder`."""
        call = self.call
        arguments = [call.dependencies, self.spell(call.source)]
        variables = {"PWD": str(self.working_folder)} if call.sets_pwd else {}
        for named in call.folders:
            option, path = named.option, self.spell(named)
            if option.startswith("host "):
                arguments += ["-Xcompiler", f"{option.removeprefix('host ')},{path}"]
            elif option.startswith("-"):
                arguments += [option, path]
            else:
                variables[option] = f"{variables[option]}:{path}" if option in variables else path
        if call.forced:
            arguments += ["-include", self.forced_name()]
        return [*arguments, "-Xcompiler", f"-idirafter,{self.last_resort}"], variables

    def forced_name(self):
        forced = self.call.forced
        return forced.path if forced.path in NAMES else self.spell(forced)

    def locate(self, named):
        return self.working_folder / self.spell(named)

    def search(self):
        """Follows every name in every file, whatever the conditions and guards say."""
        ordered = sorted(self.call.folders, key=lambda named: OPTIONS.index(named.option))
        folders = [*map(self.locate, ordered), self.last_resort]
        quoted = sum(named.option == OPTIONS[0] for named in ordered)
        spelled = [os.path.join(self.working_folder, self.spell(named)) for named in ordered]
        result, seen = Search(fails=any(map(is_blocked, spelled))), set()

        def look(name, places, required):
            for index, place in enumerate(places):
                path = place / name
                if os.path.isfile(path):
                    return read(path, places[index + 1 :])
                result.missed.append(path)
                result.fails |= os.path.islink(path) and is_blocked(path)
            result.fails |= required

        def read(path, later):
            if (identity := (real(path.parent), path.name, len(later))) in seen:
                return
            seen.add(identity)
            result.found.append(path)
            for line, opening, name in re.findall(r'(?m)^(#.*)([<"])(.*\.h)', path.read_text()):
                places = [path.parent, *folders] if opening == '"' else folders[quoted:]
                places = later if "_next" in line else places
                look(name.replace("DIR", "lib"), places, line.startswith("#include "))

        look(self.spell(self.call.source), [self.working_folder], True)
        if self.call.forced:
            look(self.forced_name(), [self.working_folder, *folders], True)
        return result

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, choices):
        if not (choices := list(choices)):
            raise Unfit
        return self.random.choice(choices)

    def show(self, path):
        return os.path.relpath(path, self.top)

    def is_changeable(self, path):
        return any(self.top / checkout in path.parents for checkout in CHECKOUTS)

    def entries(self, paths):
        """Where these paths have their last part, if that is in a checkout."""
        entries = (real(path.parent) / path.name for path in paths if path.name != "..")
        return [entry for entry in entries if self.is_changeable(entry)]

    def aim(self, paths):
        paths = list(paths)
        near = [path for path in paths if self.focus and path.is_relative_to(self.focus)]
        return self.pick(near or paths)

    def on_the_way(self):
        """The files, folders and links through which files are found, and the search folders."""
        ends = [*self.search().found, *map(self.locate, self.call.folders)]
        ways = {each for end in ends for each in (end, *end.parents) if self.top in each.parents}
        return sorted({entry for entry in self.entries(ways) if os.path.lexists(entry)})

    def headers_in_use(self):
        return [entry for entry in self.entries(self.search().found) if entry.name in NAMES]

    def namesake(self, path):
        """Another header of that name in the checkout."""
        others = sorted(self.root.rglob(path.name))
        return self.pick(each for each in self.entries(others) if each != path and each.is_file())

    def spare(self, *kept):
        """An empty place, which holds none of these paths and lies in none of them."""
        place = self.pick(self.entries([self.root / self.pick(SPARES)]))
        if any(place.is_relative_to(path) or path.is_relative_to(place) for path in kept):
            raise Unfit
        remove(place)
        return place

    def link(self, path, target):
        if target.is_relative_to(path):
            raise Unfit
        remove(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.focus = path
        is_relative = self.chance(0.5)
        path.symlink_to(os.path.relpath(target, path.parent) if is_relative else target)
        kind = "a relative" if is_relative else "an absolute"
        return f"make {self.show(path)} {kind} link to {self.show(target)}"

    def operand(self, name):
        prefix = "" if self.is_plain else self.pick(PREFIXES)
        return self.pick(['"%s"', "<%s>"]) % (prefix + name)

    def inclusion(self, name):
        if not self.is_plain and self.chance(0.03):
            path = self.top / CHECKOUTS[0] / self.pick(FILLED) / name
            return f'#if __has_include("{path}")\n# include "{path}"\n#endif\n'
        if self.chance(0.2):
            return f"#undef NAME\n#define NAME {self.operand(name)}\n#include NAME\n"
        return f"#include {self.operand(name)}\n"

    def condition(self, in_header):
        operand = self.operand(OPTIONAL)
        forms = 2 * [f"#if __has_include({operand})", f"{HAS}#if HAS({operand})"]
        if in_header:
            forms += [f"#if __has_include_next({operand})"]
        form = self.pick(forms)
        may_include = form.startswith("#if __has_include(") and self.chance(0.5)
        return f"{form}\n{part(next(self.values))}{may_include * f'# include {operand}'}\n#endif\n"

    def header_text(self, name):
        value = next(self.values)
        later = REQUIRED[NAMES.index(name) + 1 :]
        text = part(value) + "".join(self.inclusion(each) for each in later if self.chance(0.6))
        if name != OPTIONAL and self.chance(0.2):
            text += self.condition(in_header=True)
        if name != OPTIONAL and self.chance(0.2):
            text += f"#include_next <{name}>\n"
        if not self.is_plain and self.chance(0.03):
            # The front end warns of the variable only outside system headers.
            warning = self.pick(["inline void idle() { int unused; }", "#warning"])
            text = f"#ifndef WARNED\n#define WARNED\n{warning}\n#endif\n{text}"
        guard = f"GUARD_{self.pick([value, name[:-2]])}"
        guarded = f"#ifndef {guard}\n#define {guard}\n{text}#endif\n"
        return self.pick([text, text, f"#pragma once\n{text}", guarded])

    def source_text(self):
        names = [*REQUIRED, self.pick(REQUIRED)]
        return "".join(map(self.inclusion, names)) + self.condition(in_header=False) + KERNEL

    def new_file(self, path):
        """GCC takes equal files of the same second for one, so the times are set too."""
        remove(path)
        text = self.header_text(path.name) if path.name in NAMES else self.source_text()
        write(path, text, OLD + self.random.randrange(3))

    def fill(self, folder, density):
        (folder / "lib").mkdir(parents=True, exist_ok=True)
        for path in self.entries(folder / inner / name for inner in ("", "lib") for name in NAMES):
            if self.chance(density / 4 if path.name == OPTIONAL else density):
                self.new_file(path)

    def revalue(self, path):
        """Gives the header other values, and keeps its size, its time and its inode."""
        if not self.is_changeable(path := real(path)):
            raise Unfit
        text = re.sub(r"= \d{6}", lambda _: f"= {next(self.values)}", path.read_text())
        write(path, text, path.stat().st_mtime)
        return f"edit {self.show(path)}, keeping its size and time"

    def name(self, option, path):
        spelling = "absolute" if self.chance(self.share_of_absolute) else "relative"
        if not self.is_plain and option and self.chance(0.15):
            spelling = "first"
        return Named(option, path, spelling, "/" * (option in OPTIONS and self.chance(0.15)))

    def search_folder(self, path=None):
        return self.name(self.pick([*OPTIONS, "-I", "-isystem"]), path or self.pick(FOLDERS))

    def start(self, is_plain=False):
        """Makes one checkout. A plain one has nothing that would keep a copy from a direct hit."""
        self.is_plain = is_plain
        self.share_of_absolute = 0 if is_plain else self.pick([0.2, 0.6, 1, 1])
        folders = [self.search_folder(path) for path in self.random.sample(FILLED, 3)]
        if not is_plain:
            folders.insert(self.random.randrange(3), self.search_folder())
        source = self.name("", self.pick(["src/k.cu", "k.cu"]))
        dependencies = self.pick(["-MD", "-MD", "-MMD"])
        working_folder = self.pick([".", "build"])
        self.call = Call(CHECKOUTS[0], working_folder, source, tuple(folders), dependencies)
        write_tree(self.top, {})
        (self.root / "build").mkdir(parents=True)
        for folder in FILLED:
            self.fill(self.root / folder, 0.5)
        self.fill(self.root / "src", 0.1)
        self.new_file(self.root / source.path)
        self.is_plain = False
        return "start with one new checkout" + ("" if is_plain else f"; {self.stir()}")

    def move_behind_link(self):
        """A file gets new neighbours, which a search beside its real path would find."""
        path = self.aim(each for each in self.on_the_way() if not each.is_symlink())
        target = self.spare(path)
        if path.is_file():
            self.fill(target, 0.5)
            target /= path.name
        target.parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)
        return f"move {self.show(path)} away and {self.link(path, target)}"

    def link_to_next_version(self):
        """The next version is a copy in which at most one header differs, often a neighbour."""
        way = self.on_the_way()
        links = [path for path in way if path.is_symlink()]
        path = self.aim(links if links and self.chance(0.7) else way)
        old = real(path) if path.is_dir() else real(path).parent
        if not self.is_changeable(old):
            raise Unfit
        headers = [each for each in sorted(old.glob("*.h")) if not each.is_symlink()]
        others = [each.name for each in headers if each.name != path.name]
        new = self.spare(path, old)
        copy(old, new)
        edit = f", {self.revalue(new / self.pick(others))}," if others and self.chance(0.6) else ""
        link = self.link(path, new if path.is_dir() else new / path.name)
        return f"copy {self.show(old)} to {self.show(new)}{edit} and {link}"

    def link_to_namesake(self):
        path = self.pick(self.headers_in_use())
        return self.link(path, self.namesake(path))

    def link_to_other_checkout(self):
        path = self.pick(self.on_the_way() + self.entries([self.working_folder]))
        other = self.pick(each for each in CHECKOUTS if each != self.call.checkout)
        if self.root not in path.parents:
            raise Unfit
        if not (target := self.top / other / path.relative_to(self.root)).exists():
            raise Unfit
        return self.link(path, target)

    def link_search_folders(self):
        path = self.pick(self.entries(map(self.locate, self.call.folders)))
        return self.link(path, real(self.locate(self.pick(self.call.folders))))

    def replace_link_by_copy(self):
        """A folder may gain headers on the way, which shows whether it is searched again."""
        path = self.aim(each for each in self.on_the_way() if each.is_symlink())
        if not self.is_changeable(target := real(path)) or path.is_relative_to(target):
            raise Unfit
        path.unlink()
        copy(target, path)
        said = f"replace the link {self.show(path)} by a copy"
        if path.is_file() or self.chance(0.4):
            return said
        for name in NAMES:
            if not os.path.lexists(path / name):
                self.new_file(path / name)
        return f"{said} with more headers"

    def make_twin(self):
        search = self.search()
        path = self.pick(self.headers_in_use())
        places = self.entries(search.found + search.missed)
        twin = self.pick(each for each in places if each.name == path.name and each != path)
        remove(twin)
        twin.parent.mkdir(parents=True, exist_ok=True)
        if not self.is_changeable(real(path)):
            raise Unfit
        kind, action = self.pick([("hard link", os.link), ("copy", copy)])
        action(real(path), twin)
        return f"make {self.show(twin)} a {kind} of {self.show(path)}"

    def rewrite_unchanged(self):
        path = self.pick(self.headers_in_use())
        text, time = path.read_text(), self.random.randrange(3)
        path.unlink()
        write(path, text, OLD + time)
        return f"replace {self.show(path)} by an equal file with the time {time}"

    def edit(self):
        return self.revalue(self.aim(self.headers_in_use()))

    def rewrite(self):
        self.new_file(path := self.pick(self.entries(self.search().found)))
        return f"write {self.show(path)} anew"

    def add_header(self):
        missed = self.entries(self.search().missed)
        self.new_file(path := self.aim(each for each in missed if each.name in NAMES))
        return f"add {self.show(path)}"

    def add_computed_condition(self):
        source, form = real(self.locate(self.call.source)), self.pick(COMPUTED_CONDITIONS)
        if not self.is_changeable(source):
            raise Unfit
        write(source, f"{form}\n{part(next(self.values))}#endif\n{source.read_text()}", OLD)
        return f"begin {self.show(source)} with {form!r}"

    def toggle_optional_header(self):
        folders = [self.locate(named) for named in self.call.folders if named.option != OPTIONS[0]]
        paths = self.entries(folder / "lib" / OPTIONAL for folder in folders)
        if present := [path for path in paths if path.exists()]:
            for path in present:
                remove(path)
            return f"remove lib/{OPTIONAL} from every search folder"
        self.new_file(path := self.pick(paths))
        return f"add {self.show(path)}"

    def remove_header(self):
        remove(path := self.pick(self.headers_in_use()))
        return f"remove {self.show(path)}"

    def add_folder(self):
        folders = [
            self.locate(named) / inner for named in self.call.folders for inner in ("", "lib")
        ]
        path = self.aim(each for each in self.entries(folders) if not each.is_dir())
        remove(path)
        self.fill(path, 0.7)
        return f"make {self.show(path)} a folder with headers"

    def spoil(self):
        """Puts something that the search passes over in the place of a folder or a header."""
        remove(path := self.pick(self.on_the_way()))
        self.focus = path
        kind = self.pick(["nothing", "a dangling link", "the wrong type", "the wrong type"])
        if kind == "a dangling link":
            path.symlink_to("nowhere")
        elif kind == "the wrong type" and path.suffix:
            path.mkdir()
        elif kind == "the wrong type":
            write(path, "", OLD)
        return f"put {kind} in the place of {self.show(path)}"

    def swap(self):
        path = self.pick(self.on_the_way())
        folders = self.entries(self.root / each for each in FILLED + SPARES)
        other = self.namesake(path) if path.suffix else self.pick(folders)
        if path.is_relative_to(other) or other.is_relative_to(path):
            raise Unfit
        aside = path.rename(self.top / "aside")
        verb = "swap %s and %s" if os.path.lexists(other) else "rename %s to %s"
        if os.path.lexists(other):
            other.rename(path)
        aside.rename(other)
        return verb % (self.show(path), self.show(other))

    def change_options(self):
        folders = list(self.call.folders)
        index = self.random.randrange(len(folders))
        kind = self.pick(["shuffle", "rename", "repeat", "add", "drop"])
        if kind == "shuffle":
            self.random.shuffle(folders)
        elif kind == "rename":
            folders[index] = self.search_folder(folders[index].path)
        elif kind == "drop" and len(folders) > 2 or len(folders) > 5:
            kind = "drop"
            del folders[index]
        else:
            path = self.pick(folders).path if kind == "repeat" else None
            folders.insert(index, self.search_folder(path))
        self.call = replace(self.call, folders=tuple(folders))
        return f"{kind} among the search folders"

    def respell_used_folder(self, options, spelling):
        found = self.search().found
        folders = list(self.call.folders)
        used = [each for each in folders if any(self.locate(each) in it.parents for it in found)]
        index = folders.index(self.pick(used))
        folders[index] = named = Named(self.pick(options), folders[index].path, spelling)
        self.call = replace(self.call, folders=tuple(folders))
        self.focus = real(self.locate(named))
        return f"name {self.show(self.locate(named))} by {named.option}"

    def make_system_folder(self):
        """GCC resolves links only in the paths of system headers."""
        said = self.respell_used_folder(OPTIONS[OPTIONS.index("host -isystem") :], "absolute")
        return f"{said}; {self.move_behind_link()}"

    def name_first_checkout(self):
        """The call gives the checkout's own path too, so a copy's call moves only in part."""
        source, whole = replace(self.call.source, spelling="absolute"), Named("-I", ".", "absolute")
        folders = self.call.folders + (whole,) * (whole not in self.call.folders)
        self.call = replace(self.call, checkout=CHECKOUTS[0], source=source, folders=folders)
        said = self.respell_used_folder(OPTIONS, "first")
        return f"go to the first checkout and {said}, for its copies too"

    def change_call(self):
        forced = self.pick(["", f"{self.pick(FILLED)}/"]) + self.pick(REQUIRED)
        choices = {
            "forced": None if self.call.forced else self.name("-include", forced),
            "dependencies": "-MD" if self.call.dependencies == "-MMD" else "-MMD",
            "working_folder": "." if self.call.working_folder == "build" else "build",
            "source": self.name("", self.call.source.path),
            "sets_pwd": not self.call.sets_pwd,
        }
        name = self.pick(["forced", *choices])
        self.call = replace(self.call, **{name: choices[name]})
        return f"change the call's {name}"

    def copy_checkout(self):
        """Absolute links and #includes go on naming the checkout that they named."""
        other = self.pick(each for each in CHECKOUTS if each != self.call.checkout)
        tree = read_tree(self.root)
        if real(self.root) == self.top / other:
            raise Unfit
        remove(self.top / other)
        write_tree(self.top / other, tree)
        said = f"copy the checkout {self.call.checkout} to {other} and go there"
        self.call = replace(self.call, checkout=other)
        return said

    def copy_checkout_and_diverge(self):
        """One of the two checkouts changes, and the call is made in the copy."""
        old = self.call
        said = self.copy_checkout()
        new, self.call = self.call, self.pick([old, self.call])
        changes = [self.add_header, self.link_to_next_version, self.replace_link_by_copy]
        said += f", but {self.pick([*changes, self.add_folder, *3 * [self.edit]])()}"
        self.call = new
        return said

    def link_checkout(self):
        other = self.pick(each for each in CHECKOUTS[1:] if each != self.call.checkout)
        said = self.link(self.top / other, real(self.root))
        self.call = replace(self.call, checkout=other)
        return f"{said} and go there"

    def switch_checkout(self):
        others = [each for each in CHECKOUTS if each != self.call.checkout]
        other = self.pick(each for each in others if (self.top / each).is_dir())
        self.call = replace(self.call, checkout=other)
        return f"go to the checkout {other}"

    def go_back(self):
        step = self.pick(range(len(self.history) - 1)[-6:])
        self.restore(self.history[step])
        return f"go back to the state of step {step}"

    def go_back_three_steps(self):
        self.restore(self.history[-3])
        return f"go back to the state of step {len(self.history) - 3}"

    def stir(self):
        """Several changes at once reach tangled states in few compiles."""
        changes = [World.move_behind_link, World.link_search_folders, World.link_to_namesake]
        changes += [World.change_options, World.change_call, World.make_twin, World.rewrite]
        changes += [World.move_behind_link, World.change_options, World.spoil]
        return "; ".join(filter(None, [self.attempt(self.pick(changes)) for _ in range(5)]))

    # A plan is a run of changes, of which the first prepares what the next could get wrong. Each is
    # listed as often as its weight says.
    PLANS = [
        *3 * [[make_system_folder, link_to_next_version]],
        *3 * [[name_first_checkout, copy_checkout_and_diverge]],
        *2 * [[link_search_folders, replace_link_by_copy]],
        *2 * [[add_computed_condition, toggle_optional_header, go_back_three_steps]],
        [move_behind_link, link_to_next_version, replace_link_by_copy],
        [move_behind_link, copy_checkout_and_diverge],
        [link_to_other_checkout, copy_checkout_and_diverge],
        [link_to_namesake, replace_link_by_copy],
        [make_twin, rewrite_unchanged],
        [spoil, add_folder],
        *2 * [[link_to_next_version], [copy_checkout_and_diverge], [add_header], [stir], [swap]],
        *2 * [[go_back], [switch_checkout], [link_search_folders], [replace_link_by_copy]],
        *[[add_folder], [spoil], [link_checkout], [toggle_optional_header], [remove_header]],
        *[[edit], [rewrite], [change_options], [change_call], [copy_checkout]],
    ]

    def state(self):
        return self.call, read_tree(self.top)

    def restore(self, state):
        self.call, tree = state
        write_tree(self.top, tree)

    def attempt(self, change, may_fail=False):
        """Returns "" and leaves all as it was if the change does not fit, as in a loop of links."""
        before, focus = self.state(), self.focus
        for _ in range(4):
            try:
                said = change(self)
                if self.working_folder.is_dir() and (may_fail or not self.search().fails):
                    return said
            except (Unfit, OSError):
                pass
            self.restore(before)
            self.focus = focus
        return ""

    def change(self):
        """A state in which the compile fails lasts for one step."""
        if self.search().fails:
            self.restore(self.whole)
            return f"undo that, and {self.change()}"
        self.whole = self.state()
        while True:
            if not self.plan:
                self.plan, self.focus = list(self.pick(self.PLANS)), None
            change = self.plan.pop(0)
            if said := self.attempt(change, may_fail=not self.plan and self.chance(0.3)):
                return said
            self.plan = []

    def steps(self, count):
        """Makes a change before it yields each description.

        A chain opens with a plain checkout, an exact copy and a return to the first, which give
        direct hits whatever the seed. Then it takes a new world every 50 steps, since worlds decay.
        """
        opening = [lambda: self.start(is_plain=True), self.copy_checkout, self.switch_checkout]
        for step in range(count):
            if step < len(opening):
                said = opening[step]()
            elif step % 50 == len(opening):
                self.plan, self.focus = [], None
                said = self.start()
            else:
                said = self.change()
            self.history.append(self.state())
            yield said
