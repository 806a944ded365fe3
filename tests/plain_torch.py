"""The smooth operations of softcg.torch in plain PyTorch and float64, with gradients from autograd."""

import pytest

torch = pytest.importorskip("torch")

# OpenGL's table of cube faces: the major axis, then the directions of s and of t.
FACES = torch.tensor(
    [
        [[1, 0, 0], [0, 0, -1], [0, -1, 0]],
        [[-1, 0, 0], [0, 0, 1], [0, -1, 0]],
        [[0, 1, 0], [1, 0, 0], [0, 0, 1]],
        [[0, -1, 0], [1, 0, 0], [0, 0, -1]],
        [[0, 0, 1], [1, 0, 0], [0, -1, 0]],
        [[0, 0, -1], [-1, 0, 0], [0, -1, 0]],
    ]
).double()


def random(seed, *shape, low=0.0, high=1.0):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed)) * (high - low) + low


def soup(seed, batch=2, triangles=12, nearest=0.6):
    """Triangles in perspective that share vertices. Below 0, `nearest` puts some behind the eye."""
    w = random(seed, batch, triangles + 2, 1, low=nearest, high=3)
    xy = random(seed + 1, batch, triangles + 2, 2, low=-2, high=2)
    tri = torch.arange(triangles)[:, None] + torch.arange(3)
    return torch.cat([xy, 1.25 * w - 0.7, w], dim=-1), tri.int()


def gradients(function, *inputs, dtype=torch.float32, seed=99):
    """The results of `function`, then the gradients of a random weighted sum of them."""
    leaves = [each.detach().to(dtype).requires_grad_() for each in inputs]
    results = function(*leaves)
    results = results if isinstance(results, tuple) else (results,)
    loss = sum((each * random(seed + k, *each.shape, low=-1).to(dtype)).sum() for k, each in enumerate(results))
    found = torch.autograd.grad(loss, leaves, allow_unused=True, materialize_grads=True)
    return [each.detach() for each in (*results, *found)]


def assert_same(ours, plain, *inputs, tolerance=2e-5):
    """Results and gradients, relative to the largest number in each."""
    pairs = zip(gradients(ours, *inputs), gradients(plain, *inputs, dtype=torch.float64), strict=True)
    for index, (found, wanted) in enumerate(pairs):
        assert found.shape == wanted.shape
        if wanted.numel():
            assert (found - wanted).abs().max() <= tolerance * wanted.abs().max() + 1e-12, f"number {index}"


def assert_finite_differences(function, *inputs, step=1e-3, tolerance=0.01):
    """Along a few random directions of each input."""

    def loss(values):
        results = function(*values)
        results = results if isinstance(results, tuple) else (results,)
        return sum((each.double() * random(99 + k, *each.shape, low=-1)).sum() for k, each in enumerate(results))

    for index, gradient in enumerate(gradients(function, *inputs)[-len(inputs) :]):
        assert gradient.any()
        for seed in range(3):
            way = random(seed, *gradient.shape, low=-1) * step
            ahead, behind = (
                loss([each + sign * way if k == index else each for k, each in enumerate(inputs)]) for sign in (1, -1)
            )
            scale = (gradient * way).norm()
            assert abs((ahead - behind) / 2 - (gradient * way).sum()) < tolerance * scale, f"input {index}"


def pixel_centres(height, width):
    y, x = torch.meshgrid(
        *((torch.arange(side).double() * 2 + 1) / side - 1 for side in (height, width)), indexing="ij"
    )
    return torch.stack([x, y, torch.ones_like(x)], dim=-1)


def layers(pos, tri, height, width):
    """By brute force, each pixel's z/w for each triangle, or infinity; and how far inside it the pixel is."""
    corners = pos.double()[:, tri.long()]
    weights = torch.einsum("btki,hwi->bhwtk", corners[..., [0, 1, 3]].mT.inverse(), pixel_centres(height, width))
    depth = torch.einsum("bhwtk,btk->bhwt", weights, corners[..., 2])
    inside = torch.minimum((weights / weights.abs().sum(-1, keepdim=True)).amin(-1), 1 - depth.abs())
    return depth.where(inside >= 0, torch.inf), inside


def barycentrics(pos, tri, ids):
    """(u, v) and their derivatives, for the triangles that `ids` names."""
    (batch, height, width), covered = ids.shape, ids[..., None] > 0
    corners = pos[torch.arange(batch)[:, None, None, None], tri.long()[(ids.long() - 1).clamp(min=0)]]
    inverse = corners[..., [0, 1, 3]].mT.inverse()
    weights = (inverse @ pixel_centres(height, width)[..., None])[..., 0]
    total, slopes = weights.sum(-1, keepdim=True), inverse[..., :2] * torch.tensor([2 / width, 2 / height]).double()
    slopes = (slopes - (weights / total)[..., None] * slopes.sum(-2, keepdim=True)) / total[..., None]
    return (weights / total)[..., :2] * covered, slopes[..., :2, :].flatten(-2) * covered


def interpolate(attr, uv, ids, tri, db, chosen):
    batch, covered = len(ids), ids[..., None] > 0
    attr = attr.expand(batch, *attr.shape[-2:])
    a, b, c = attr[torch.arange(batch)[:, None, None, None], tri.long()[(ids.long() - 1).clamp(min=0)]].unbind(-2)
    slopes = (a - c)[..., chosen, None] * db[..., None, :2] + (b - c)[..., chosen, None] * db[..., None, 2:]
    return (uv[..., :1] * (a - c) + uv[..., 1:] * (b - c) + c) * covered, slopes.flatten(-2) * covered


def mipmaps(tex):
    levels = [tex]
    while levels[-1].shape[-3:-1].numel() > 1:
        level = levels[-1]
        for axis in (-3, -2):
            if level.shape[axis] > 1:
                level = level.unflatten(axis, (-1, 2)).mean(axis)
        levels.append(level)
    return levels


def on_cube(direction, steps=None):
    face = (direction.detach() @ FACES[:, 0].T).argmax(-1)
    major, *aside = (FACES[face] @ direction[..., None])[..., 0].unbind(-1)
    place = torch.stack(aside, dim=-1) / major[..., None]
    if steps is not None:
        steps = FACES[face] @ steps.unflatten(-1, (3, 2))
        steps = ((steps[..., 1:, :] - place[..., None] * steps[..., :1, :]) / major[..., None, None] / 2).flatten(-2)
    return face, place / 2 + 0.5, steps


def _padded(level, boundary):
    """[batch, faces, height, width, channels], with a border of one texel."""
    if boundary != "cube":
        mode = {"wrap": "circular", "clamp": "replicate", "zero": "constant"}[boundary]
        return torch.nn.functional.pad(level.permute(0, 3, 1, 2), [1] * 4, mode).permute(0, 2, 3, 1)[:, None]
    side = level.shape[-2]
    centres = (torch.arange(-1, side + 1).double() * 2 + 1) / side - 1
    major, across, down = (FACES[:, k, None, None] for k in range(3))
    face, place, _ = on_cube(major + across * centres[:, None] + down * centres[:, None, None])
    column, row = (place * side).long().clamp(max=side - 1).unbind(-1)
    padded = level[:, face, row, column]
    corners = padded.clone()
    for y, inner_y in ((0, 1), (-1, -2)):
        for x, inner_x in ((0, 1), (-1, -2)):
            corners[:, :, y, x] = (
                padded[:, :, inner_y, x] + padded[:, :, y, inner_x] + padded[:, :, inner_y, inner_x]
            ) / 3
    return corners


def _sample(level, face, uv, boundary, is_nearest):
    padded, size = _padded(level, boundary), torch.tensor(level.shape[-2:-4:-1])
    place = (uv % 1 if boundary == "wrap" else uv) * size + 0.5
    place = ((place + 0.5).floor() if is_nearest else place).clamp(torch.zeros(2), size + 1)
    first = place.detach().floor().long().minimum(size)
    (x, y), (across, down) = first.unbind(-1), (place - first).split(1, dim=-1)
    image = torch.arange(len(uv))[:, None, None] % len(level)
    upper, lower = (padded[image, face, row, x].lerp(padded[image, face, row, x + 1], across) for row in (y, y + 1))
    return upper.lerp(lower, down)


def texture(levels, uv, uv_da, bias, filter_mode, boundary):
    face, uv, uv_da = on_cube(uv, uv_da) if boundary == "cube" else (0, uv, uv_da)
    if "mipmap" not in filter_mode:
        return _sample(levels[0], face, uv, boundary, filter_mode == "nearest")
    lod = 0 if bias is None else bias
    if uv_da is not None:
        jacobian = uv_da.unflatten(-1, (2, 2)) * torch.tensor(levels[0].shape[-2:-4:-1])[:, None]
        lod = lod + torch.linalg.matrix_norm(jacobian, 2).log2()
    lod = lod.clamp(0, len(levels) - 1)[..., None]
    lod = lod.round() if filter_mode == "linear-mipmap-nearest" else lod
    shares = [(1 - (lod - index).abs()).relu() for index in range(len(levels))]
    return sum(share * _sample(level, face, uv, boundary, False) for share, level in zip(shares, levels, strict=True))
