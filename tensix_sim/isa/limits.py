"""How large a program may be. Each limit is checked before any allocation."""

MAX_PROGRAM_BYTES = 4 << 20
MAX_STATEMENTS = 10_000
MAX_DECLARATIONS = 512  # dims, params, inputs and outputs together
MAX_NAME_LENGTH = 128
MAX_EXPRESSION_LENGTH = 500
MAX_NESTING = 32
MAX_INFERENCE_STEPS = 2_000_000  # characters of expressions worked through, to take dims from arrays
MAX_DIMENSION = 1 << 31
MAX_TENSOR_ELEMENTS = 1 << 36
MAX_RSQRT_FIELD = 1 << 53
MAX_TOP_K = 64  # of topk, argtopk and pick: each element found is a pass along the row
MAX_ERRORS = 100
