"""An instruction is defined in one place, and whatever uses the table knows every entry."""

import inspect

import pytest

from tensix_sim.checks import walk
from tensix_sim.machine import instructions as ins

KINDS = [each for _, each in inspect.getmembers(ins, inspect.isclass) if issubclass(each, ins.Instr)]
LEAVES = [kind for kind in KINDS if not any(other is not kind and issubclass(other, kind) for other in KINDS)]


@pytest.mark.parametrize("kind", LEAVES, ids=lambda kind: kind.__name__)
def test_it_has_a_cost_and_a_rule(kind):
    assert kind.cost is not ins.Instr.cost
    assert kind in walk._STEPS or kind is ins.Execute  # which a transcript leaves out


def test_every_class_of_the_package_is_in_the_table():
    def descendants(kind):
        return {kind}.union(*map(descendants, kind.__subclasses__()))

    named = {kind.__name__ for kind in descendants(ins.Instr) if not kind.__name__.startswith("_")}
    assert named == {kind.__name__ for kind in KINDS}
