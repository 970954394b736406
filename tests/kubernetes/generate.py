#!/usr/bin/env python3
"""Writes random operation logs for record.py to answer. A kind and a seed always give the same log.

generate.py KIND --seeds FIRST LAST --out DIR
"""

import argparse
import json
from pathlib import Path

from generators import admission, controllers, preemption, scheduling

KINDS = {
    "admission": admission.generate,
    "scheduling": scheduling.generate,
    "preemption": preemption.generate,
    "controllers": controllers.generate,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("--seeds", nargs=2, type=int, required=True, metavar=("FIRST", "LAST"))
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for seed in range(args.seeds[0], args.seeds[1] + 1):
        log = KINDS[args.kind](seed)
        lines = (json.dumps(operation, separators=(",", ":")) + "\n" for operation in log.operations)
        (args.out / f"{log.namespace}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
