"""Every named schedule, by the kind of work that it is for. The first that takes the work gets it."""

from tensix_sim.compiler.across.schedules import ACROSS_SCHEDULES
from tensix_sim.compiler.attention.schedules import ATTENTION_SCHEDULES
from tensix_sim.compiler.matmul.schedules import MATMUL_SCHEDULES
from tensix_sim.compiler.row_schedules import ROW_SCHEDULES
from tensix_sim.compiler.stage import NamedSchedule

FOR_PASSES = ROW_SCHEDULES

FOR_OWN_LAUNCH: dict[str, tuple[NamedSchedule, ...]] = {
    "matmul": MATMUL_SCHEDULES,
    "attention": ATTENTION_SCHEDULES,
    **ACROSS_SCHEDULES,
}
"""By `Value.op`."""
