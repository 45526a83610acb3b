"""Random boxes and points, and mmcv's pooling rules as a plain loop in float64."""

import math

import torch


def box_coordinates(rois, pts, origin):
    """(boxes, points, 3): where each point lies in each box, from 0 to 1 along its sides."""
    rois, pts = rois.double(), pts.double()
    offset = pts[None] - rois[:, None, :3]
    turned = torch.complex(offset[..., 0], offset[..., 1]) * torch.exp(-1j * rois[:, 6:])
    local = torch.stack([turned.real, turned.imag, offset[..., 2]], -1)
    return local / rois[:, None, 3:6] + torch.tensor([0.5, 0.5, 0.5 * (origin == "center")])


def random_scene(boxes, points, out_size, origin="bottom"):
    """Overlapping boxes, with no point so near a voxel's face that float32 could misplace it."""
    rois = torch.cat(
        [torch.rand(boxes, 3) * 4, 1 + torch.rand(boxes, 3) * 4, torch.randn(boxes, 1) * 4], 1
    )
    pts = torch.rand(points, 3) * 7 - 1
    while True:
        unit = box_coordinates(rois, pts, origin)
        cells = unit * torch.tensor(out_size)
        near_face = ((cells - cells.round()).abs() < 2e-5 * torch.tensor(out_size)).any(-1)
        doubtful = (near_face & ((unit - 0.5).abs() < 0.51).all(-1)).any(0)
        if not doubtful.any():
            return rois, pts
        pts[doubtful] = torch.rand(int(doubtful.sum()), 3) * 7 - 1


def pool_by_loop(rois, pts, features, out_size, cap, mode, origin="bottom"):
    unit = box_coordinates(rois, pts, origin)
    members = {}
    for box, point in ((unit > 0) & (unit < 1)).all(-1).nonzero().tolist():
        cell = (int(u * n) for u, n in zip(unit[box, point].tolist(), out_size, strict=True))
        members.setdefault((box, *cell), []).append(point)

    shape = (len(rois), *out_size)
    pooled = torch.zeros(*shape, features.shape[1], dtype=torch.float64)
    argmax = torch.full(pooled.shape, -1 if mode == "max" else 0, dtype=torch.int32)
    indices = torch.zeros(*shape, cap, dtype=torch.int32)
    for voxel, points in members.items():
        kept = torch.tensor(points[: cap - 1], dtype=torch.int32)
        if len(kept) == 0:
            continue
        indices[voxel][0] = len(kept)
        indices[voxel][1 : 1 + len(kept)] = kept
        values = features[kept].double()
        if mode == "avg":
            pooled[voxel] = values.mean(0)
        else:
            best, first = values.masked_fill(values.isnan(), -math.inf).max(0)
            pooled[voxel] = best.where(best > -math.inf, 0)
            argmax[voxel] = kept[first].where(best > -math.inf, -1)
    return pooled, argmax, indices


def scene_near_faces(boxes, points, out_size, dtype=torch.float32):
    """Turned boxes whose points lie within a few roundings of a face of a voxel or of the box."""
    rois = random_scene(boxes, 0, out_size)[0].double()
    rois[::2, 6] = 0
    rois = rois.to(dtype).double() + (dtype == torch.float64) * 1e-9 * rois.cos()
    sizes = torch.tensor(out_size, dtype=torch.float64)
    cells = torch.rand(boxes, points, 3, dtype=torch.float64) * (sizes + 1)
    cells = torch.where(torch.rand(cells.shape) < 0.6, cells.floor(), cells)
    x, y, z = ((cells / sizes - torch.tensor([0.5, 0.5, 0])) * rois[:, None, 3:6]).unbind(-1)
    turned = torch.complex(x, y) * torch.exp(1j * rois[:, 6:])
    pts = rois[:, None, :3] + torch.stack([turned.real, turned.imag, z], -1)
    return rois.to(dtype), pts.flatten(0, 1).to(dtype)


def feature_gradient(pool, upstream, rois, pts, features, *options, **keywords):
    leaf = features.detach().requires_grad_()
    return torch.autograd.grad(pool(rois, pts, leaf, *options, **keywords), leaf, upstream)[0]


def gradient_by_loop(upstream, points, argmax, indices, mode):
    """In float64, from the index tensors of `pool_by_loop`."""
    gradient = torch.zeros(points, upstream.shape[-1], dtype=torch.float64)
    for voxel in map(tuple, indices[..., 0].nonzero().tolist()):
        kept = indices[voxel][1 : 1 + indices[voxel][0]].long()
        terms = upstream[voxel].double()
        wins = argmax[voxel] == kept[:, None]
        gradient[kept] += terms / len(kept) if mode == "avg" else terms.where(wins, 0)
    return gradient
