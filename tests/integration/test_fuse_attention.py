"""fuse_attention on tiny models of transformers, with random weights."""

import copy
import functools
import pickle
import re
import subprocess
import sys
from importlib import import_module
from inspect import signature
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

import torch_ascend_ops as ops

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def resnet(*stages):
    return transformers.ResNetConfig(
        embedding_size=8,
        hidden_sizes=[8, 8, 16, 16],
        depths=[1, 1, 1, 1],
        layer_type="basic",
        out_indices=list(stages),
    )


def deformable_detr():
    config = transformers.DeformableDetrConfig(
        backbone_config=resnet(2, 3, 4),
        d_model=32,
        num_queries=5,
        **both_halves(layers=1, attention_heads=2, ffn_dim=16),
    )
    return transformers.DeformableDetrModel(config)


def mask2former():
    config = transformers.Mask2FormerConfig(
        backbone_config=resnet(1, 2, 3, 4),
        feature_size=32,
        mask_feature_size=32,
        hidden_dim=32,
        encoder_feedforward_dim=16,
        dim_feedforward=16,
        encoder_layers=2,
        decoder_layers=2,
        num_attention_heads=2,
        num_queries=5,
    )
    return transformers.Mask2FormerModel(config)


def both_halves(**options):
    return {f"{half}_{name}": x for half in ("encoder", "decoder") for name, x in options.items()}


def real_time(name, **options):
    config = getattr(transformers, f"{name}Config")(
        backbone_config=resnet(2, 3, 4),
        encoder_in_channels=[8, 16, 16],
        encoder_hidden_dim=16,
        decoder_in_channels=[16, 16, 16],
        d_model=16,
        num_queries=5,
        num_denoising=0,
        decoder_layers=2,
        **both_halves(attention_heads=2, ffn_dim=16),
        **options,
    )
    return getattr(transformers, f"{name}ForObjectDetection")(config)


# Each has two such layers.
MODELS = {
    "Deformable DETR": deformable_detr,
    "Mask2Former": mask2former,
    "RT-DETR": lambda: real_time("RTDetr"),
    "RT-DETRv2, discrete": lambda: real_time("RTDetrV2", decoder_method="discrete"),
    "D-FINE": lambda: real_time("DFine", decoder_n_points=[3, 6, 3]),
}
every_model = pytest.mark.parametrize("name", MODELS)
# As a module, as a global function, and as an attribute.
every_form = pytest.mark.parametrize("name", ["Deformable DETR", "Mask2Former", "D-FINE"])
IMAGES = torch.rand(2, 3, 64, 96, generator=torch.Generator().manual_seed(0)).double()


@functools.cache
def plain(name):
    """In float64, and with noise on the weights: fresh ones put points exactly on pixels."""
    torch.manual_seed(0)
    model = MODELS[name]().double().eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter) / 10)
    return model


def fused(name):
    model = copy.deepcopy(plain(name))
    assert ops.fuse_attention(model) == 2
    return model


def output_of(model):
    outputs = model(IMAGES)
    return outputs.get("last_hidden_state", outputs.get("transformer_decoder_last_hidden_state"))


def output_and_gradients(model):
    output = output_of(model)
    loss = (output * torch.arange(output.numel()).view(output.shape).sin()).sum()
    trained = [x for x in model.parameters() if x.requires_grad]
    return output, torch.autograd.grad(loss, trained, materialize_grads=True)


def calls_of_the_op(model):
    with torch.no_grad(), torch.autograd.profiler.profile() as profile:
        model(IMAGES)
    return [event.name for event in profile.function_events].count(
        "torch_ascend_ops::deformable_attention"
    )


@every_model
def test_outputs_and_gradients_stay_the_same(name):
    model = fused(name)
    assert (calls_of_the_op(model), calls_of_the_op(plain(name))) == (2, 0)
    assert_close(output_and_gradients(model), output_and_gradients(plain(name)))


@pytest.mark.parametrize("name", ["Deformable DETR", "Mask2Former", "RT-DETR", "D-FINE"])
def test_compiled_as_one_graph(name, monkeypatch):
    if torch.__version__ < "2.8":  # which cannot compile a check that transformers makes
        monkeypatch.setenv("TRANSFORMERS_DISABLE_TORCH_CHECK", "1")

    def backend(graph, inputs):
        targets.extend(node.target for node in graph.graph.nodes)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    targets = []
    torch.compiler.reset()
    compiled = torch.compile(fused(name), backend=backend, fullgraph=True)
    assert_close(output_and_gradients(compiled), output_and_gradients(plain(name)))
    assert targets.count(torch.ops.torch_ascend_ops.deformable_attention) == 2


@every_form
def test_copies_stay_fused_and_fusing_again_changes_nothing(name):
    model = fused(name)
    for other in model, copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert ops.fuse_attention(other) == 0
        assert calls_of_the_op(other) == 2
        assert_close(output_of(other), output_of(model), rtol=0, atol=0)


@every_form
def test_what_is_saved_is_the_plain_model(name, tmp_path):
    def saved(model, folder):
        model.save_pretrained(folder)
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    model = fused(name)
    assert repr(model) == repr(plain(name))
    assert_close(model.state_dict(), plain(name).state_dict(), rtol=0, atol=0)
    assert saved(model, tmp_path / "fused") == saved(copy.deepcopy(plain(name)), tmp_path / "plain")


def test_every_such_layer_of_transformers_is_known():
    """Those of models that have no tiny form here are fused, but not run."""
    layers = []
    for path in Path(transformers.__file__).parent.glob("models/*/modeling_*.py"):
        for name in re.findall(
            r"^class (\w+MultiscaleDeformableAttention)", path.read_text(), re.M
        ):
            module = import_module(f"transformers.models.{path.parent.name}.{path.stem}")
            layers.append(getattr(module, name))
    assert len(layers) >= 15
    config = transformers.DFineConfig(decoder_n_levels=3, disable_custom_kernels=True)
    given = {"config": config, "embed_dim": 32, "num_heads": 8, "n_levels": 3, "n_points": 4}
    for layer in layers:
        arguments = {name: given[name] for name in signature(layer).parameters}
        assert ops.fuse_attention(layer(**arguments)) == 1, layer


def test_hooks_and_wrappers_of_a_layer_go_on_working():
    model, seen = copy.deepcopy(plain("Mask2Former")), []
    hooked, wrapped = (x.self_attn for x in model.pixel_level_module.decoder.encoder.layers)
    hooked.register_forward_hook(lambda *_: seen.append("hook"))
    wrapped._old_forward = wrapped.forward
    wrapped.forward = lambda *a, **k: seen.append("wrapper") or wrapped._old_forward(*a, **k)
    assert ops.fuse_attention(model) == calls_of_the_op(model) == 2
    assert seen == ["hook", "wrapper"]


def test_a_model_without_a_known_layer_is_refused():
    class MultiScaleDeformableAttention(torch.nn.Module):
        """mmcv has one of this name, with other arguments."""

        def forward(self, query):
            return query

    model = torch.nn.Sequential(MultiScaleDeformableAttention(), torch.jit.script(torch.nn.ReLU()))
    with pytest.raises(ValueError, match=r"Sequential has no .* MultiScaleDeformableAttention"):
        ops.fuse_attention(model)
    with pytest.raises(TypeError, match="model must be a module, but got dict"):
        ops.fuse_attention({})


def test_a_pickle_loads_in_a_process_that_has_fused_nothing():
    layer = fused("Mask2Former").pixel_level_module.decoder.encoder.layers[0]
    script = (
        "import pickle, sys, torch_ascend_ops as ops\n"
        "assert 'transformers' not in sys.modules\n"
        "assert ops.fuse_attention(pickle.load(sys.stdin.buffer)) == 0"
    )
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", script], input=pickle.dumps(layer), cwd=root, check=True)
