"""The ttnn script: makes the call of each row in a JSON file, and leaves there why ttnn refused any."""

import json
import sys
from pathlib import Path

import ttnn


def main(file: Path) -> None:
    sys.path[0] = str(Path(__file__).parents[3])
    from benchmarks.silicon.ttnn_rows.calls import CALLS
    from benchmarks.silicon.ttnn_rows.operands import SetUp

    device, refusals = ttnn.open_device(device_id=0), {}
    for number, row in enumerate(json.loads(file.read_text())):
        ttnn.tracy_message(f"`TT_SIGNPOST: {number}`")
        try:
            CALLS[row["kind"]](SetUp(row, device))
        except (RuntimeError, TypeError, KeyError, ValueError, AttributeError) as error:
            refusals[number] = f"{type(error).__name__}: {error}"
    ttnn.close_device(device)
    file.write_text(json.dumps(refusals))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
