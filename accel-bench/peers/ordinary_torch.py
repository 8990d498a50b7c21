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


@compiled
def adam(weights, gradients, mean, square, rate, step):
    mean.lerp_(gradients, 0.1)
    square.lerp_(gradients * gradients, 0.001)
    return weights.sub_(rate * (mean / (1 - 0.9**step)) / ((square / (1 - 0.999**step)).sqrt() + 1e-8))


@compiled
def max_pool(x):
    return F.max_pool2d(x, 3, 2, 1)


@compiled
def weight_gradient(x, delta):
    return delta.T @ x


@compiled
def depthwise(x, filters, bias):
    y = F.conv2d(x.permute(0, 3, 1, 2), filters.permute(2, 0, 1)[:, None], bias, padding=1, groups=len(bias))
    return F.relu6(y).permute(0, 2, 3, 1).contiguous()


@compiled
def unsharp_mask(image, taps, amount):
    (height, width), radius = image.shape, len(taps) // 2
    padded = F.pad(image[None], (radius,) * 4, mode="replicate")[0]
    across = sum([taps[t] * padded[:, t : t + width] for t in range(len(taps))])
    return image + amount * (image - sum([taps[t] * across[t : t + height] for t in range(len(taps))]))


@compiled
def backprojection(sinogram, cosines, sines, side):
    views, detectors = sinogram.shape
    place = torch.arange(side, device=sinogram.device) - side / 2
    t = place * cosines[:, None, None] + place[:, None] * sines[:, None, None] + detectors / 2
    part, bins, view = t - t.floor(), t.floor().int(), torch.arange(views, device=t.device)[:, None, None]
    return ((1 - part) * sinogram[view, bins] + part * sinogram[view, bins + 1]).sum(0) * (math.pi / views)


@compiled
def stereo_match(left, right, disparities, radius):
    width, box = left.shape[1] - disparities + 1, 2 * radius + 1
    shifted = right.unfold(1, width, 1).flip(1).transpose(0, 1)
    costs = F.avg_pool2d((left[:, disparities - 1 :] - shifted).abs(), box, 1, divisor_override=1)
    return F.pad(costs.argmin(0).int(), (radius + disparities - 1, radius, radius, radius))


@compiled
def look_up(counts, image):
    return (counts.cumsum(0) / len(image))[image]


def equalise(image, levels):
    return look_up(torch.histc(image if image.is_cuda else image.float(), levels, 0, levels), image)


@compiled
def yee_step(ez, hx, hy, gain):
    hx = hx - F.pad(0.5 * (ez[:-1, 1:] - ez[:-1, :-1]), (0, 1, 0, 1))
    hy = hy + F.pad(0.5 * (ez[1:, :-1] - ez[:-1, :-1]), (0, 1, 0, 1))
    curl = hy[1:-1, 1:-1] - hy[:-2, 1:-1] - (hx[1:-1, 1:-1] - hx[1:-1, :-2])
    return ez + gain * F.pad(curl, (1, 1, 1, 1)), hx, hy


def maxwell(ez, hx, hy, gain, steps):
    for _ in range(steps):
        ez, hx, hy = yee_step(ez, hx, hy, gain)
    return ez


@compiled
def coulomb_grid(ax, ay, az, charges, shape, spacing):
    z, y, x = [torch.arange(n, device=ax.device) * spacing for n in shape]
    r2 = (x[:, None] - ax) ** 2 + (y[:, None, None] - ay) ** 2 + (z[:, None, None, None] - az) ** 2
    return (charges * (r2 + 0.25).rsqrt()).sum(-1)


LEVELS_A_CALL = 12


@compiled
def eliminate(upper, value, heat, mixing):
    levels = []
    for k in range(len(heat)):
        pivot = 1 + 2 * mixing[k] + mixing[k] * upper
        upper, value = -mixing[k] / pivot, (heat[k] + mixing[k] * value) / pivot
        levels.append((upper, value))
    return levels


@compiled
def substitute(above, levels):
    solved = []
    for upper, value in reversed(levels):
        above = value - upper * above
        solved.append(above)
    return solved


def implicit_columns(heat, mixing):
    zero = torch.zeros_like(heat[0])
    last, blocks, solved = (zero, zero.clone()), [], [zero]
    for part in zip(heat.split(LEVELS_A_CALL), mixing.split(LEVELS_A_CALL)):
        blocks.append(eliminate(*last, *part))
        last = blocks[-1][-1]
    for block in reversed(blocks):
        solved += substitute(solved[-1], block)
    return torch.stack(solved[:0:-1])


@compiled
def advect_tracers(x0, y0, u, v, dt, steps):
    def sample(field, x, y):
        i, j = x.int(), y.int()
        a, b = x - i, y - j
        return (1 - b) * ((1 - a) * field[j, i] + a * field[j, i + 1]) + b * ((1 - a) * field[j + 1, i] + a * field[j + 1, i + 1])

    x, y = x0, y0
    for _ in range(steps):
        x, y = x + dt * sample(u, x, y), y + dt * sample(v, x, y)
    return ((x - x0) ** 2 + (y - y0) ** 2).sqrt()


@compiled
def bootstrap(sample, draws):
    resamples = sample[draws]
    mean = resamples.mean(1)
    return mean / (((resamples * resamples).mean(1) - mean * mean) / (len(sample) - 1)).sqrt()


@compiled
def logistic_gradient(x, y, beta):
    return x.T @ ((x @ beta).sigmoid() - y) / len(y)


@compiled
def rolling_deviation(returns, window):
    shifts = [returns[:, s : returns.shape[1] - window + 1 + s] for s in range(window)]
    mean = sum(shifts) / window
    return (sum([(shift - mean) ** 2 for shift in shifts]) / (window - 1)).sqrt()


@compiled
def max_drawdown(returns):
    levels = returns.cumsum(1)
    return 1 - (-(levels.cummax(1).values.clamp(min=0) - levels).amax(1)).exp()


@compiled
def spread(labels, a, b):
    least = labels.scatter_reduce(0, a, labels[b], "amin").scatter_reduce(0, b, labels[a], "amin")
    return least, (least != labels).any()


def components(a, b, vertices):
    labels, changed, a, b = torch.arange(vertices, dtype=torch.int32, device=a.device), True, a.long(), b.long()
    while changed:
        labels, changed = spread(labels, a, b)
    return labels


@compiled
def relax(distances, sources, targets, lengths):
    return distances.scatter_reduce(0, targets, distances[sources] + lengths, "amin")


def bellman_ford(sources, targets, lengths, vertices, rounds):
    distances, targets = lengths.new_full((vertices,), 1000.0), targets.long()
    distances[:1].zero_()
    for _ in range(rounds):
        distances = relax(distances, sources, targets, lengths)
    return distances


@compiled
def triangles(adjacency):
    return (adjacency @ adjacency * adjacency).sum(1) / 2


@compiled
def link_scores(embeddings, a, b):
    return (embeddings[a] * embeddings[b]).sum(1).sigmoid()
