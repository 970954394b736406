#!/usr/bin/env python3
"""Prints the first difference between two recordings of each case, and exits 1 if there is any.

compare.py FIRST_DIR SECOND_DIR
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any


def answers(case: Path) -> list[dict[str, Any]]:
    """A case's answers, less the wording that the replay ignores."""
    found = [json.loads(line)["expect"] for line in case.read_text().splitlines()]
    for expect in found:
        if expect["code"] not in (403, 500):
            expect.pop("message", None)
        if reason := expect.get("unschedulable"):
            expect["unschedulable"] = reason.split(" no new claims")[0].split(" preemption:")[0]
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=Path)
    parser.add_argument("second", type=Path)
    args = parser.parse_args()
    cases = sorted(args.first.glob("*.jsonl"))
    differing = 0
    for case in cases:
        for line, (one, other) in enumerate(zip(answers(case), answers(args.second / case.name), strict=True), 1):
            if one != other:
                print(f"{case.name}: line {line}\n  {one}\n  {other}")
                differing += 1
                break
    print(f"{len(cases) - differing} of {len(cases)} cases are the same in both recordings")
    return 1 if differing or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
