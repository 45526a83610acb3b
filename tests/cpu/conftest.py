"""Fixtures for the tests that aim at the CPU kernels' own paths."""

import ctypes
import mmap

import pytest
import torch


@pytest.fixture(params=["start", "end"])
def fenced(request):
    """Copies a tensor next to an unreadable page, so that an access past that end is a crash."""
    libc = ctypes.CDLL(None)
    page = mmap.PAGESIZE

    def copy(tensor):
        room = -(-tensor.nbytes // page) * page
        memory = torch.frombuffer(mmap.mmap(-1, room + 2 * page), dtype=torch.uint8)
        for fence in (memory[:page], memory[-page:]):
            assert libc.mprotect(ctypes.c_void_p(fence.data_ptr()), ctypes.c_size_t(page), 0) == 0
        start = page if request.param == "start" else page + room - tensor.nbytes
        inside = memory[start : start + tensor.nbytes]
        return inside.view(tensor.dtype).view(tensor.shape).copy_(tensor)

    return copy


@pytest.fixture(params=[1, 2, 5])
def thread_count(request):
    """Runs the test with each of these numbers of threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(before)


@pytest.fixture
def far_apart():
    """Copies a tensor so that its last row starts beyond element 2^31. Few pages are touched."""

    def copy(tensor):
        pitch = 2**31 // (len(tensor) - 1) + 1
        size = pitch * len(tensor) * tensor.element_size()
        memory = torch.frombuffer(mmap.mmap(-1, size), dtype=tensor.dtype)
        return memory.as_strided(tensor.shape, (pitch, *tensor.stride()[1:])).copy_(tensor)

    return copy
