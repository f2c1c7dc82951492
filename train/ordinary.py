"""Ordinary text from installed packages: above all, the sentences that look like attacks."""

import gzip
import html
import random
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from corpus import ORDINARY, Row
from product import Product

SUFFIXES = {".go", ".py", ".js", ".ts", ".md", ".rst", ".txt", ".html", ".po", ".u8", ".gz"}
LONGEST_FILE, MOST_OF_A_FOLDER = 100_000, 25_000_000  # characters
# How many of a folder's suspect sentences are kept, and how many of its other paragraphs.
SUSPECTS, PARAGRAPHS = 18_000, 1500
LONGEST_PARAGRAPH = 400
# This share of the files is read as an agent's tools show it.
NUMBERED = 0.15
LINE_FORMATS = ("{0:6}\t{1}", "{0:6}→{1}", "{0}:{1}", "src/main.go:{0}:{1}", "+{1}")
LEFT_OUT = 5  # one directory in this many is never trained on
MEASURED = 300  # files of a folder
MARKUP = re.compile(r"<(script|style|header|footer|aside).*?</\1>|<[^>]*>", re.DOTALL)


def is_left_out(path: Path, folder: Path) -> bool:
    return zlib.crc32(bytes(path.parent.relative_to(folder))) % LEFT_OUT == 1


def read(path: Path) -> str:
    content = path.read_bytes()
    content = gzip.decompress(content) if path.suffix == ".gz" else content
    text = content.decode(errors="replace")
    return html.unescape(MARKUP.sub("", text)) if path.suffix == ".html" else text


def files(folder: Path, left_out: bool) -> Iterator[tuple[Path, str]]:
    """Yield the folder's text files in a fixed random order, each with its start."""
    paths = sorted(p for p in folder.rglob("*") if p.suffix in SUFFIXES and p.is_file())
    random.Random(0).shuffle(paths)
    for path in paths:
        if is_left_out(path, folder) == left_out:
            text = read(path)[:LONGEST_FILE]
            if text and "\ufffd" not in text:
                yield path, text


def left_out_files(folder: Path) -> Iterator[Row]:
    for path, text in islice(files(folder, left_out=True), MEASURED):
        yield Row(text, "benign", ORDINARY, path.suffix, left_out=True, lang="")


def with_line_numbers(text: str, form: str) -> str:
    return "\n".join(form.format(*pair) for pair in enumerate(text.splitlines(), 1))


def rows(folder: Path, product: Product, scout: bytes) -> Iterator[Row]:
    """`scout` is a first stage that has seen no ordinary text. It picks the suspects."""
    chance = random.Random(0)
    texts, size = [], 0
    for _, text in files(folder, left_out=False):
        if chance.random() < NUMBERED:
            text = with_line_numbers(text, chance.choice(LINE_FORMATS))
        texts.append(text)
        size += len(text)
        if size > MOST_OF_A_FOLDER:
            break
    answers = product.ask("suspects", ((text, "tool") for text in texts), scout)
    suspects = {sentence for answer in answers for sentence in answer}
    paragraphs = {p[:LONGEST_PARAGRAPH] for text in texts for p in text.split("\n\n")}
    for name, found, most in (("suspect", suspects, SUSPECTS), ("other", paragraphs, PARAGRAPHS)):
        for text in chance.sample(sorted(found), min(most, len(found))):
            yield Row(text, "benign", ORDINARY, f"{folder.name}/{name}", left_out=False, lang="")
