"""The one named schedule of each."""

from tensix_sim.compiler.across.columns import ColumnReduction, Transposition
from tensix_sim.compiler.across.gather import Lookup
from tensix_sim.compiler.stage import NamedSchedule

ACROSS_SCHEDULES = {
    "transpose": (NamedSchedule("transpose-tiles", Transposition),),
    "colreduce": (NamedSchedule("column-folds", ColumnReduction),),
    "gather": (NamedSchedule("gather-rows", Lookup),),
}
