"""Composes programs from fragments, and edits them one slot at a time."""

import dataclasses
import itertools
import re

from tests.compile.device_programs.fragments import FRAGMENTS, PARTS

SLOT = re.compile("([«‹].*?[»›])", re.S)
KERNEL = "K k(int *x, float *y, int v, int w) {‹¦\n¦ /* inside */›\n%s\n}"
BLANK = re.compile(r"(\s|//.*|/\*[^*]*\*/)*")
# These releases added the architectures. From compute_100 on, cicc has another optimiser.
ARCHITECTURES = {75: "12.2", 80: "12.2", 90: "12.2", 100: "12.8", 120: "12.8"}
# Each option has this chance of being in a program that does not need it.
OPTIONS = {
    "-O2": 0.1,
    "--use_fast_math": 0.2,
    "-fmad=false": 0.1,
    "-rdc=true": 0.15,
    "--restrict": 0.05,
    "--extra-device-vectorization": 0.05,
    "--expt-relaxed-constexpr": 0.1,
}
HARMLESS = ("host", "layout")
CONDITIONS = ["unreachable", "hint", "unreachable", "dropped"]
OTHER_KINDS = [kind for kind in FRAGMENTS if kind not in (*CONDITIONS, "host")]


@dataclasses.dataclass(frozen=True)
class Slot:
    """A place that an edit can change. The HARMLESS kinds leave the used device code as it is."""

    kind: str
    fragment: int
    choices: tuple


@dataclasses.dataclass(frozen=True)
class Program:
    """The source is `texts` with the chosen text of one slot between each two of them."""

    options: tuple
    texts: tuple
    slots: tuple
    chosen: tuple

    def source(self):
        filled = itertools.zip_longest(self.texts, self.chosen, fillvalue="")
        return "".join(itertools.chain.from_iterable(filled))

    def with_choice(self, index, choice):
        chosen = (*self.chosen[:index], choice, *self.chosen[index + 1 :])
        return dataclasses.replace(self, chosen=chosen)

    def edit(self, random, turn, seen):
        """Returns the kind of an edit and the edited program, which is not among `seen`.

        The turns go round the device fragments and then a harmless kind. Whichever has no new edit
        left gives its turn to the others.
        """
        edits = {
            slot_index: [
                edited
                for edited in (self.with_choice(slot_index, choice) for choice in slot.choices)
                if edited.chosen not in seen
            ]
            for slot_index, slot in enumerate(self.slots)
        }
        owners = [slot.kind if slot.kind in HARMLESS else slot.fragment for slot in self.slots]
        turns = [*sorted(set(owners) - set(HARMLESS)), *random.choices(HARMLESS, [3, 1])]
        possible = [index for index in edits if edits[index]]
        wanted = [index for index in possible if owners[index] == turns[turn % len(turns)]]
        # A slot with many choices is picked more often, so that each of them gets tried.
        indexes = wanted or possible
        [index] = random.choices(indexes, [len(edits[index]) for index in indexes])
        return self.slots[index].kind, random.choice(edits[index])


def version(release):
    return tuple(map(int, release.split(".")))


def fragments_of(kind, release):
    """The needs and the text of each fragment of that kind that the release can compile."""
    found = []
    for entry in re.split(r"^- ", FRAGMENTS[kind], flags=re.M)[1:]:
        needs, text = re.fullmatch(r"(?:\{(.*?)\}\s)?(.*)", entry, re.S).groups("")
        since = [need for need in needs.split() if need[0].isdigit()]
        if all(version(release) >= version(need) for need in since):
            found.append((set(needs.split()) - set(since), text))
    return found


def expand(random, text):
    """Turns a fragment into CUDA with slots."""
    while "$" in text:
        text = re.sub(r"\$(\w+)", lambda match: random.choice(PARTS[match[1]]), text)
    declarations, arrow, body = text.partition("=>")
    text = declarations + (KERNEL % body.rstrip() if arrow else "")
    return re.sub(r"\bD\b", "__device__", re.sub(r"\bK\b", "__global__ void", text))


def choose_options(random, release, needs):
    """Most programs have only a PTX target, for which ptxas at most checks the syntax."""
    oldest = max((int(need[3:]) for need in needs if need.startswith("sm_")), default=0)
    known = [each for each, since in ARCHITECTURES.items() if version(release) >= version(since)]
    number = random.choice([each for each in known if each >= oldest])
    target = "sm" if "ptxas" in needs or random.random() < 0.05 else "compute"
    options = {need for need in needs if need.startswith("-")}
    options |= {option for option, chance in OPTIONS.items() if random.random() < chance}
    if "-std=c++20" not in options:
        options.add(random.choice(["-std=c++17", "-std=c++17", "-std=c++20"]))
    if "strict" in needs:
        options |= {"-Werror=all-warnings"}
    return (f"-arch={target}_{number}", *sorted(options))


def compose(random, release, kinds):
    """A program with one fragment of each of the kinds, and host code between them."""
    kinds = [*kinds, "host", "host"]
    random.shuffle(kinds)
    picked = [random.choice(fragments_of(kind, release)) for kind in kinds]
    needs = set().union(*(needs for needs, _ in picked))
    if "warning" in kinds and "warns" not in needs and random.random() < 0.3:
        needs.add("strict")
    # nvcc names the module after the first external symbol, so no edit may come before this one.
    texts, slots, chosen = ["int first() { return 0; }\n"], [], []
    for number, (kind, (_, text)) in enumerate(zip(kinds, picked)):
        text = f"‹¦\n¦// A comment.\n\n\n›namespace n{number} {{\n{expand(random, text)}\n}}\n"
        for piece in SLOT.split(text):
            if not SLOT.fullmatch(piece):
                texts[-1] += piece
                continue
            choices = tuple(piece[1:-1].split("¦"))
            must_be_clean = kind == "error" or (kind == "warning" and "strict" in needs)
            harmless = "layout" if all(map(BLANK.fullmatch, choices)) else "host"
            slots.append(Slot(harmless if piece[0] == "‹" else kind, number, choices))
            chosen.append(choices[0] if must_be_clean else random.choice(choices))
            texts.append("")
    return Program(choose_options(random, release, needs), *map(tuple, (texts, slots, chosen)))


def mixed_kinds(random):
    """Yields the kinds for one program after another. Each has a condition, since those are what
    the unoptimised IR is known to lose, and all other kinds appear before any appears again."""
    conditions = itertools.cycle(CONDITIONS)
    others = itertools.chain.from_iterable(
        random.sample(OTHER_KINDS, len(OTHER_KINDS)) for _ in itertools.count()
    )
    for condition in conditions:
        yield [condition, next(others), next(others)]
