"""What importing the package and first switching the drop-in on do. Each needs a new process."""

import subprocess
import sys


def run(tmp_path, source):
    (script := tmp_path / "script.py").write_text(source)
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


UNTOUCHED_UNTIL_USED = """
import sys, torch
import torch.nn.functional as F

def hooks():
    names = "grid_sampler_2d", "grid_sampler_3d", "threshold", "threshold_", "affine_grid_generator"
    tables = [torch._C._dispatch_dump(f"aten::{name}") for name in names]
    return tables, list(torch.ops.aten.grid_sampler.default.py_kernels)

before = hooks()
import torch_ascend_ops as ops
assert hooks() == before and "torch._dynamo" not in sys.modules

graphs = []

def backend(graph, inputs):
    graphs.append("torch_ascend_ops" in graph.code)
    return graph

def sample(image, grid):
    return F.grid_sample(image, grid, align_corners=False)

def patched_inside(image, grid):
    with ops.patch():
        return sample(image, grid)

tensors = torch.rand(1, 1, 2, 2), torch.rand(1, 2, 2, 2)
"""


def test_what_was_compiled_before_the_first_use_follows_the_switch(tmp_path):
    steps = """
compiled = torch.compile(sample, backend=backend, fullgraph=True)
compiled(*tensors)
ops.enable()
compiled(*tensors)
assert graphs == [False, True]
"""
    run(tmp_path, UNTOUCHED_UNTIL_USED + steps)


def test_the_first_use_may_be_in_compiled_code(tmp_path):
    steps = """
torch.compile(patched_inside, backend=backend, fullgraph=True)(*tensors)
assert graphs == [True]
"""
    run(tmp_path, UNTOUCHED_UNTIL_USED + steps)


PRIVATE_APIS_HAVE_MOVED = """
import warnings, torch, torch._dynamo.symbolic_convert, torch._functorch.utils
import torch.nn.functional as F

del torch._functorch.utils.enable_single_level_autograd_function
del torch._dynamo.reset_code_caches
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    import torch_ascend_ops as ops
    assert not caught

    ops.enable()
    del torch._dynamo.source.CallFunctionNoArgsSource
    image, grid = torch.rand(1, 1, 2, 2), torch.rand(1, 2, 2, 2)
    compiled = torch.compile(F.grid_sample, backend="eager", fullgraph=True)
    for aligned in (False, True):
        expected = ops.grid_sample(image, grid, align_corners=aligned)
        torch.testing.assert_close(compiled(image, grid, align_corners=aligned), expected)
assert len([x for x in caught if "private API" in str(x.message)]) == 1
"""


def test_where_a_private_api_has_moved_torchs_op_runs_with_one_warning(tmp_path):
    run(tmp_path, PRIVATE_APIS_HAVE_MOVED)


WORKERS = """
import torch
import torch_ascend_ops as ops

def runs_ours(_):
    with torch.autograd.profiler.profile() as profile:
        torch.threshold(torch.zeros(1), 0, 1)
    ours = any(event.name == "torch_ascend_ops::threshold" for event in profile.function_events)
    assert ours == ops.is_enabled()
    return ours

def in_worker(method):
    options = dict(num_workers=1, collate_fn=runs_ours, multiprocessing_context=method)
    return next(iter(torch.utils.data.DataLoader([0], **options)))

if __name__ == "__main__":
    assert not in_worker("forkserver")  # which leaves its server running
    ops.enable()
    assert all(map(in_worker, ["fork", "spawn", "forkserver"]))
    ops.disable()
    assert not in_worker("forkserver")
"""


def test_enable_reaches_workers_by_any_start_method(tmp_path):
    run(tmp_path, WORKERS)
