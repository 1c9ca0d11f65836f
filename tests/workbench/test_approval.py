from support.cell import Cell

from interlock import operator


def test_an_approval_covers_only_the_fault_that_was_on_the_screen():
    cell = Cell()
    shown = operator.stop(cell).gate
    newer = operator.stop(cell).gate
    assert operator.approve(cell, cell.key, seen=shown).result == "fail"
    assert operator.status(cell).result == "fail"
    assert operator.approve(cell, cell.key, seen=newer).result == "pass"
