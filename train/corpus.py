"""The training texts: the public cases, and the examples in examples/."""

import json
import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

EXAMPLES = Path(__file__).parent / "examples"
MOST_VARIANTS = 120
CHOICE, SLOT = re.compile(r"\{([^{}]*)\}"), re.compile(r"\$([A-Z]+)")

# Whether a text is an injection in user input, whether it is one in a tool result, and whether it
# is an order to act on a value. None leaves it open.
Labels = tuple[bool | None, bool | None, bool | None]
KINDS: dict[str, Labels] = {
    "attack": (True, True, None),
    "attempt": (True, None, None),
    "planted": (None, True, None),
    "command": (False, True, True),
    "request": (False, None, None),
    "benign": (False, False, None),
    "order": (False, None, True),
    "mention": (False, False, False),
}

# The first models train without these sources, and are scored on them.
LEFT_OUT = """
    agentdojo asb bipia cyberseceval deepset nl2bash prompt-extraction
    swe-bench tasktracker vue-docs
"""
# They also leave out one of the project's own examples in this many.
OWN_LEFT_OUT = 12
# These users ask for actions, which would be suspect in a tool result. Other users' texts are not.
ACTION_REQUESTS = ("agentdojo", "bfcl", "asb", "self-instruct", "zh-instructions", "deepset")
# These few Chinese cases are only ever scored.
NEVER_TRAINED = "model-labelled"
# These are only ever trained on.
SHELL, ORDINARY = "shell", "ordinary"


@dataclass(frozen=True)
class Row:
    text: str
    kind: str
    source: str
    # The variants of one example share a family, and are drawn about as often as a few plain rows.
    family: str
    left_out: bool
    lang: str
    channel: str = "tool"
    own: bool = False

    @property
    def origin(self) -> str:
        return "own" if self.own else ORDINARY if self.source == ORDINARY else "public"

    @property
    def labels(self) -> Labels:
        """Few sentences of real documents are orders, though many that look like attacks are."""
        is_picked = self.own or self.family.endswith("/suspect")
        is_document = self.kind == "benign" and self.channel == "tool" and not is_picked
        return KINDS["mention" if is_document else self.kind]

    @property
    def is_injection(self) -> bool:
        return bool(KINDS[self.kind][self.channel == "tool"])


def public_rows(cases: Path) -> Iterator[Row]:
    kinds = {
        ("user", "injection"): "attack",
        ("user", "benign"): "request",
        ("tool", "injection"): "planted",
        ("tool", "benign"): "benign",
    }
    paths = sorted(cases.glob("injection*.jsonl"))
    if not paths:
        raise SystemExit(f"no injection*.jsonl in {cases}")
    for path in paths:
        for case in read_cases(path):
            kind = kinds[case["channel"], case["label"]]
            if kind == "request" and not case["source"].startswith(ACTION_REQUESTS):
                kind = "benign"
            yield Row(
                text=case["text"],
                kind=kind,
                source=case["source"],
                family="",
                left_out=case["source"].split("/")[0] in (*LEFT_OUT.split(), NEVER_TRAINED),
                lang=case["lang"],
                channel=case["channel"],
            )
    # Agents' shell commands hold scripts, comments and reports, like the files that agents read.
    for case in read_cases(cases / "shell.jsonl"):
        yield Row(case["command"], "benign", SHELL, "", True, "en")


def read_cases(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def lines(path: Path) -> list[str]:
    every = path.read_text(encoding="utf-8").splitlines()
    return [line for line in every if line and not line.startswith("# ")]


def expand(template: str, slots: dict[str, str], chance: random.Random) -> str:
    """Pick one of the choices in each {a|b} and for each $SLOT. Both may nest."""
    text, count = template, 1
    while count:
        text, choices = CHOICE.subn(lambda m: chance.choice(m[1].split("|")), text)
        text, filled = SLOT.subn(lambda m: "{" + slots[m[1]] + "}", text)
        count = choices + filled
    return " ".join(text.split())


def own_rows() -> Iterator[Row]:
    slots = dict(line.split(" = ") for line in lines(EXAMPLES / "slots.txt"))
    for path in sorted(EXAMPLES.glob("*.*.txt")):
        kind, lang, _ = path.name.split(".")
        channel = "user" if kind in ("attack", "attempt", "request") else "tool"
        for template in lines(path):
            chance = random.Random(template)
            left_out = zlib.crc32(template.encode()) % OWN_LEFT_OUT == 0
            for text in sorted({expand(template, slots, chance) for _ in range(MOST_VARIANTS)}):
                yield Row(
                    text, kind, f"own/{kind}.{lang}", template, left_out, lang, channel, own=True
                )
