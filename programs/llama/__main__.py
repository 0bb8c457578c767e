import sys
from importlib import import_module
from pathlib import Path

if not __package__:  # started as a folder: `python programs/llama`
    sys.path[0] = str(Path(__file__).resolve().parents[1])

sys.exit(import_module(".cli", __package__ or "llama").main(sys.argv[1:]))
