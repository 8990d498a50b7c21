"""The ordinary kernels in PyTorch.

A time loop stays in Python around its compiled step. So do sparse products and FFTs, for which
torch.compile generates no code.
"""

import itertools
import math

import torch
import torch.nn.functional as F

from ordinary_inputs import CUTOFF, EAST, NORTH, RELAXATION, WEIGHTS

compiled = torch.compile(dynamic=False, fullgraph=True)


@compiled
def cross_entropy(logits, labels):
    return F.cross_entropy(logits, labels.long(), reduction="none")


@compiled
def batch_norm(x, gamma, beta):
    return F.batch_norm(x, None, None, gamma, beta, training=True)


@compiled
def attention(q, k, v):
    return (q @ k.mT / math.sqrt(q.shape[-1])).softmax(-1) @ v


@compiled
def embedding_bag(table, ids):
    return F.embedding(ids, table).sum(1)


def pad_with_edges(image, width):
    return F.pad(image[None], (width,) * 4, mode="replicate")[0]


@compiled
def sobel(image):
    padded = pad_with_edges(image, 1)
    height, width = image.shape

    def at(y, x):
        return padded[y : y + height, x : x + width]

    gx = at(0, 2) + 2 * at(1, 2) + at(2, 2) - (at(0, 0) + 2 * at(1, 0) + at(2, 0))
    gy = at(2, 0) + 2 * at(2, 1) + at(2, 2) - (at(0, 0) + 2 * at(0, 1) + at(0, 2))
    return (gx * gx + gy * gy).sqrt()


@compiled
def resize(source, shape):
    channels_last = source[None].permute(0, 3, 1, 2)
    return F.interpolate(channels_last, shape, mode="bilinear").permute(0, 2, 3, 1).contiguous()


@compiled
def bilateral(image, radius, sigma_space, sigma_range):
    padded = pad_with_edges(image, radius)
    height, width = image.shape
    total = weights = 0
    for y, x in itertools.product(range(2 * radius + 1), range(2 * radius + 1)):
        value = padded[y : y + height, x : x + width]
        distance = ((y - radius) ** 2 + (x - radius) ** 2) / sigma_space**2
        weight = torch.exp(-0.5 * distance - 0.5 / sigma_range**2 * (value - image) ** 2)
        total, weights = total + weight * value, weights + weight
    return total / weights


@compiled
def block_dct(image, basis):
    rows = (image - 128).view(-1, 8) @ basis.T
    return (basis @ rows.view(-1, 8, image.shape[1])).view(image.shape)


@compiled
def wave_step(now, before, courant):
    def inner(field, z=0, y=0, x=0):
        nz, ny, nx = field.shape
        return field[2 + z : nz - 2 + z, 2 + y : ny - 2 + y, 2 + x : nx - 2 + x]

    def ring(r):
        return sum([inner(now, z=s) + inner(now, y=s) + inner(now, x=s) for s in (-r, r)])

    laplacian = -7.5 * inner(now) + 4 / 3 * ring(1) - 1 / 12 * ring(2)
    before[2:-2, 2:-2, 2:-2] = 2 * inner(now) - inner(before) + inner(courant) * laplacian


def seismic_wave(now, before, courant, steps):
    for _ in range(steps):
        wave_step(now, before, courant)
        now, before = before, now
    return now


@compiled
def lennard_jones(positions, neighbours, box_side):
    apart = positions[:, None] - positions[neighbours]
    apart = apart - box_side * (apart / box_side).round()
    r2 = (apart * apart).sum(2, keepdim=True)
    sixth = (1 / r2) ** 3
    return (torch.where(r2 < CUTOFF**2, 24 / r2 * sixth * (2 * sixth - 1), 0) * apart).sum(1)


@compiled
def lattice_step(planes):
    f = [plane.roll((north, east), (0, 1)) for plane, north, east in zip(planes, NORTH, EAST)]
    density = sum(f)
    ux = sum([east * plane for east, plane in zip(EAST, f) if east]) / density
    uy = sum([north * plane for north, plane in zip(NORTH, f) if north]) / density
    relaxed = []
    for plane, east, north, weight in zip(f, EAST, NORTH, WEIGHTS):
        along = east * ux + north * uy
        shape = 1 + 3 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy)
        relaxed.append(plane + RELAXATION * (weight * density * shape - plane))
    return relaxed


def lattice_boltzmann(fluid, steps):
    planes = list(fluid)
    for _ in range(steps):
        planes = lattice_step(planes)
    return torch.stack(planes)


SWINGS_A_CALL = 20


@compiled
def swing(angle, speed, lengths, dt):
    stiffness = 9.81 / lengths
    for _ in range(SWINGS_A_CALL):
        speed = speed - dt * (stiffness * angle.sin() + 0.1 * speed)
        angle = angle + dt * speed
    return angle, speed


def pendulums(starts, lengths, dt, steps):
    angle, speed = starts, torch.zeros_like(starts)
    for _ in range(steps // SWINGS_A_CALL):
        angle, speed = swing(angle, speed, lengths, dt)
    return angle


@compiled
def covariance(table):
    centred = table - table.mean(0)
    return centred.T @ centred / (len(table) - 1)


@compiled
def group_means(keys, values, groups):
    sums = values.new_zeros(groups).index_add(0, keys, values)
    counts = keys.new_zeros(groups).index_add(0, keys, torch.ones_like(keys))
    return sums / counts.clamp(min=1)


@compiled
def kernel_density(samples, grid, bandwidth):
    z = (grid[:, None] - samples) / bandwidth
    return torch.exp(-0.5 * z * z).mean(1) / (bandwidth * math.sqrt(math.tau))


def autocorrelation(series, lags):
    length = 1 << (len(series) + lags).bit_length()
    spectrum = torch.fft.rfft(series - series.mean(), length)
    sums = torch.fft.irfft(spectrum * spectrum.conj(), length)[:lags]
    return sums / sums[0]


def pagerank(graph, out_degrees, steps):
    ranks = torch.ones(len(out_degrees), device=graph.device)
    floor, degrees = 0.15 * ranks, out_degrees.clamp(min=1)
    for _ in range(steps):
        ranks = torch.addmv(floor, graph, ranks / degrees, alpha=0.85)
    return ranks


@compiled
def visit(levels, parents, depth):
    found = (levels < 0) & (parents > 0)
    return torch.where(found, depth + 1, levels), found.float(), depth + 1, found.any()


def breadth_first(graph, vertices, root):
    levels = torch.full((vertices,), -1, dtype=torch.int32, device=graph.device)
    levels[root] = 0
    frontier, depth, has_grown = (levels == 0).float(), levels.new_zeros(()), True
    while has_grown:
        levels, frontier, depth, has_grown = visit(levels, graph @ frontier, depth)
    return levels


def neighbour_mean(graph, features):
    return (graph @ features).div_(graph.crow_indices().diff()[:, None])


def floyd_warshall(lengths):
    # A compiled call costs the host more than these two small launches do.
    distances, through = lengths.clone(), torch.empty_like(lengths)
    for to_via, from_via in zip(distances.split(1, dim=1), distances):
        torch.minimum(distances, torch.add(to_via, from_via, out=through), out=distances)
    return distances
