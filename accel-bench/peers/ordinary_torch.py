"""The ordinary kernels in PyTorch.

A time loop stays in Python around its compiled step. So do sparse products and FFTs, for which
torch.compile generates no code.
"""

import functools
import itertools
import math

import torch
import torch.nn.functional as F

from ordinary_inputs import (
    CHOSEN,
    CUTOFF,
    EAST,
    EXCLUDED,
    FEED,
    GRAVITY,
    KILL,
    NORTH,
    RELAXATION,
    SPRINGS,
    UNDECIDED,
    WEIGHTS,
)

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


@compiled
def rotary(x, cosines, sines):
    (a, b), cos, sin = x.chunk(2, -1), cosines[:, None], sines[:, None]
    return torch.cat([a * cos - b * sin, a * sin + b * cos], -1)


@functools.cache
def lstm_layer(input_weights, hidden_weights, bias):
    layer = torch.nn.LSTM(input_weights.shape[1], hidden_weights.shape[1], device=bias.device)
    layer.load_state_dict(
        {"weight_ih_l0": input_weights, "weight_hh_l0": hidden_weights, "bias_ih_l0": bias, "bias_hh_l0": 0 * bias}
    )
    return layer.eval()


@torch.no_grad()
def lstm(x, *parameters):
    # cuDNN runs the whole sequence, and torch.compile does not trace the module.
    return lstm_layer(*parameters)(x)[1][0]


@compiled
def gates_and_experts(logits, k):
    best, chosen = logits.topk(k)
    return best.softmax(1), chosen


def route_experts(logits, k):
    return gates_and_experts(logits, k)[0]


@compiled
def fake_quantise(weights, top_code):
    scale = weights.abs().amax(1, keepdim=True).clamp(min=1e-8) / top_code
    return (weights / scale).round().clamp(-top_code, top_code) * scale


@compiled
def median_filter(image):
    # torch.median would select among nine copies of the image, whereas minima and maxima fuse.
    def ordered(a, b, c):
        low, high = a.minimum(b), a.maximum(b)
        return low.minimum(c), c.clamp(low, high), high.maximum(c)

    (height, width), padded = image.shape, pad_with_edges(image, 1)
    rows = [ordered(*[padded[y : y + height, x : x + width] for x in range(3)]) for y in range(3)]
    lows, middles, highs = zip(*rows)
    return ordered(ordered(*lows)[2], ordered(*middles)[1], ordered(*highs)[0])[1]


def pad_with_mirror(image):
    return F.pad(image[None], (1,) * 4, mode="reflect")[0]


@compiled
def demosaic(raw):
    p = pad_with_mirror(raw)
    horizontal, vertical = 0.5 * (p[1:-1, :-2] + p[1:-1, 2:]), 0.5 * (p[:-2, 1:-1] + p[2:, 1:-1])
    cross, diagonal = 0.5 * (horizontal + vertical), 0.25 * (p[:-2, :-2] + p[:-2, 2:] + p[2:, :-2] + p[2:, 2:])
    y, x = torch.arange(raw.shape[0], device=raw.device)[:, None], torch.arange(raw.shape[1], device=raw.device)
    even_y, even_x = y % 2 == 0, x % 2 == 0
    red = torch.where(even_y, torch.where(even_x, raw, horizontal), torch.where(even_x, vertical, diagonal))
    blue = torch.where(even_y, torch.where(even_x, diagonal, vertical), torch.where(even_x, horizontal, raw))
    # Inductor cannot compare two Boolean index expressions.
    return torch.stack([red, torch.where((y + x) % 2 == 0, cross, raw), blue], -1)


@compiled
def distance_field(mask, reach):
    # A window in both directions suits an array library better than scans down the columns do.
    (height, width), far, shifts = mask.shape, float(reach**2), range(2 * reach + 1)
    squares = F.pad(torch.where(mask != 0, 0.0, far), (reach,) * 4, value=far)
    vertical = functools.reduce(torch.minimum, [squares[s : s + height] + (s - reach) ** 2 for s in shifts])
    return functools.reduce(torch.minimum, [vertical[:, s : s + width] + (s - reach) ** 2 for s in shifts]).sqrt()


@compiled
def oriented_gradients(image, cell, bins):
    p = pad_with_mirror(image)
    gx, gy = p[1:-1, 2:] - p[1:-1, :-2], p[2:, 1:-1] - p[:-2, 1:-1]
    place = (gy.atan2(gx) / math.pi + 1) * bins % bins
    apart = (place[..., None] - torch.arange(bins, device=image.device)).abs()
    votes = gx.hypot(gy)[..., None] * (1 - apart.minimum(bins - apart)).clamp(min=0)
    histograms = votes.reshape(len(image) // cell, cell, -1, cell, bins).sum((1, 3))
    return histograms * ((histograms * histograms).sum(-1, keepdim=True) + 1e-6).rsqrt()


@compiled
def metropolis_sweep(spins, draws, chances):
    sites = torch.arange(len(spins), device=spins.device)
    for colour in range(2):
        field = spins.roll(1, 0) + spins.roll(-1, 0) + spins.roll(1, 1) + spins.roll(-1, 1)
        flips = ((sites[:, None] + sites) % 2 == colour) & (draws < chances[(spins * field + 4) // 2])
        spins = torch.where(flips, -spins, spins)
    return spins


def ising(spins, draws, chances):
    for sweep in draws:
        spins = metropolis_sweep(spins, sweep, chances)
    return spins


@compiled
def descend(x, r, p, rr):
    q, c = F.pad(p, (1,) * 6), slice(1, -1)
    ap = 6.25 * p - (q[c, c, :-2] + q[c, c, 2:] + q[c, :-2, c] + q[c, 2:, c] + q[:-2, c, c] + q[2:, c, c])
    alpha = rr / (p * ap).sum()
    x, r = x + alpha * p, r - alpha * ap
    next_rr = (r * r).sum()
    return x, r, r + next_rr / rr * p, next_rr


def conjugate_gradient(charge, iterations):
    state = torch.zeros_like(charge), charge, charge.clone(), (charge * charge).sum()
    for _ in range(iterations):
        state = descend(*state)
    return state[0]


@compiled
def elastic_forces(nodes, elements, displacements, lame, mu):
    # Products of 3 by 3 matrices are spelt as sums, which fuse.
    cross, identity = torch.linalg.cross, torch.eye(3, device=nodes.device)
    a, b, c = [nodes[elements[:, corner]] - nodes[elements[:, 0]] for corner in (1, 2, 3)]
    normals = torch.stack([cross(c - a, b - a), cross(b, c), cross(c, a), cross(a, b)], 1)
    determinant = (a * normals[:, 1]).sum(1)[:, None, None]
    gradient = (displacements[elements][..., None] * normals[:, :, None]).sum(1) / determinant
    dilation = (gradient[:, 0, 0] + gradient[:, 1, 1] + gradient[:, 2, 2])[:, None, None]
    stress = mu * (gradient + gradient.mT) + lame * dilation * identity
    forces = (stress[:, None] * normals[:, :, None]).sum(3) * determinant.sign() / -6
    return torch.zeros_like(nodes).index_add(0, elements.flatten(), forces.reshape(-1, 3))


@compiled
def pair_distances(coordinates, box_side):
    """The distance of each pair once, and one beyond any bin elsewhere."""
    gaps = [axis[:, None] - axis for axis in coordinates]
    r = sum([(gap - box_side * (gap / box_side).round()) ** 2 for gap in gaps]).sqrt()
    atoms = torch.arange(len(r), device=r.device)
    return torch.where(atoms[:, None] < atoms, r, box_side)


@compiled
def over_ideal_gas(counts, n, box_side):
    dr, k = 0.5 * box_side / len(counts), torch.arange(len(counts), device=counts.device)
    return counts / (n * (n - 1) / 2 / box_side**3 * 4 / 3 * math.pi * dr**3 * (3 * k * (k + 1) + 1))


def pair_distribution(coordinates, bins, box_side):
    counts = torch.histc(pair_distances(coordinates, box_side), bins, 0, box_side / 2)
    return over_ideal_gas(counts, len(coordinates[0]), box_side)


@compiled
def welch_tests(levels, groups):
    def describe(group):
        counted = (groups == group) & ~levels.isnan()
        values = torch.where(counted, levels, 0)
        n, total = counted.sum(1), values.sum(1)
        return total / n, ((values * values).sum(1) - total * total / n) / (n - 1) / n

    (mean0, error0), (mean1, error1) = describe(0), describe(1)
    return (mean1 - mean0) / (error0 + error1).sqrt()


@compiled
def kendall_tau(table, y):
    signs = ((table[:, :, None] - table[:, None]) * (y[:, None] - y)).sign()
    return signs.sum((1, 2)) / (len(y) * (len(y) - 1))


STEPS_A_CALL = 8


@compiled
def observe(alpha, total, transitions, emissions, observed):
    for symbols in observed.unbind(1):
        joint = alpha @ transitions * emissions.T[symbols]
        evidence = joint.sum(1)
        alpha, total = joint / evidence[:, None], total + evidence.log()
    return alpha, total


def hidden_markov(transitions, emissions, observed):
    sequences, states = len(observed), len(transitions)
    alpha, total = transitions.new_full((sequences, states), 1 / states), transitions.new_zeros(sequences)
    for part in observed.split(STEPS_A_CALL, 1):
        alpha, total = observe(alpha, total, transitions, emissions, part)
    return total


@compiled
def cox_likelihood(x, beta, events):
    scores = x @ beta
    return torch.where(events == 1, scores - scores.exp().cumsum(0).log(), 0)


@compiled
def wander(at, offsets, sources, draws):
    visited = []
    for draw in draws.unbind(1):
        at = sources[offsets[at] + draw % (offsets[at + 1] - offsets[at])]
        visited.append(at)
    return at, torch.stack(visited, 1)


def random_walks(offsets, sources, draws):
    at, legs = torch.arange(len(draws), dtype=torch.int32, device=draws.device), []
    for part in draws.split(STEPS_A_CALL, 1):
        at, leg = wander(at, offsets, sources, part)
        legs.append(leg)
    return torch.cat(legs, 1)


@compiled
def peel(alive, a, b, k):
    kept = (alive[a] & alive[b]).int()
    degrees = kept.new_zeros(len(alive)).index_add(0, a, kept).index_add(0, b, kept)
    return degrees >= k, degrees, (alive & (degrees < k)).any()


def k_core(a, b, vertices, k):
    alive, has_shrunk = torch.ones(vertices, dtype=torch.bool, device=a.device), True
    while has_shrunk:
        alive, degrees, has_shrunk = peel(alive, a, b, k)
    return degrees


@compiled
def shared_neighbours(nearest):
    shared = (nearest[:, None, :, None] == nearest[nearest][:, :, None]).sum((2, 3), dtype=torch.int32)
    return shared / (2 * nearest.shape[1] - shared)


@compiled
def modularity(a, b, weights, communities, count):
    a, b = communities[a], communities[b]
    volumes = weights.new_zeros(count).index_add(0, a, weights).index_add(0, b, weights)
    inside, total = weights.new_zeros(count).index_add(0, a, torch.where(a == b, 2 * weights, 0)), volumes.sum()
    return inside / total - (volumes / total) ** 2


@compiled
def swiglu(projected):
    gates, values = projected.chunk(2, 1)
    return F.silu(gates) * values


@compiled
def embedding_gradient(ids, upstream, words):
    return upstream.new_zeros(words, upstream.shape[1]).index_add(0, ids, upstream)


@compiled
def scan_tokens(state, a, x, delta, b, c):
    outputs = []
    for t in range(x.shape[1]):
        dt = delta[:, t, :, None]
        state = (dt * a).exp() * state + dt * x[:, t, :, None] * b[:, t, None]
        outputs.append((state * c[:, t, None]).sum(2))
    return state, torch.stack(outputs, 1)


def selective_scan(x, delta, a, b, c):
    state, outputs = x.new_zeros(len(x), *a.shape), []
    for part in zip(*[array.split(STEPS_A_CALL, 1) for array in (x, delta, b, c)]):
        state, y = scan_tokens(state, a, *part)
        outputs.append(y)
    return torch.cat(outputs, 1)


@compiled
def overlaps_and_matches(anchors, objects):
    (l0, t0, r0, b0), (l1, t1, r1, b1) = [side[:, None] for side in anchors], [side[:, None] for side in objects]
    shared = (r0.minimum(r1) - l0.maximum(l1)).clamp(min=0) * (b0.minimum(b1) - t0.maximum(t1)).clamp(min=0)
    most, best = (shared / ((r0 - l0) * (b0 - t0) + (r1 - l1) * (b1 - t1) - shared)).max(2)
    return most, torch.where(most >= 0.5, best.int(), -1)


def match_anchors(anchors, objects):
    return overlaps_and_matches(anchors, objects)[0]


@compiled
def undistort(photo, focal, centre, radial, tangential):
    (k1, k2), (p1, p2), (height, width, _) = radial, tangential, photo.shape
    x = (torch.arange(width, device=photo.device) - centre[0]) / focal
    y = (torch.arange(height, device=photo.device)[:, None] - centre[1]) / focal
    r2 = x * x + y * y
    gain = 1 + r2 * (k1 + r2 * k2)
    u = (x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)) * focal + centre[0]
    v = (y * gain + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)) * focal + centre[1]
    grid = torch.stack([2 * u / (width - 1) - 1, 2 * v / (height - 1) - 1], -1)
    planes = F.grid_sample(photo.permute(2, 0, 1)[None], grid[None], padding_mode="border", align_corners=True)
    return planes[0].permute(1, 2, 0).contiguous()


@compiled
def harris_corners(image, radius, k):
    def window_sum(values):
        return F.avg_pool2d(values[None], 2 * radius + 1, 1, divisor_override=1)[0]

    ix, iy = 0.5 * (image[1:-1, 2:] - image[1:-1, :-2]), 0.5 * (image[2:, 1:-1] - image[:-2, 1:-1])
    xx, xy, yy = window_sum(ix * ix), window_sum(ix * iy), window_sum(iy * iy)
    return F.pad(xx * yy - xy * xy - k * (xx + yy) ** 2, (radius + 1,) * 4)


@compiled
def rgb_to_yuv420(rgb):
    def luminance(pixels):
        return 0.2126 * pixels[..., 0] + 0.7152 * pixels[..., 1] + 0.0722 * pixels[..., 2]

    small = rgb.view(len(rgb) // 2, 2, -1, 2, 3).mean((1, 3))
    grey = luminance(small)
    planes = luminance(rgb), 0.5 + (small[..., 2] - grey) / 1.8556, 0.5 + (small[..., 0] - grey) / 1.5748
    return torch.cat([plane.flatten() for plane in planes])


@compiled
def top_hat(image, radius):
    (height, width), shifts = image.shape, range(2 * radius + 1)
    disc = [(y, x) for y in shifts for x in shifts if (y - radius) ** 2 + (x - radius) ** 2 <= radius**2]

    def over_disc(choose, values, outside):
        padded = F.pad(values, (radius,) * 4, value=outside)
        return functools.reduce(choose, [padded[y : y + height, x : x + width] for y, x in disc])

    return image - over_disc(torch.maximum, over_disc(torch.minimum, image, math.inf), -math.inf)


@compiled
def water_step(cells):
    def wave_speed(cells, axis):
        return (cells[axis] / cells[0]).abs() + (GRAVITY * cells[0]).sqrt()

    def flux(cells, axis):
        fluxes = [plane * (cells[axis] / cells[0]) for plane in cells]
        fluxes[axis] = fluxes[axis] + 0.5 * GRAVITY * cells[0] ** 2
        return fluxes

    def rusanov(left, right, axis):
        speed = wave_speed(left, axis).maximum(wave_speed(right, axis))
        return [0.5 * (a + b - speed * (q - p)) for a, b, p, q in zip(flux(left, axis), flux(right, axis), left, right)]

    def outflow(axis):
        before, after = [[plane.roll(shift, -axis) for plane in cells] for shift in (1, -1)]
        return [a - b for a, b in zip(rusanov(cells, after, axis), rusanov(before, cells, axis))]

    dt = 0.4 / wave_speed(cells, 1).maximum(wave_speed(cells, 2)).max()
    return [plane - dt * (x + y) for plane, x, y in zip(cells, outflow(1), outflow(2))]


def shallow_water(water, steps):
    for _ in range(steps):
        water = water_step(water)
    return torch.stack(water, -1)


@compiled
def velocities_and_positions(electric, magnetic, x, y, velocities, dt):
    (ny, nx, _), i, j, cross = electric.shape, x.int(), y.int(), torch.linalg.cross
    e = b = 0
    for dj, wy in enumerate([1 - (y - j), y - j]):
        for di, wx in enumerate([1 - (x - i), x - i]):
            node, weight = ((j + dj) % ny, (i + di) % nx), (wx * wy)[:, None]
            e, b = e + weight * electric[node], b + weight * magnetic[node]
    t, kicked = 0.5 * dt * b, velocities + 0.5 * dt * e
    turn = cross(kicked + cross(kicked, t), t)
    velocities = kicked + 2 / (1 + (t * t).sum(1, keepdim=True)) * turn + 0.5 * dt * e
    return velocities, (x + dt * velocities[:, 0]) % nx, (y + dt * velocities[:, 1]) % ny


def boris_push(*arguments):
    return velocities_and_positions(*arguments)[0]


@compiled
def sph_density(coordinates, masses, starts, cells, support, longest):
    # The particles of three cells along the last axis are consecutive, so nine padded runs cover the 27 cells.
    cx, cy, cz = [(axis[:, None] / support).int() for axis in coordinates]
    runs = torch.arange(9, device=masses.device)
    i, j = cx + runs // 3 - 1, cy + runs % 3 - 1
    is_inside = (i >= 0) & (i < cells) & (j >= 0) & (j < cells)
    row = torch.where(is_inside, (i * cells + j) * cells, 0)
    first, end = starts[row + (cz - 1).clamp(min=0)], starts[row + (cz + 2).clamp(max=cells)]
    others = first[..., None] + torch.arange(longest, device=masses.device)
    is_listed, others = others < torch.where(is_inside, end, 0)[..., None], others.clamp(max=len(masses) - 1)
    q = sum([(axis[:, None, None] - axis[others]) ** 2 for axis in coordinates]).sqrt() / support
    terms = torch.where(is_listed & (q < 1), masses[others] * (1 - q) ** 4 * (1 + 4 * q), 0)
    return 21 / (2 * math.pi * support**3) * terms.sum((1, 2))


COLLISIONS_A_CALL = 2


@compiled
def collide(bits, depth, cosine, is_moving, thickness, capture):
    def draw(bits):
        # The masks undo the sign extension of `int32`.
        bits = bits ^ (bits << 13)
        bits = bits ^ ((bits >> 17) & 0x7FFF)
        bits = bits ^ (bits << 5)
        return bits, (((bits >> 8) & 0xFFFFFF) + 1) * 2.0**-24

    for _ in range(COLLISIONS_A_CALL):
        bits, flight = draw(bits)
        bits, fate = draw(bits)
        bits, turn = draw(bits)
        depth, cosine = torch.where(is_moving, depth - cosine * flight.log(), depth), 2 * turn - 1
        is_moving = is_moving & (depth >= 0) & (depth < thickness) & (fate >= capture)
    return (bits, depth, cosine, is_moving), is_moving.any()


def neutron_transport(seeds, bins, thickness, capture):
    depth = torch.zeros(len(seeds), device=seeds.device)
    state, is_any_moving = (seeds, depth, torch.ones_like(depth), torch.ones_like(depth, dtype=torch.bool)), True
    while is_any_moving:
        state, is_any_moving = collide(*state, thickness, capture)
    return torch.histc(state[1], bins, 0, thickness)


@compiled
def refit_mixture(x, weights, means, variances):
    distances = ((x[:, None] - means) ** 2 / variances).sum(2)
    shares = (weights.log() - 0.5 * variances.log().sum(1) - 0.5 * distances).softmax(1)
    totals = shares.sum(0)
    means = shares.T @ x / totals[:, None]
    return means, shares.T @ (x * x) / totals[:, None] - means * means, totals / len(x)


def gaussian_mixture(*arguments):
    return refit_mixture(*arguments)[0]


@compiled
def smooth_cycle(level, trend, seasons, cycle, rates):
    (alpha, beta, gamma), errors = rates, []
    for y, season in zip(cycle.unbind(1), seasons.unbind(1)):
        errors.append(y - (level + trend + season))
        level, trend = level + trend + alpha * errors[-1], trend + beta * errors[-1]
    return level, trend, seasons + gamma * torch.stack(errors, 1)


def holt_winters(sales, period, rates):
    first, *cycles = sales.split(period, 1)
    level = first.mean(1)
    trend, seasons = torch.zeros_like(level), first - level[:, None]
    for cycle in cycles:
        level, trend, seasons = smooth_cycle(level, trend, seasons, cycle, rates)
    return (seasons + level[:, None]).addcmul_(trend[:, None], torch.arange(1.0, period + 1, device=sales.device))


@compiled
def quantile_bins(table, cuts):
    return torch.searchsorted(cuts, table, right=True, out_int32=True)


@compiled
def chi_squared(genotypes, status):
    cells = status * 3 + genotypes
    table = torch.stack([(cells == cell).sum(1, dtype=torch.int32) for cell in range(6)], 1).view(-1, 2, 3).float()
    expected = table.sum(2, keepdim=True) * table.sum(1, keepdim=True) / len(status)
    return torch.where(expected > 0, (table - expected) ** 2 / expected, 0).sum((1, 2))


@compiled
def graph_attention(sources, targets, features, attention):
    as_source, as_target = (features * attention[0]).sum(2), (features * attention[1]).sum(2)
    logits = F.leaky_relu(as_source[sources] + as_target[targets], 0.2)
    places = targets.long()[:, None].expand_as(logits)
    largest = torch.full_like(as_target, -math.inf).scatter_reduce(0, places, logits, "amax")
    weights = (logits - largest[targets]).exp()
    totals = torch.zeros_like(as_target).index_add(0, targets, weights)
    return torch.zeros_like(features).index_add(0, targets, weights[..., None] * features[sources]) / totals[..., None]


@compiled
def outranked_ends(a, b, priorities):
    return torch.where((priorities[a] < priorities[b]) | ((priorities[a] == priorities[b]) & (a < b)), a, b)


@compiled
def luby_round(states, a, b, losers):
    def mark(places, is_marked):
        return torch.zeros_like(states).index_add(0, places, is_marked.int()) > 0

    is_open = states == UNDECIDED
    joins = is_open & ~mark(losers, (a != b) & is_open[a] & is_open[b])
    is_covered = mark(torch.where(joins[a], b, a), joins[a] | joins[b])
    states = torch.where(joins, CHOSEN, torch.where(is_open & is_covered, EXCLUDED, states))
    return states, (states == UNDECIDED).any()


def independent_set(a, b, priorities):
    states, losers, is_any_open = torch.full_like(priorities, UNDECIDED), outranked_ends(a, b, priorities), True
    while is_any_open:
        states, is_any_open = luby_round(states, a, b, losers)
    return states


@compiled
def count_paths(paths, counts):
    frontier = torch.where(paths == 0, counts, 0)
    return paths + frontier, frontier, (frontier > 0).any()


@compiled
def credit_level(dependencies, frontier, sums):
    dependencies = dependencies + frontier * sums
    return dependencies, torch.where(frontier > 0, (1 + dependencies) / frontier, 0)


def betweenness(graph, reverse, vertices, root):
    # A level's frontier holds its vertices' counts of shortest paths, and zero elsewhere.
    paths = torch.zeros(vertices, device=graph.device)
    paths[root] = 1
    frontier, frontiers = paths, []
    while True:
        paths, frontier, has_grown = count_paths(paths, graph @ frontier)
        if not has_grown:
            break
        frontiers.append(frontier)
    dependencies, shares = torch.zeros_like(paths), None
    for frontier in reversed(frontiers):
        sums = torch.zeros_like(paths) if shares is None else reverse @ shares
        dependencies, shares = credit_level(dependencies, frontier, sums)
    return dependencies


@compiled
def normalise_adjacency(a, b, weights, vertices):
    scales = weights.new_ones(vertices).index_add(0, b, weights).rsqrt()
    return scales[a] * weights * scales[b]


@compiled
def layer_norm_gradients(x, gamma, upstream):
    variance, mean = torch.var_mean(x, 1, correction=0, keepdim=True)
    rstd, beta = (variance + 1e-5).rsqrt(), torch.zeros_like(gamma)
    return torch.ops.aten.native_layer_norm_backward(upstream, x, gamma.shape, mean, rstd, gamma, beta, [True] * 3)


def layer_norm_backward(*arguments):
    return layer_norm_gradients(*arguments)[0]


@compiled
def clipped_sgd(weights, gradients, velocity, rate, limit):
    scale = (limit / (gradients.norm() + 1e-6)).clamp(max=1)
    velocity.mul_(0.9).add_(scale * gradients + 1e-4 * weights)
    return weights.sub_(rate * velocity)


@compiled
def look_back(later, rewards, values, next_values, dones, gamma, decay):
    discounts = torch.where(dones == 1, 0, gamma)
    deltas, estimates = rewards + discounts * next_values - values, []
    for t in reversed(range(len(deltas))):
        later = deltas[t] + discounts[t] * decay * later
        estimates.append(later)
    return later, torch.stack(estimates[::-1])


@compiled
def standardise(parts):
    values = torch.cat(parts)
    return (values - values.mean()) / (values.std(correction=0) + 1e-8)


def advantages(rewards, values, dones, gamma, decay):
    later, parts = torch.zeros_like(rewards[0]), []
    blocks = list(zip(*[array.split(2 * STEPS_A_CALL) for array in (rewards, values[:-1], values[1:], dones)]))
    for block in reversed(blocks):
        later, estimates = look_back(later, *block, gamma, decay)
        parts.append(estimates)
    return standardise(parts[::-1])


@compiled
def squeeze_excite(x, reducing, expanding):
    return x * F.linear(F.linear(x.mean(2), reducing).relu(), expanding).sigmoid()[..., None]


@compiled
def ssim(a, b, window):
    def local_mean(values):
        return F.avg_pool2d(F.avg_pool2d(values, (1, window), 1), (window, 1), 1)

    mean_a, mean_b = local_mean(a), local_mean(b)
    squares, product = mean_a * mean_a + mean_b * mean_b, mean_a * mean_b
    variances, covariance = local_mean(a * a + b * b) - squares, local_mean(a * b) - product
    c1, c2 = 0.01**2, 0.03**2
    return ((2 * product + c1) * (2 * covariance + c2) / ((squares + c1) * (variances + c2))).mean((1, 2))


@compiled
def colour_grade(frame, table):
    grid = (2 * frame - 1).view(1, 1, 1, -1, 3)
    planes = F.grid_sample(table.permute(3, 0, 1, 2)[None], grid, padding_mode="border", align_corners=True)
    return planes.reshape(3, -1).T.contiguous()


def shifted(field, y, x):
    """The interior of `field`, moved by up to one cell."""
    return field[1 + y : field.shape[0] - 1 + y, 1 + x : field.shape[1] - 1 + x]


def pad_with_zeros(field):
    return F.pad(field, (1,) * 4)


@compiled
def canny(image, low, high):
    gx = sum([weight * (shifted(image, s, 1) - shifted(image, s, -1)) for s, weight in ((-1, 1), (0, 2), (1, 1))])
    gy = sum([weight * (shifted(image, 1, s) - shifted(image, -1, s)) for s, weight in ((-1, 1), (0, 2), (1, 1))])
    strength = gx.abs() + gy.abs()
    padded = pad_with_zeros(strength)

    def peaks(y, x):
        return (strength > shifted(padded, -y, -x)) & (strength >= shifted(padded, y, x))

    is_ridge = torch.where(gx * gy > 0, peaks(1, 1), peaks(1, -1))
    is_ridge = torch.where(128 * gx.abs() <= 53 * gy.abs(), peaks(1, 0), is_ridge)
    is_ridge = torch.where(128 * gy.abs() <= 53 * gx.abs(), peaks(0, 1), is_ridge)
    return pad_with_zeros(torch.where(is_ridge & (strength >= low), 1 + (strength >= high).int(), 0))


def sum_around(field):
    return shifted(field, 0, -1) + shifted(field, 0, 1) + shifted(field, -1, 0) + shifted(field, 1, 0)


def central_differences(field):
    return 0.5 * (shifted(field, 0, 1) - shifted(field, 0, -1)), 0.5 * (shifted(field, 1, 0) - shifted(field, -1, 0))


@compiled
def brightness_gradients(first, second):
    return *central_differences(pad_with_mirror(first)), second - first


@compiled
def refine_flow(u, v, ix, iy, it, smoothness):
    u, v = 0.25 * sum_around(pad_with_mirror(u)), 0.25 * sum_around(pad_with_mirror(v))
    error = (ix * u + iy * v + it) / (smoothness + ix * ix + iy * iy)
    return u - ix * error, v - iy * error


def optical_flow(first, second, smoothness, iterations):
    u, v, gradients = torch.zeros_like(first), torch.zeros_like(first), brightness_gradients(first, second)
    for _ in range(iterations):
        u, v = refine_flow(u, v, *gradients, smoothness)
    return u


@compiled
def advect_velocity(u0, v0, dt):
    # The normalised coordinates of grid_sample would round differently.
    ny, nx = u0.shape
    x = (torch.arange(1, nx - 1, device=u0.device) - dt * shifted(u0, 0, 0)).clamp(0.5, nx - 1.5)
    y = (torch.arange(1, ny - 1, device=u0.device)[:, None] - dt * shifted(v0, 0, 0)).clamp(0.5, ny - 1.5)
    i, j = x.int(), y.int()

    def sample(field):
        return field[j, i].lerp(field[j, i + 1], x - i).lerp(field[j + 1, i].lerp(field[j + 1, i + 1], x - i), y - j)

    u, v = pad_with_zeros(sample(u0)), pad_with_zeros(sample(v0))
    return u, v, central_differences(u)[0] + central_differences(v)[1]


@compiled
def relax_pressure(pressure, divergence):
    return pad_with_zeros(0.25 * (sum_around(pressure) - divergence))


@compiled
def project(u, v, pressure):
    px, py = central_differences(pressure)
    return u - pad_with_zeros(px), v - pad_with_zeros(py)


def stable_fluid(u0, v0, dt, iterations):
    (u, v, divergence), pressure = advect_velocity(u0, v0, dt), torch.zeros_like(u0)
    for _ in range(iterations):
        pressure = relax_pressure(pressure, divergence)
    return project(u, v, pressure)[0]


@compiled
def structure_factor(coordinates, waves):
    # A matrix product would store every phase, whereas this sum fuses.
    phases = sum([k[:, None] * r for k, r in zip(waves, coordinates)])
    return (phases.cos().sum(1) ** 2 + phases.sin().sum(1) ** 2) / phases.shape[1]


@compiled
def cloth_step(positions, velocities, stiffness, dt):
    (rows, columns), device = positions[0].shape, positions[0].device
    row, column = torch.arange(rows, device=device)[:, None], torch.arange(columns, device=device)
    padded = [pad_with_zeros(axis) for axis in positions]
    forces = [weight - 0.5 * speed for weight, speed in zip((0, 0, -GRAVITY), velocities)]
    for down, across in SPRINGS:
        apart = [shifted(others, down, across) - axis for others, axis in zip(padded, positions)]
        tension = stiffness * (1 - math.hypot(down, across) * sum([gap * gap for gap in apart]).rsqrt())
        exists = (row + down < rows) & (column + across >= 0) & (column + across < columns)
        forces = [force + torch.where(exists, tension, 0) * gap for force, gap in zip(forces, apart)]
    velocities = [torch.where(row > 0, speed + dt * force, 0) for speed, force in zip(velocities, forces)]
    return [axis + dt * speed for axis, speed in zip(positions, velocities)], velocities


def cloth(positions, stiffness, dt, steps):
    velocities = [torch.zeros_like(axis) for axis in positions]
    for _ in range(steps):
        positions, velocities = cloth_step(positions, velocities, stiffness, dt)
    return torch.stack(velocities, -1)


@compiled
def react(u, v):
    def laplacian(field):
        sides = field.roll(1, 0) + field.roll(-1, 0) + field.roll(1, 1) + field.roll(-1, 1)
        return 0.2 * sides + 0.05 * sum([field.roll((y, x), (0, 1)) for y in (-1, 1) for x in (-1, 1)]) - field

    reaction = u * v * v
    return u + 0.8 * laplacian(u) - reaction + FEED * (1 - u), v + 0.4 * laplacian(v) + reaction - (FEED + KILL) * v


def gray_scott(u, v, steps):
    for _ in range(steps):
        u, v = react(u, v)
    return v


@compiled
def column_summary(table):
    mean = table.mean(0)
    m2, m3, m4 = [((table - mean) ** power).mean(0) for power in (2, 3, 4)]
    return torch.stack([table.amin(0), table.amax(0), mean, m2.sqrt(), m3 / m2**1.5, m4 / m2**2 - 3], 1)


@compiled
def filter_steps(state, observed, drift, error):
    (level, slope, p00, p01, p11), levels = state, []
    for y in observed.unbind(1):
        level, p00, p01, p11 = level + slope, p00 + 2 * p01 + p11 + drift[0], p01 + p11, p11 + drift[1]
        innovation, weight = torch.where(y.isnan(), 0, y - level), torch.where(y.isnan(), 0, 1 / (p00 + error))
        k0, k1 = weight * p00, weight * p01
        level, slope = level + k0 * innovation, slope + k1 * innovation
        p00, p01, p11 = (1 - k0) * p00, (1 - k0) * p01, p11 - k1 * p01
        levels.append(level)
    return [level, slope, p00, p01, p11], torch.stack(levels, 1)


def kalman_filter(observed, drift, error):
    state, parts = [observed.new_full((len(observed),), start) for start in (0, 0, 1, 0, 1)], []
    for part in observed.split(STEPS_A_CALL, 1):
        state, levels = filter_steps(state, part, drift, error)
        parts.append(levels)
    return torch.cat(parts, 1)


@compiled
def mahalanobis(x, centre, precision):
    centred = x - centre
    return (centred @ precision * centred).sum(1).sqrt()


@compiled
def silhouette(x, labels, clusters):
    squares, members = (x * x).sum(1), F.one_hot(labels.long(), clusters).float()
    points = torch.arange(len(x), device=x.device)
    distances = (squares[:, None] + squares - 2 * x @ x.T).clamp(min=0).sqrt()
    sums, sizes = torch.where(points[:, None] == points, 0, distances) @ members, members.sum(0)
    within = (sums * members).sum(1) / (sizes[labels] - 1)
    nearest = torch.where(members == 1, math.inf, sums / sizes).amin(1)
    return (nearest - within) / nearest.maximum(within)


@compiled
def hits_step(hubs, a, b):
    def passed_on(scores, senders, receivers):
        sums = torch.zeros_like(scores).index_add(0, receivers, scores[senders])
        return sums / sums.max()

    return passed_on(passed_on(hubs, a, b), b, a)


def hits(a, b, vertices, steps):
    hubs = torch.ones(vertices, device=a.device)
    for _ in range(steps):
        hubs = hits_step(hubs, a, b)
    return hubs


@compiled
def targets_and_offsets(a, b, vertices):
    counts = a.new_zeros(vertices + 1).index_add(0, a + 1, torch.ones_like(a))
    return b[a.argsort(stable=True)], counts.cumsum(0, dtype=torch.int32)


def edges_to_csr(*arguments):
    return targets_and_offsets(*arguments)[0]


@compiled
def vote(labels, neighbours):
    is_listed = neighbours >= 0
    heard = torch.where(is_listed, labels[neighbours], -1)
    votes = torch.where(is_listed, (heard[:, :, None] == heard[:, None]).sum(2, dtype=torch.int32), 0)
    best = torch.where(votes == votes.amax(1, keepdim=True), heard, len(labels)).amin(1)
    return torch.where(best < 0, labels, best)


def label_propagation(neighbours, rounds):
    labels = torch.arange(len(neighbours), dtype=torch.int32, device=neighbours.device)
    for _ in range(rounds):
        labels = vote(labels, neighbours)
    return labels


@compiled
def refine_colours(colours, sources, targets):
    def scramble(bits):
        # The masks undo the sign extension of `int32`.
        for _ in range(2):
            bits = (bits ^ ((bits >> 16) & 0xFFFF)) * 0x045D9F3B
        return bits ^ ((bits >> 16) & 0xFFFF)

    return scramble((31 * colours).index_add(0, targets, scramble(colours)[sources]))


def weisfeiler_lehman(sources, targets, kinds, rounds):
    colours = kinds + 1
    for _ in range(rounds):
        colours = refine_colours(colours, sources, targets)
    return colours
