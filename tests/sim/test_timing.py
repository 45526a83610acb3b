"""The timing model, against the vendor's published times and rates. No wall clock is involved."""

import pytest

import sim
from sim.calibration import cases

CYCLES_PER_US = 1850
CYCLES_PER_SCALAR_INSTRUCTION = 4
# The model charges every write to HBM. These cases are faster because their output stays in L2.
WRITES_STAY_IN_L2 = ("5", "9a", "9b")


@pytest.mark.parametrize("case", cases.CASES, ids=lambda case: case.name)
def test_published_times_are_met_within_a_quarter(case):
    modelled = cases.modelled_us(case)
    for name in case.published_us.keys() & {"task", "vector", "scalar"}:
        ratio = modelled[name] / case.published_us[name]
        assert ratio > 0.75, name
        # Only case 9 has scalar work that the device compiler cannot fold into constants.
        if name == "scalar" and not case.name.startswith("9"):
            continue
        if name != "task" or case.name not in WRITES_STAY_IN_L2:
            assert ratio < 1.25, name


def extra_cycles(more, less, pipe):
    return (more.pipe_us[pipe] - less.pipe_us[pipe]) * CYCLES_PER_US


def test_gather_moves_five_elements_a_cycle(time_case):
    assert extra_cycles(
        time_case("gather", 4000), time_case("gather", 1000), "vector"
    ) == pytest.approx(600)


@pytest.mark.parametrize(("stride", "cycles"), [(3, 1), (8, 4), (16, 8)])
def test_block_strides_meet_in_banks(time_case, stride, cycles):
    extra = extra_cycles(
        time_case("strided_source", stride), time_case("strided_source", 1), "vector"
    )
    assert extra == pytest.approx(100 * (cycles - 1), abs=0.01)


def test_scalar_arithmetic_takes_time(time_case):
    # A product, a sum, and two or three instructions of loop.
    extra = extra_cycles(
        time_case("scalar_arithmetic", 2000), time_case("scalar_arithmetic", 1000), "scalar"
    )
    assert 3500 < extra / CYCLES_PER_SCALAR_INSTRUCTION < 6500


def test_a_second_buffer_overlaps_loads_with_computation(time_case):
    single, double = time_case("pipeline", 1), time_case("pipeline", 2)
    assert single.core_us == pytest.approx(
        single.pipe_us["vector"] + single.pipe_us["mte2"], rel=0.02
    )
    assert double.core_us == pytest.approx(max(double.pipe_us.values()), rel=0.03)


def test_cores_share_the_bandwidth_and_reread_from_l2(time_case):
    once, twice = (time_case("read_again", passes, block_dim=48) for passes in (1, 2))
    assert once.bytes_read == 48 * 65536
    assert once.core_us == pytest.approx(once.bytes_read / 1.49e6, rel=0.15)
    assert twice.core_us - once.core_us == pytest.approx(once.bytes_read / 5.2e6, rel=0.25)


def test_cores_that_add_to_one_line_take_turns(time_case):
    # Each core's second line is the next one's first, or its own.
    shared, apart = (time_case("add_across_two_lines", step, block_dim=2) for step in (128, 256))
    assert shared.busiest_core_us == pytest.approx(2 * 100 * 0.08, rel=0.1)
    assert apart.busiest_core_us < shared.busiest_core_us / 4


def test_cores_wait_for_each_other_at_sync_all(time_case):
    together, in_turn = (time_case("take_turns", sync, block_dim=4) for sync in (0, 1))
    assert in_turn.core_us == pytest.approx(4 * together.core_us, rel=0.02)


def test_blocks_beyond_the_core_count_wait_for_a_core(time_case):
    enough, too_few = (
        time_case("take_turns", block_dim=48, core_count=cores) for cores in (48, 40)
    )
    assert too_few.busiest_core_us == pytest.approx(2 * enough.busiest_core_us, rel=0.01)
    with pytest.raises(sim.Fault, match="48 blocks cannot wait for each other on 40 cores"):
        time_case("take_turns", 1, block_dim=48, core_count=40)


def test_a_profile_sums_its_launches_and_prints_each_pipes_share(time_case):
    time_case("gather", 8)
    with sim.profile() as profile:
        reports = [time_case("pipeline", buffers) for buffers in (1, 2)]
    assert profile.launches == reports
    assert str(profile).count(" us  cases") == 2
    assert (profile.builtins, profile.host_bytes) == ([], 0)
    assert profile.time_us == pytest.approx(sum(report.time_us for report in reports))
    assert str(profile).startswith("modelled")
    for pipe in ("scalar", "vector", "mte2", "mte3"):
        share = sum(report.pipe_us[pipe] for report in reports) / profile.core_us
        assert f"{pipe:<6} {share:6.1%}" in str(profile)
