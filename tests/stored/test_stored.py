"""What a release stored opens in every later one. The files in version_1/ were saved by 0.1.0, and
those in version_2/ by 0.2.0, on torch 2.13 and with their results; never save them again.
"""

from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

import torch_ascend_ops

FOLDERS = sorted(Path(__file__).parent.glob("version_*"))
every_version = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def schemas_of(folder):
    return (folder / "schemas.txt").read_text().splitlines()


def name_of(schema):
    return schema.partition("(")[0]


@pytest.mark.parametrize(
    "text", [text for folder in FOLDERS for text in schemas_of(folder)], ids=name_of
)
def test_a_schema_has_gained_only_trailing_defaults(text):
    head, _, results = text.rpartition(") -> ")
    today = getattr(torch.ops.torch_ascend_ops, name_of(text)).default._schema
    assert str(today).startswith(f"torch_ascend_ops::{head}") and str(today).endswith(results)
    count = len(torch._C.parse_schema(text).arguments)
    assert all(argument.has_default_value() for argument in today.arguments[count:])


@pytest.mark.skipif(torch.__version__ < "2.13", reason="torch reads no program of a later torch")
@every_version
def test_an_exported_program_that_calls_every_schema(folder):
    program, results = (
        torch.export.load(folder / "every_schema.pt2"),
        torch.load(folder / "results.pt"),
    )
    called = {str(node.target) for node in program.graph.nodes}
    assert all(f"torch_ascend_ops.{name_of(text)}.default" in called for text in schemas_of(folder))
    for form in (program, program.run_decompositions({})):
        assert_close(form.module()(*results["inputs"]), results["every_schema"])


@every_version
def test_a_pickled_roiaware_pool3d(folder):
    pool = torch.load(folder / "roiaware_pool3d.pt", weights_only=False)
    assert repr(pool) == repr(torch_ascend_ops.RoIAwarePool3d((1, 2, 2), 4, "avg", origin="center"))
    results = torch.load(folder / "results.pt")
    rois, pts = results.get("scene", results["inputs"][3:])
    assert_close(pool(rois, pts, pts), results["roiaware_pool3d"])
