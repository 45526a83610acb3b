"""What each instruction computes, against torch and the worked examples of the vendor's manual."""

import operator

import pytest
import torch

FLOATING = (torch.half, torch.float32)
ARITHMETIC = (*FLOATING, torch.int16, torch.int32)
LANES_16_AND_32 = (torch.int16, torch.int32)
COUNT = 2001  # Ends within a block, and spans more than one of the engine's chunks.
INF, NAN = float("inf"), float("nan")


def noise(dtype, count=4096, seed=0):
    generator = torch.Generator().manual_seed(seed)
    if dtype.is_floating_point:
        return (4 * torch.randn(count, generator=generator)).to(dtype)
    return torch.randint(-(2**31), 2**31, (count,), generator=generator).to(dtype)


def ramp(dtype, count=2048):
    return torch.arange(count).to(dtype)


def lanes_of(dtype):
    return 256 // dtype.itemsize


def unpack(bits, count):
    return ((bits.view(torch.uint8)[:, None] >> torch.arange(8)) & 1).flatten()[:count].bool()


def assert_starts_with(result, expected, rest=None):
    """The lanes after the expected ones must keep what z held: `rest`, or zeros."""
    whole = torch.zeros_like(result)
    if rest is not None:
        whole[: len(rest)] = rest
    whole[: expected.numel()] = expected.flatten()
    torch.testing.assert_close(result, whole, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", ARITHMETIC)
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("add", torch.add),
        ("sub", torch.sub),
        ("mul", torch.mul),
        ("max", torch.maximum),
        ("min", torch.minimum),
    ],
)
def test_arithmetic_rounds_once_and_integers_wrap(execute, dtype, name, function):
    x, y, z = (noise(dtype, seed=seed) for seed in range(3))
    assert_starts_with(execute(name, x, COUNT, y=y, z=z), function(x, y)[:COUNT], z)
    if name != "sub":
        assert_starts_with(execute(f"{name}s", x, COUNT, y=y), function(x, y[:1])[:COUNT])


@pytest.mark.parametrize("dtype", FLOATING)
def test_max_and_min_propagate_nan_and_order_the_zeros(execute, dtype):
    x, y = torch.tensor([[NAN, 1, 0.0, -0.0], [1, NAN, -0.0, 0.0]], dtype=dtype)
    larger, smaller = (execute(name, x, 4, y=y)[:4] for name in ("max", "min"))
    assert larger[:2].isnan().all()
    assert smaller[:2].isnan().all()
    assert larger[2:].signbit().tolist() == [False, False]
    assert smaller[2:].signbit().tolist() == [True, True]


def test_some_quotients_are_one_ulp_off_and_always_the_same_ones(execute):
    x, y = torch.randn(2, 4096, generator=torch.Generator().manual_seed(0))
    quotients = execute("div", x, 4096, y=y)
    ulps = quotients.view(torch.int32) - (x / y).view(torch.int32)
    assert ulps.unique().tolist() == [-1, 0, 1]
    assert 200 < ulps.count_nonzero() < 300
    assert execute("div", x.flip(0), 4096, y=y.flip(0)).equal(quotients.flip(0))


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("div", lambda x, y, z: x / y),
        ("abs", lambda x, y, z: x.abs()),
        ("relu", lambda x, y, z: x.relu()),
        ("sqrt", lambda x, y, z: x.sqrt()),
        ("exp", lambda x, y, z: x.exp()),
        ("ln", lambda x, y, z: x.log()),
        ("sin", lambda x, y, z: x.sin()),
        ("cos", lambda x, y, z: x.cos()),
        ("axpy", lambda x, y, z: x * y[:1] + z),
        ("mul_add_dst", lambda x, y, z: x * y + z),
        ("fused_mul_add", lambda x, y, z: x * z + y),
    ],
)
def test_floating_functions(execute, dtype, name, function):
    x, y, z = (noise(dtype, COUNT, seed) for seed in range(3))
    result = execute(name, x, COUNT, y=y, z=z)[:COUNT]
    torch.testing.assert_close(
        result, function(x, y, z), rtol=2 * torch.finfo(dtype).eps, atol=0, equal_nan=True
    )


@pytest.mark.parametrize(("name", "power"), [("reciprocal", -1), ("rsqrt", -0.5)])
def test_reciprocals_are_as_coarse_as_documented(execute, name, power):
    x = noise(torch.float32, COUNT).abs()
    assert 2e-4 < (execute(name, x, COUNT)[:COUNT] / x**power - 1).abs().max() < 1e-3


def test_logic(execute):
    x, y = noise(torch.int16), noise(torch.int16, seed=1)
    for name, expected in {"and": x & y, "or": x | y, "not": ~x}.items():
        assert_starts_with(execute(name, x, COUNT, y=y), expected[:COUNT])


@pytest.mark.parametrize(
    ("name", "dtype", "shift", "expected"),
    [
        ("shift_left", torch.uint16, 1, 0b0101010101010100),
        ("shift_left", torch.int16, 1, 0b1101010101010100),
        ("shift_left", torch.int16, 3, 0b1101010101010000),
        ("shift_left", torch.uint16, 16, 0),
        ("shift_right", torch.uint16, 1, 0b0101010101010101),
        ("shift_right", torch.int16, 3, 0b1111010101010101),
        ("shift_right", torch.int16, 16, 0b1111111111111111),
    ],
)
def test_shifts_follow_the_manual(execute, name, dtype, shift, expected):
    x = torch.tensor([0b1010101010101010], dtype=torch.uint16).view(dtype)
    assert execute(name, x, 1, shift).view(torch.uint16)[0].item() == expected


@pytest.mark.parametrize("dtype", LANES_16_AND_32)
@pytest.mark.parametrize("strides", [(1, 1, 1, 8, 8, 8), (2, 1, 3, 16, 9, 0), (3, 0, 1, 1, 1, 8)])
@pytest.mark.parametrize("mask", [1, 21, 64])
def test_the_repeat_form_follows_its_strides_and_keeps_masked_lanes(execute, dtype, strides, mask):
    x, y, z = (noise(dtype, seed=seed) for seed in range(3))
    repeats, per_block = 3, 32 // dtype.itemsize
    repeat, lane = torch.arange(repeats)[:, None], torch.arange(mask)
    to, first, second = (
        (repeat * strides[3 + i] + lane // per_block * strides[i]) * per_block + lane % per_block
        for i in range(3)
    )
    expected = z.clone()
    expected[to] = x[first] + y[second]
    assert_starts_with(execute("add_repeated", x, mask, repeats, *strides, y=y, z=z), expected)


@pytest.mark.parametrize("dtype", LANES_16_AND_32)
def test_a_bit_mask_picks_lanes_in_every_repeat(execute, dtype):
    x, bits = noise(dtype, 3 * lanes_of(dtype)), noise(torch.int32, 4)
    expected = torch.where(unpack(bits, lanes_of(dtype)).repeat(3), x + 1, 0)
    assert_starts_with(execute("adds_masked", x, 3, y=bits), expected)


def test_a_repeat_stride_of_zero_keeps_a_running_total(execute):
    x = ramp(torch.int32, 5 * 64)
    assert_starts_with(execute("add_running_total", x, 64, 5), x.view(5, 64).sum(0))


def test_counter_mode_covers_a_count(execute):
    x = ramp(torch.int32)
    assert_starts_with(execute("add_under_a_counter", x, COUNT, y=x), 2 * x[:COUNT])


@pytest.mark.parametrize("name", ["add", "duplicate", "gather", "copy_in_counted", "sum"])
def test_a_count_of_zero_does_nothing(execute, name):
    x = torch.ones(8)
    assert not execute(name, x, 0, y=x).any()


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_fills(execute, dtype):
    first = torch.tensor([-5], dtype=dtype)
    assert_starts_with(execute("duplicate", first, COUNT, y=first), first.expand(COUNT))
    assert_starts_with(execute("indices", first, COUNT, y=first), ramp(dtype, COUNT) - 5)


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize(("mode", "name"), list(enumerate(["lt", "gt", "eq", "le", "ge", "ne"])))
def test_compare_packs_bits_and_is_false_on_nan(execute, dtype, mode, name):
    x, y = (noise(dtype, 1152, seed).round() for seed in range(2))
    x[5], y[9], x[11] = NAN, NAN, INF
    for case, other in (("compare", y), ("compare_scalar", y[0])):
        expected = getattr(operator, name)(x, other) & ~x.isnan() & ~other.isnan()
        assert torch.equal(unpack(execute(case, x, len(x), mode, y=y), len(x)), expected)


@pytest.mark.parametrize("dtype", FLOATING)
def test_select_modes(execute, dtype):
    x, z, bits = noise(dtype, COUNT), noise(dtype, COUNT, 1), noise(torch.int32)
    in_order = unpack(bits, COUNT)
    reused = in_order[: lanes_of(dtype)].repeat(32)[:COUNT]
    assert_starts_with(execute("select", x, COUNT, 0, y=bits, z=z), torch.where(reused, x, z))
    assert_starts_with(execute("select", x, COUNT, 2, y=bits, z=z), torch.where(in_order, x, z))
    assert_starts_with(execute("select_scalar", x, COUNT, y=bits), torch.where(in_order, x, 7))


def kept_lanes(result):
    """The case stores GatherMask's count at the end of z."""
    return result[: result.view(torch.int64)[-1]]


@pytest.mark.parametrize("dtype", LANES_16_AND_32)
def test_gather_mask(execute, dtype):
    x = ramp(dtype)
    two_repeats = x[: 2 * lanes_of(dtype)]
    for pattern, (first, step) in enumerate(
        [(0, 2), (1, 2), (0, 4), (1, 4), (2, 4), (3, 4), (0, 1)], 1
    ):
        result = execute("gather_mask_built_in", x, pattern, 2)
        assert torch.equal(kept_lanes(result), two_repeats[first::step])

    # Two repeats of 150 lanes, whose sources are 20 blocks apart and patterns one block.
    bits = noise(torch.int32, 16)
    rows = x[: 2 * 640 // dtype.itemsize].view(2, -1)[:, :150]
    expected = rows[unpack(bits, 512).view(2, 256)[:, :150]]
    assert torch.equal(kept_lanes(execute("gather_mask", x, 150, 2, 20, 1, y=bits)), expected)


@pytest.mark.parametrize("dtype", LANES_16_AND_32)
def test_gathers_take_byte_offsets(execute, dtype):
    x, size, lanes = noise(dtype), dtype.itemsize, lanes_of(dtype)
    index = noise(torch.int32, COUNT) % 4000
    assert_starts_with(execute("gather", x, COUNT, 3 * size, y=index * size), x[index + 3])

    offsets = (index[: 2 * lanes] * size).view(2, lanes)
    expected = torch.zeros(2, 2 * lanes, dtype=dtype)
    expected[:, :10] = x[offsets[:, :10] // size]
    offsets[:, 10:] = -1  # Idle lanes may hold anything.
    assert_starts_with(execute("gather_repeated", x, 10, 2, 16, y=offsets), expected)

    blocks = index[:24] % 200
    assert_starts_with(
        execute("gather_blocks", x, 3, y=blocks * 32), x.view(-1, 32 // size)[blocks]
    )


@pytest.mark.parametrize("dtype", LANES_16_AND_32)
def test_brcb_and_copy_spread_elements_and_blocks(execute, dtype):
    x, per_block = noise(dtype), 32 // dtype.itemsize
    assert_starts_with(execute("brcb", x, 3, 1, 8), x[:24].repeat_interleave(per_block))
    interleaved = x[:16].view(2, 8).T.repeat_interleave(per_block)
    assert_starts_with(execute("brcb", x, 2, 2, 1), interleaved)
    assert_starts_with(
        execute("copy_lanes", x, lanes_of(dtype), 3), x.view(-1, per_block)[:3].repeat(1, 8)
    )


def test_transposes_of_16_and_32_bit_blocks(execute):
    x = noise(torch.int16)
    assert_starts_with(execute("transpose", x), x[:256].view(16, 16).T)
    assert_starts_with(execute("transpose_blocks", x, 0, 0, 3, 16), x[:768].view(3, 16, 16).mT)
    x = noise(torch.int32)
    assert_starts_with(execute("transpose_blocks", x, 0, 0, 3, 16), x[:384].view(3, 16, 8).mT)
    # A lone repeat starts one stride in.
    expected = torch.cat([torch.zeros(128, dtype=x.dtype), x[128:256].view(16, 8).T.flatten()])
    assert_starts_with(execute("transpose_blocks", x, 0, 0, 1, 16), expected)


@pytest.mark.parametrize("dst_half", [0, 1])
@pytest.mark.parametrize("src_half", [0, 1])
def test_bytes_are_transposed_in_half_blocks(execute, dst_half, src_half):
    x, z = noise(torch.uint8, 512), noise(torch.uint8, 512, 1)
    expected = z.clone().view(16, 2, 16)
    expected[:, dst_half] = x.view(16, 2, 16)[:, src_half].T
    assert_starts_with(execute("transpose_blocks", x, dst_half, src_half, 1, 0, z=z), expected)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.half, torch.float32])
def test_image_transposes_and_broadcasts(execute, dtype):
    x = noise(dtype, 2 * 3 * 64)
    assert_starts_with(execute("transpose_image", x, 2, 3, 64, 1), x.view(2, 3, 64).mT)
    assert_starts_with(execute("transpose_image", x, 2, 3, 64, 2), x.view(2, 64, 3).mT)
    assert_starts_with(execute("broadcast_row", x, 5, 32), x[:32].repeat(5))
    assert_starts_with(execute("broadcast_column", x, 100, 3), x[:100].repeat_interleave(3))


@pytest.mark.parametrize("dtype", FLOATING)
def test_reductions(execute, dtype):
    lanes, per_block = lanes_of(dtype), 32 // dtype.itemsize
    x = noise(dtype, 3 * lanes).round()  # Sums of these are exact, and their extremes tie.
    rows = x.view(3, lanes)
    assert_starts_with(execute("pair_sum", x, lanes, 3), x.view(-1, 2).sum(1))
    assert_starts_with(execute("block_max", x, lanes, 3), x.view(-1, per_block).amax(1))
    assert_starts_with(execute("whole_sum", x, 37, 3), rows[:, :37].sum(1))
    assert_starts_with(execute("sum", x, 150), x[:150].sum())

    def as_lanes(indices):
        return indices.to(torch.int16 if dtype == torch.half else torch.int32).view(dtype)

    least, where = rows[:, :37].min(1)
    for order, parts in enumerate([(least, as_lanes(where)), (as_lanes(where), least), (least,)]):
        assert_starts_with(execute("whole_min", x, 37, 3, order), torch.stack(parts, 1))
    x[[140, 145]] = 99
    assert_starts_with(
        execute("argmax", x, 150), torch.stack([x[140], as_lanes(torch.tensor(140))])
    )


def test_a_half_sum_is_pairwise(execute):
    # One after another, each 1 would be lost against 2048.
    x = torch.tensor([2048, 0, 1, 1, 1, 1, 1, 1], dtype=torch.half)
    assert execute("whole_sum", x, 8, 1)[0] == 2054


@pytest.mark.parametrize("name", ["copy_in", "copy_within"])
def test_copies_count_lengths_and_gaps_in_blocks(execute, name):
    x = noise(torch.int32)
    expected = torch.zeros(3, 5, 8, dtype=x.dtype)
    expected[:, :2] = x[: 3 * 3 * 8].view(3, 3, 8)[:, :2]
    assert_starts_with(execute(name, x, 3, 2, 1, 3), expected)


def test_a_counted_copy_drops_what_does_not_fill_a_block(execute):
    x = noise(torch.int32)
    assert_starts_with(execute("copy_in_counted", x, 23), x[:16])


def test_padded_loads_fill_their_blocks(execute):
    x, nine = ramp(torch.int32) + 1, torch.tensor([9], dtype=torch.int32)
    # Without pads, the tail repeats the burst's first element whatever the pad value.
    unpadded = [1, 2, 3, 1, 1, 1, 1, 1, 5, 6, 7, 5, 5, 5, 5, 5]
    assert_starts_with(
        execute("copy_in_padded", x, 2, 12, 4, 0, 0, 0, y=nine), torch.tensor(unpadded)
    )
    padded = [9, 9, 1, 2, 3, 9, 9, 9] + [0] * 8 + [9, 9, 4, 5, 6, 9, 9, 9]
    assert_starts_with(
        execute("copy_in_padded", x, 2, 12, 0, 1, 2, 1, y=nine), torch.tensor(padded)
    )


def test_padded_stores_write_exactly_their_bytes(execute):
    x, y = torch.zeros(1, dtype=torch.uint8), ramp(torch.uint8, 128) + 1
    result = execute("copy_out_padded", x, 2, 3, 1, 2, y=y, writes_x=True)
    assert_starts_with(result, torch.tensor([1, 2, 3, 0, 0, 65, 66, 67]))


@pytest.mark.parametrize("dtype", [*ARITHMETIC, torch.bfloat16, torch.int8])
def test_atomic_copies_accumulate(execute, dtype):
    x, y = (noise(torch.float32, 64, seed).to(dtype) for seed in range(2))
    assert_starts_with(execute("atomic_add", x, 64, y=y, writes_x=True), x + y)


def test_fresh_ub_holds_garbage(execute):
    assert len(execute("fresh_ub", torch.zeros(1, dtype=torch.uint8)).unique()) == 256
