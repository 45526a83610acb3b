"""Deformable attention as models write it, and arguments for it."""

import torch
import torch.nn.functional as F


def formula(value, shapes, locations, weights, counts=None, method="default"):
    batch, _, heads, channels = value.shape
    locations, weights = locations.flatten(3, -2), weights.flatten(3)
    counts = counts or [weights.shape[3] // len(shapes)] * len(shapes)
    images = value.split([height * width for height, width in shapes], 1)
    samples = []
    for (height, width), image, xy in zip(shapes, images, locations.split(counts, 3), strict=True):
        image = image.permute(0, 2, 3, 1).reshape(batch * heads, channels, height, width)
        xy = xy.transpose(1, 2).flatten(0, 1)
        if method == "default":
            samples.append(F.grid_sample(image, 2 * xy - 1, align_corners=False))
            continue
        x = (xy[..., 0] * width + 0.5).long().clamp(0, width - 1)
        y = (xy[..., 1] * height + 0.5).long().clamp(0, height - 1)
        samples.append(image[torch.arange(batch * heads).view(-1, 1, 1), :, y, x].movedim(3, 1))
    weights = weights.transpose(1, 2).flatten(0, 1).unsqueeze(1)
    total = (torch.cat(samples, 3) * weights).sum(3)
    return total.view(batch, heads * channels, -1).transpose(1, 2).contiguous()


def random_arguments(shapes, counts, batch=2, queries=5, heads=2, channels=8):
    """value, locations, weights and upstream, in float32.

    Some points lie outside their level. None is so near a pixel's centre or edge that float32 and
    float64 could disagree about its side.
    """
    pixels = sum(height * width for height, width in shapes)
    sizes = [shape[::-1] for shape, n in zip(shapes, counts, strict=True) for _ in range(n)]
    halves = 2 * torch.tensor(sizes).view(-1, 2)
    shape = batch, queries, heads, sum(counts)
    cells = (torch.rand(*shape, 2) * (halves + 6) - 3).floor()
    return (
        torch.randn(batch, pixels, heads, channels),
        (cells + 0.1 + 0.8 * torch.rand_like(cells)) / halves,
        torch.randn(shape) / max(sum(counts), 1),
        torch.randn(batch, queries, heads * channels),
    )


def step(function, shapes, *options, wanted=(True, True, True)):
    """Takes what `random_arguments` returns, and gives the result and the wanted gradients."""

    def run(*tensors):
        *inputs, upstream = tensors
        inputs = [x.detach().requires_grad_(flag) for x, flag in zip(inputs, wanted, strict=True)]
        result = function(inputs[0], shapes, *inputs[1:], *options)
        leaves = [x for x in inputs if x.requires_grad]
        if not result.requires_grad:  # the formula's discrete locations
            return result, *map(torch.zeros_like, leaves)
        gradients = torch.autograd.grad(result, leaves, upstream, materialize_grads=True)
        return result.detach(), *gradients

    return run
