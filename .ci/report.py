"""Reads `go test -json`, prints what failed or was skipped, and exits 1 if anything was."""

import json
import sys
from collections import Counter, defaultdict


def main() -> int:
    output: dict[tuple[str, str], list[str]] = defaultdict(list)
    counts: Counter[str] = Counter()
    for line in sys.stdin:
        event = json.loads(line)
        action, test = event["Action"], event.get("Test", "")
        key = (event.get("Package", ""), test)
        if action == "build-output":
            print(event["Output"], end="")
        elif action == "output":
            output[key].append(event["Output"])
        elif action in ("pass", "fail", "skip"):
            lines = output.pop(key, [])
            counts[action] += bool(test)
            if action == "fail" or action == "skip" and test:
                print("".join(lines[-200:]), end="")
            elif action == "pass" and not test:
                print(lines[-1], end="")
    # What is left never finished, as when a package timed out.
    for lines in output.values():
        print("".join(lines[-50:]), end="")
    print(f"{counts['pass']} passed, {counts['fail']} failed, {counts['skip']} skipped")
    return 1 if counts["fail"] or counts["skip"] else 0


if __name__ == "__main__":
    sys.exit(main())
