"""Have the product's own code split and scan texts."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


class Product:
    """Runs the command in probe/, which it builds in the cache folder."""

    def __init__(self, cache: Path) -> None:
        self.cache = cache
        build = ["go", "build", "-o", str(cache / "probe"), "./train/probe"]
        subprocess.run(build, cwd=ROOT, check=True)

    def ask(self, verb: str, texts: Iterable[tuple[str, str]], *models: bytes) -> list[Any]:
        """Return the answer for each pair of a text and its channel."""
        paths = [self.cache / f"probe{number}.bin" for number in range(len(models))]
        for path, model in zip(paths, models, strict=True):
            path.write_bytes(model)
        lines = "".join(json.dumps({"text": t, "channel": c}) + "\n" for t, c in texts)
        output = subprocess.check_output([self.cache / "probe", verb, *paths], input=lines.encode())
        return [json.loads(line) for line in output.splitlines()]
