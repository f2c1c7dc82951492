"""Times stackone-defender on tool results. The contract is in internal/worker."""

import json
import sys
import time
from pathlib import Path

from stackone_defender import create_prompt_defense


def main() -> None:
    defense = create_prompt_defense(block_high_risk=True)
    defense.warmup_tier2()
    texts = json.loads(Path(sys.argv[-1]).read_text(encoding="utf-8"))[:20]
    start = time.perf_counter_ns()
    results = [defense.defend_tool_result({"content": text}, "read_page") for text in texts]
    took = time.perf_counter_ns() - start
    if all(result.tier2_score is None for result in results):
        raise ValueError("its model scored none of the texts")
    print(took // len(texts))


main()
