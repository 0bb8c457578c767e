"""The ttnn script: makes the chosen calls, and writes a line of JSON about each to a file."""

import json
import sys
from fnmatch import fnmatch
from pathlib import Path

import ttnn


def main(results: str, *patterns: str) -> None:
    sys.path[0] = str(Path(__file__).parents[2])
    from benchmarks.ttnn_ops import elementwise, layout, products, rows

    chosen = [
        (family.lower(), call)
        for module in (elementwise, rows, products, layout)
        for family, calls in vars(module).items()
        if family.isupper() and family[0] != "_" and isinstance(calls, list)
        for call in calls
        if any(fnmatch(name, pattern) for pattern in patterns for name in (call.name, f"{family.lower()}/"))
    ]
    device = ttnn.open_device(device_id=0, l1_small_size=16384)
    with open(results, "w", buffering=1) as file:
        for family, call in chosen:
            ttnn.tracy_message(f"`TT_SIGNPOST: {call.name}`")
            result = {"name": call.name, "family": family}
            try:
                result["matched"], result["error"] = call.compare(device)
            except RuntimeError as error:
                result["refusal"] = str(error)
            print(json.dumps(result), file=file)
    ttnn.close_device(device)


if __name__ == "__main__":
    main(*sys.argv[1:])
