"""Runs the filter in a small interpreter, to check the architecture that is not at hand too."""

import errno
import struct

import pytest

from layerlab.grading.sandbox.seccomp import ARCHITECTURES, build_program, for_process
from layerlab.grading.sandbox.syscalls import CHECKED, HARMLESS

ALLOWED = 0
WORKER = 4821


def verdict(program, architecture, number, *arguments):
    """0 when the call is allowed, and otherwise its errno."""
    data = struct.pack("II8x6q", number, architecture, *[*arguments, *[0] * 6][:6])
    position = value = 0
    while True:
        operation, if_true, if_false, operand = struct.unpack_from("HBBI", program, 8 * position)
        position += 1
        match operation:
            case 0x20:
                (value,) = struct.unpack_from("I", data, operand)
            case 0x54:
                value &= operand
            case 0x15:
                position += if_true if value == operand else if_false
            case 0x35:
                position += if_true if value >= operand else if_false
            case _:
                assert operation == 0x06
                return operand & 0xFFFF


@pytest.fixture(params=enumerate(ARCHITECTURES), ids=list(ARCHITECTURES))
def machine(request):
    column, name = request.param
    return column, ARCHITECTURES[name], build_program(name)


def test_exactly_the_listed_calls_are_allowed(machine):
    column, architecture, program = machine
    checked = {numbers[column] for numbers in CHECKED.values()}
    x32_calls = range(0x40000000, 0x40000300)
    allowed = {
        number
        for number in {*range(1000), *x32_calls} - checked
        if verdict(program, architecture, number) == ALLOWED
    }
    assert allowed == {numbers[column] for numbers in HARMLESS.values()} - {None}


def test_calls_whose_arguments_are_hidden_seem_absent(machine):
    _, architecture, program = machine
    clone3, openat2, i386 = 435, 437, 0x40000003
    assert verdict(program, architecture, clone3) == errno.ENOSYS
    assert verdict(program, architecture, openat2) == errno.ENOSYS
    assert verdict(program, i386, 1) == errno.ENOSYS


@pytest.mark.parametrize(("leads_group", "extra"), [(True, {0}), (False, set())])
def test_signals_reach_only_the_worker(machine, leads_group, extra):
    column, architecture, program = machine
    program = for_process(program, WORKER, leads_group)
    reached = {
        target
        for target in (-1, 0, 1, WORKER, -WORKER, WORKER + 1, 2**32 + 1)
        if verdict(program, architecture, CHECKED["kill"][column], target) == ALLOWED
    }
    assert reached == {WORKER, -WORKER} | extra


def test_clone_makes_only_threads(machine):
    column, architecture, program = machine
    thread, fork = 0x3D0F00, 0x1200011
    assert verdict(program, architecture, CHECKED["clone"][column], thread) == ALLOWED
    assert verdict(program, architecture, CHECKED["clone"][column], fork) == errno.EPERM
