"""The ordinary kernels in JAX."""

import itertools
import math
from functools import partial, reduce

import jax
import jax.numpy as jnp
from jax import lax
from jax.ops import segment_sum

from ordinary_inputs import CUTOFF, EAST, NORTH, RELAXATION, WEIGHTS


def jit(*static):
    return partial(jax.jit, static_argnames=static)


@jit()
def cross_entropy(logits, labels):
    return jax.nn.logsumexp(logits, axis=1) - jnp.take_along_axis(logits, labels[:, None], 1)[:, 0]


@jit()
def batch_norm(x, gamma, beta):
    mean = x.mean((0, 2), keepdims=True)
    variance = (x * x).mean((0, 2), keepdims=True) - mean * mean
    return (x - mean) * (gamma[:, None] * lax.rsqrt(variance + 1e-5)) + beta[:, None]


@jit()
def attention(q, k, v):
    return jax.nn.softmax(q @ k.mT / math.sqrt(q.shape[-1])) @ v


@jit()
def embedding_bag(table, ids):
    return table[ids].sum(1)


@jit()
def sobel(image):
    # jnp.pad would make the whole three times as slow.
    height, width = image.shape
    rows, columns = jnp.indices((height + 2, width + 2), sparse=True)
    padded = image.at[rows - 1, columns - 1].get(mode="clip", wrap_negative_indices=False)
    padded = lax.optimization_barrier(padded)

    def at(y, x):
        return padded[y : y + height, x : x + width]

    gx = at(0, 2) + 2 * at(1, 2) + at(2, 2) - (at(0, 0) + 2 * at(1, 0) + at(2, 0))
    gy = at(2, 0) + 2 * at(2, 1) + at(2, 2) - (at(0, 0) + 2 * at(0, 1) + at(0, 2))
    return jnp.sqrt(gx * gx + gy * gy)


@jit("shape")
def resize(source, shape):
    # jax.image.resize multiplies by dense matrices, which is far more work than four gathers.
    def straddle(old, new):
        centre = jnp.maximum((jnp.arange(new) + 0.5) * (old / new) - 0.5, 0)
        first = centre.astype(int)
        return first, jnp.minimum(first + 1, old - 1), centre - first

    (y0, y1, wy), (x0, x1, wx) = map(straddle, source.shape, shape)

    def along(y):
        left, right = source[y[:, None], x0], source[y[:, None], x1]
        return left + (right - left) * wx[:, None]

    top, bottom = along(y0), along(y1)
    return top + (bottom - top) * wy[:, None, None]


@jit("radius", "sigma_space", "sigma_range")
def bilateral(image, radius, sigma_space, sigma_range):
    padded = jnp.pad(image, radius, mode="edge")
    height, width = image.shape
    total = weights = 0
    for y, x in itertools.product(range(2 * radius + 1), repeat=2):
        value = padded[y : y + height, x : x + width]
        distance = ((y - radius) ** 2 + (x - radius) ** 2) / sigma_space**2
        weight = jnp.exp(-0.5 * distance - 0.5 / sigma_range**2 * (value - image) ** 2)
        total, weights = total + weight * value, weights + weight
    return total / weights


@jit()
def block_dct(image, basis):
    blocks = (image - 128).reshape(image.shape[0] // 8, 8, -1, 8)
    return jnp.einsum("vy,iyjx,ux->ivju", basis, blocks, basis).reshape(image.shape)


@jit("steps")
def seismic_wave(now, before, courant, steps):
    def inner(field, axis=0, shift=0):
        starts = [2 + shift * (a == axis) for a in range(3)]
        return field[tuple(slice(start, start + n - 4) for start, n in zip(starts, field.shape))]

    def step(_, fields):
        now, before = fields
        near, far = (sum(inner(now, a, -r) + inner(now, a, r) for a in range(3)) for r in (1, 2))
        laplacian = -7.5 * inner(now) + 4 / 3 * near - 1 / 12 * far
        after = 2 * inner(now) - inner(before) + inner(courant) * laplacian
        return before.at[2:-2, 2:-2, 2:-2].set(after), now

    # Two steps a turn bring each buffer back to its place, so XLA copies neither.
    return lax.fori_loop(0, steps, step, (now, before), unroll=2)[0]


@jit("box_side")
def lennard_jones(positions, neighbours, box_side):
    apart = positions[:, None] - positions[neighbours]
    apart -= box_side * jnp.round(apart / box_side)
    r2 = (apart * apart).sum(2, keepdims=True)
    sixth = (1 / r2) ** 3
    return (jnp.where(r2 < CUTOFF**2, 24 / r2 * sixth * (2 * sixth - 1), 0) * apart).sum(1)


@jit("steps")
def lattice_boltzmann(fluid, steps):
    def step(_, planes):
        f = [jnp.roll(plane, shift, (0, 1)) for plane, shift in zip(planes, zip(NORTH, EAST))]
        density = sum(f)
        ux, uy = (sum(c * p for c, p in zip(axis, f) if c) / density for axis in (EAST, NORTH))
        relaxed = []
        for plane, east, north, weight in zip(f, EAST, NORTH, WEIGHTS):
            along = east * ux + north * uy
            shape = 1 + 3 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy)
            relaxed.append(plane + RELAXATION * (weight * density * shape - plane))
        return relaxed

    return jnp.stack(lax.fori_loop(0, steps, step, list(fluid), unroll=2))


@jit("dt", "steps")
def pendulums(starts, lengths, dt, steps):
    stiffness = 9.81 / lengths

    def step(_, state):
        angle, speed = state
        speed -= dt * (stiffness * jnp.sin(angle) + 0.1 * speed)
        return angle + dt * speed, speed

    return lax.fori_loop(0, steps, step, (starts, jnp.zeros_like(starts)), unroll=10)[0]


@jit()
def covariance(table):
    return jnp.cov(table, rowvar=False)


@jit("groups")
def group_means(keys, values, groups):
    return segment_sum(values, keys, groups) / jnp.maximum(jnp.bincount(keys, length=groups), 1)


@jit("bandwidth")
def kernel_density(samples, grid, bandwidth):
    z = (grid[:, None] - samples) / bandwidth
    return jnp.exp(-0.5 * z * z).mean(1) / (bandwidth * math.sqrt(math.tau))


@jit("lags")
def autocorrelation(series, lags):
    length = 1 << (len(series) + lags).bit_length()
    spectrum = jnp.fft.rfft(series - series.mean(), length)
    sums = jnp.fft.irfft(spectrum * spectrum.conj(), length)[:lags]
    return sums / sums[0]


def incoming_sum(graph, values):
    offsets, sources, targets = graph
    return segment_sum(values[sources], targets, len(offsets) - 1, indices_are_sorted=True)


@jit("steps")
def pagerank(graph, out_degrees, steps):
    def step(_, ranks):
        return 0.15 + 0.85 * incoming_sum(graph, ranks / jnp.maximum(out_degrees, 1))

    return lax.fori_loop(0, steps, step, jnp.ones(len(out_degrees)))


@jit("vertices")
def breadth_first(graph, vertices, root):
    def step(state):
        levels, depth, _ = state
        found = (levels < 0) & (incoming_sum(graph, (levels == depth).astype(int)) > 0)
        return jnp.where(found, depth + 1, levels), depth + 1, found.any()

    levels = jnp.full(vertices, -1).at[root].set(0)
    return lax.while_loop(lambda state: state[2], step, (levels, 0, True))[0]


@jit()
def neighbour_mean(graph, features):
    return incoming_sum(graph, features) / jnp.diff(graph[0])[:, None]


@jit()
def floyd_warshall(lengths):
    def step(via, distances):
        return jnp.minimum(distances, distances[:, via, None] + distances[via])

    return lax.fori_loop(0, len(lengths), step, lengths, unroll=10)


@jit("rate", "step")
def adam_step(weights, gradients, mean, square, rate, step):
    mean = 0.9 * mean + 0.1 * gradients
    square = 0.999 * square + 0.001 * gradients * gradients
    return weights - rate * (mean / (1 - 0.9**step)) / (jnp.sqrt(square / (1 - 0.999**step)) + 1e-8), mean, square


def adam(*arguments):
    return adam_step(*arguments)[0]


@jit()
def max_pool(x):
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 1, 3, 3), (1, 1, 2, 2), ((0, 0), (0, 0), (1, 1), (1, 1)))


@jit()
def weight_gradient(x, delta):
    return delta.T @ x


@jit()
def depthwise(x, filters, bias):
    # PyTorch's peer calls the library, so this one is left to fusion.
    padded, side = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), x.shape[1]
    taps = itertools.product(range(3), repeat=2)
    return jnp.clip(sum((padded[:, h : h + side, w : w + side] * filters[h, w] for h, w in taps), bias), 0, 6)


@jit("amount")
def unsharp_mask(image, taps, amount):
    (height, width), radius = image.shape, len(taps) // 2
    padded = jnp.pad(image, radius, mode="edge")
    across = lax.optimization_barrier(sum(taps[t] * padded[:, t : t + width] for t in range(len(taps))))
    return image + amount * (image - sum(taps[t] * across[t : t + height] for t in range(len(taps))))


@jit("side")
def backprojection(sinogram, cosines, sines, side):
    views, detectors = sinogram.shape
    place = jnp.arange(side) - side / 2
    t = place * cosines[:, None, None] + place[:, None] * sines[:, None, None] + detectors / 2
    part, at = t - jnp.floor(t), jnp.floor(t).astype(int) + detectors * jnp.arange(views)[:, None, None]
    flat = sinogram.ravel()
    return ((1 - part) * flat[at] + part * flat[at + 1]).sum(0) * (math.pi / views)


@jit("disparities", "radius")
def stereo_match(left, right, disparities, radius):
    width, box = left.shape[1], 2 * radius + 1
    shifted = jnp.stack([right[:, disparities - 1 - d : width - d] for d in range(disparities)])
    costs = lax.reduce_window(abs(left[:, disparities - 1 :] - shifted), 0.0, lax.add, (1, box, box), (1, 1, 1), "VALID")
    return jnp.pad(costs.argmin(0), ((radius, radius), (radius + disparities - 1, radius)))


@jit("levels")
def equalise(image, levels):
    return (jnp.bincount(image, length=levels).cumsum() / image.size)[image]


@jit("steps")
def maxwell(ez, hx, hy, gain, steps):
    def step(_, fields):
        ez, hx, hy = fields
        hx = hx - jnp.pad(0.5 * (ez[:-1, 1:] - ez[:-1, :-1]), (0, 1))
        hy = hy + jnp.pad(0.5 * (ez[1:, :-1] - ez[:-1, :-1]), (0, 1))
        curl = hy[1:-1, 1:-1] - hy[:-2, 1:-1] - (hx[1:-1, 1:-1] - hx[1:-1, :-2])
        return ez + gain * jnp.pad(curl, 1), hx, hy

    return lax.fori_loop(0, steps, step, (ez, hx, hy), unroll=2)[0]


@jit("shape", "spacing")
def coulomb_grid(ax, ay, az, charges, shape, spacing):
    z, y, x = (axis[..., None] * spacing for axis in jnp.indices(shape, sparse=True))
    return (charges * lax.rsqrt((x - ax) ** 2 + (y - ay) ** 2 + (z - az) ** 2 + 0.25)).sum(-1)


@jit()
def implicit_columns(heat, mixing):
    def eliminate(last, level):
        (upper, value), (heat, mixing) = last, level
        pivot = 1 + 2 * mixing + mixing * upper
        return ((-mixing / pivot, (heat + mixing * value) / pivot),) * 2

    def substitute(above, level):
        return (level[1] - level[0] * above,) * 2

    zero = jnp.zeros_like(heat[0])
    _, levels = lax.scan(eliminate, (zero, zero), (heat, mixing), unroll=6)
    return lax.scan(substitute, zero, levels, reverse=True, unroll=6)[1]


@jit("dt", "steps")
def advect_tracers(x0, y0, u, v, dt, steps):
    def sample(field, x, y):
        i, j = x.astype(int), y.astype(int)
        a, b = x - i, y - j
        return (1 - b) * ((1 - a) * field[j, i] + a * field[j, i + 1]) + b * ((1 - a) * field[j + 1, i] + a * field[j + 1, i + 1])

    x, y = x0, y0
    for _ in range(steps):
        x, y = x + dt * sample(u, x, y), y + dt * sample(v, x, y)
    return jnp.sqrt((x - x0) ** 2 + (y - y0) ** 2)


@jit()
def bootstrap(sample, draws):
    resamples = sample[draws]
    mean = resamples.mean(1)
    return mean / jnp.sqrt(((resamples * resamples).mean(1) - mean * mean) / (len(sample) - 1))


@jit()
def logistic_gradient(x, y, beta):
    return (jax.nn.sigmoid(x @ beta) - y) @ x / len(y)


@jit("window")
def rolling_deviation(returns, window):
    shifts = [returns[:, s : returns.shape[1] - window + 1 + s] for s in range(window)]
    mean = sum(shifts) / window
    return jnp.sqrt(sum((shift - mean) ** 2 for shift in shifts) / (window - 1))


@jit()
def max_drawdown(returns):
    levels = returns.cumsum(1)
    return 1 - jnp.exp(-(jnp.maximum(lax.cummax(levels, 1), 0) - levels).max(1))


@jit("vertices")
def components(a, b, vertices):
    def step(state):
        labels = state[0]
        spread = labels.at[a].min(labels[b]).at[b].min(labels[a])
        return spread, (spread != labels).any()

    return lax.while_loop(lambda state: state[1], step, (jnp.arange(vertices), True))[0]


@jit("vertices", "rounds")
def bellman_ford(sources, targets, lengths, vertices, rounds):
    def step(_, distances):
        return distances.at[targets].min(distances[sources] + lengths, indices_are_sorted=True)

    return lax.fori_loop(0, rounds, step, jnp.full(vertices, 1000.0).at[0].set(0))


@jit()
def triangles(adjacency):
    return (adjacency @ adjacency * adjacency).sum(1) / 2


@jit()
def link_scores(embeddings, a, b):
    return jax.nn.sigmoid((embeddings[a] * embeddings[b]).sum(1))


@jit()
def rotary(x, cosines, sines):
    (a, b), cos, sin = jnp.split(x, 2, -1), cosines[:, None], sines[:, None]
    return jnp.concatenate([a * cos - b * sin, a * sin + b * cos], -1)


@jit()
def lstm(x, input_weights, hidden_weights, bias):
    def step(carry, projected):
        state, cell = carry
        i, f, g, o = jnp.split(projected + state @ hidden_weights.T, 4, 1)
        cell = jax.nn.sigmoid(f) * cell + jax.nn.sigmoid(i) * jnp.tanh(g)
        return (jax.nn.sigmoid(o) * jnp.tanh(cell), cell), None

    zero = jnp.zeros((x.shape[1], hidden_weights.shape[1]))
    return lax.scan(step, (zero, zero), x @ input_weights.T + bias, unroll=5)[0][0]


@jit("k")
def gates_and_experts(logits, k):
    best, chosen = lax.top_k(logits, k)
    return jax.nn.softmax(best), chosen


def route_experts(logits, k):
    return gates_and_experts(logits, k)[0]


@jit("top_code")
def fake_quantise(weights, top_code):
    scale = jnp.maximum(abs(weights).max(1, keepdims=True), 1e-8) / top_code
    return jnp.clip(jnp.round(weights / scale), -top_code, top_code) * scale


@jit()
def median_filter(image):
    # jnp.median would sort nine copies of the image, whereas minima and maxima fuse.
    def ordered(a, b, c):
        low, high = jnp.minimum(a, b), jnp.maximum(a, b)
        return jnp.minimum(low, c), jnp.clip(c, low, high), jnp.maximum(high, c)

    (height, width), padded = image.shape, jnp.pad(image, 1, mode="edge")
    rows = [ordered(*(padded[y : y + height, x : x + width] for x in range(3))) for y in range(3)]
    lows, middles, highs = zip(*rows)
    return ordered(ordered(*lows)[2], ordered(*middles)[1], ordered(*highs)[0])[1]


@jit()
def demosaic(raw):
    p = jnp.pad(raw, 1, mode="reflect")
    horizontal, vertical = 0.5 * (p[1:-1, :-2] + p[1:-1, 2:]), 0.5 * (p[:-2, 1:-1] + p[2:, 1:-1])
    cross, diagonal = 0.5 * (horizontal + vertical), 0.25 * (p[:-2, :-2] + p[:-2, 2:] + p[2:, :-2] + p[2:, 2:])
    even_y, even_x = (axis % 2 == 0 for axis in jnp.indices(raw.shape, sparse=True))
    red = jnp.where(even_y, jnp.where(even_x, raw, horizontal), jnp.where(even_x, vertical, diagonal))
    blue = jnp.where(even_y, jnp.where(even_x, diagonal, vertical), jnp.where(even_x, horizontal, raw))
    return jnp.stack([red, jnp.where(even_y == even_x, cross, raw), blue], -1)


@jit("reach")
def distance_field(mask, reach):
    # A window in both directions suits an array library better than scans down the columns do.
    (height, width), far, shifts = mask.shape, float(reach**2), range(2 * reach + 1)
    squares = jnp.pad(jnp.where(mask != 0, 0, far), reach, constant_values=far)
    vertical = reduce(jnp.minimum, (squares[s : s + height] + (s - reach) ** 2 for s in shifts))
    vertical = lax.optimization_barrier(vertical)
    return jnp.sqrt(reduce(jnp.minimum, (vertical[:, s : s + width] + (s - reach) ** 2 for s in shifts)))


@jit("cell", "bins")
def oriented_gradients(image, cell, bins):
    p = jnp.pad(image, 1, mode="reflect")
    gx, gy = p[1:-1, 2:] - p[1:-1, :-2], p[2:, 1:-1] - p[:-2, 1:-1]
    place = (jnp.arctan2(gy, gx) / math.pi + 1) * bins % bins
    apart = abs(place[..., None] - jnp.arange(bins))
    votes = jnp.hypot(gx, gy)[..., None] * jnp.maximum(1 - jnp.minimum(apart, bins - apart), 0)
    histograms = votes.reshape(len(image) // cell, cell, -1, cell, bins).sum((1, 3))
    return histograms * lax.rsqrt((histograms * histograms).sum(-1, keepdims=True) + 1e-6)


@jit()
def ising(spins, draws, chances):
    colours = sum(jnp.indices(spins.shape, sparse=True)) % 2

    def sweep(spins, draws):
        for colour in range(2):
            field = sum(jnp.roll(spins, shift, axis) for shift in (-1, 1) for axis in (0, 1))
            flips = (colours == colour) & (draws < chances[(spins * field + 4) // 2])
            spins = jnp.where(flips, -spins, spins)
        return spins, None

    return lax.scan(sweep, spins, draws)[0]


@jit("iterations")
def conjugate_gradient(charge, iterations):
    def step(_, state):
        x, r, p, rr = state
        q, c = jnp.pad(p, 1), slice(1, -1)
        ap = 6.25 * p - (q[c, c, :-2] + q[c, c, 2:] + q[c, :-2, c] + q[c, 2:, c] + q[:-2, c, c] + q[2:, c, c])
        alpha = rr / (p * ap).sum()
        x, r = x + alpha * p, r - alpha * ap
        next_rr = (r * r).sum()
        return x, r, r + next_rr / rr * p, next_rr

    return lax.fori_loop(0, iterations, step, (jnp.zeros_like(charge), charge, charge, (charge * charge).sum()))[0]


@jit("lame", "mu")
def elastic_forces(nodes, elements, displacements, lame, mu):
    # Products of 3 by 3 matrices are spelt as sums, which fuse.
    a, b, c = (nodes[elements[:, corner]] - nodes[elements[:, 0]] for corner in (1, 2, 3))
    normals = jnp.stack([jnp.cross(c - a, b - a), jnp.cross(b, c), jnp.cross(c, a), jnp.cross(a, b)], 1)
    determinant = (a * normals[:, 1]).sum(1)[:, None, None]
    gradient = (displacements[elements][..., None] * normals[:, :, None]).sum(1) / determinant
    dilation = (gradient * jnp.eye(3)).sum((1, 2), keepdims=True)
    stress = mu * (gradient + gradient.mT) + lame * dilation * jnp.eye(3)
    forces = (stress[:, None] * normals[:, :, None]).sum(3) * jnp.sign(determinant) / -6
    return jnp.zeros_like(nodes).at[elements].add(forces)


@jit("bins", "box_side")
def pair_distribution(coordinates, bins, box_side):
    n, dr, k = len(coordinates[0]), 0.5 * box_side / bins, jnp.arange(bins)
    gaps = (axis[:, None] - axis for axis in coordinates)
    r = jnp.sqrt(sum((gap - box_side * jnp.round(gap / box_side)) ** 2 for gap in gaps))
    places = jnp.where(jnp.arange(n)[:, None] < jnp.arange(n), (r / dr).astype(int), bins)
    counts = jnp.zeros(bins, int).at[places].add(1, mode="drop")
    return counts / (n * (n - 1) / 2 / box_side**3 * 4 / 3 * math.pi * dr**3 * (3 * k * (k + 1) + 1))


@jit()
def welch_tests(levels, groups):
    def describe(group):
        counted = (groups == group) & ~jnp.isnan(levels)
        values = jnp.where(counted, levels, 0)
        n, total = counted.sum(1), values.sum(1)
        return total / n, ((values * values).sum(1) - total * total / n) / (n - 1) / n

    (mean0, error0), (mean1, error1) = describe(0), describe(1)
    return (mean1 - mean0) / jnp.sqrt(error0 + error1)


@jit()
def kendall_tau(table, y):
    signs = jnp.sign((table[:, :, None] - table[:, None]) * (y[:, None] - y))
    return signs.sum((1, 2)) / (len(y) * (len(y) - 1))


@jit()
def hidden_markov(transitions, emissions, observed):
    def step(carry, symbols):
        alpha, total = carry
        joint = alpha @ transitions * emissions.T[symbols]
        evidence = joint.sum(1)
        return (joint / evidence[:, None], total + jnp.log(evidence)), None

    sequences, states = len(observed), len(transitions)
    start = jnp.ones((sequences, states)) / states, jnp.zeros(sequences)
    return lax.scan(step, start, observed.T, unroll=8)[0][1]


@jit()
def cox_likelihood(x, beta, events):
    scores = x @ beta
    return jnp.where(events == 1, scores - jnp.log(jnp.exp(scores).cumsum()), 0)


@jit()
def random_walks(offsets, sources, draws):
    def step(at, draw):
        return (sources[offsets[at] + draw % (offsets[at + 1] - offsets[at])],) * 2

    return lax.scan(step, jnp.arange(len(draws)), draws.T, unroll=8)[1].T


@jit("vertices", "k")
def k_core(a, b, vertices, k):
    zero = jnp.zeros(vertices, int)

    def peel(state):
        alive = state[0]
        kept = (alive[a] & alive[b]).astype(int)
        degrees = zero.at[a].add(kept).at[b].add(kept)
        return degrees >= k, degrees, (alive & (degrees < k)).any()

    return lax.while_loop(lambda state: state[2], peel, (jnp.ones(vertices, bool), zero, True))[1]


@jit()
def shared_neighbours(nearest):
    shared = (nearest[:, None, :, None] == nearest[nearest][:, :, None]).sum((2, 3))
    return shared / (2 * nearest.shape[1] - shared)


@jit("count")
def modularity(a, b, weights, communities, count):
    a, b = communities[a], communities[b]
    volumes = segment_sum(weights, a, count) + segment_sum(weights, b, count)
    inside, total = segment_sum(jnp.where(a == b, 2 * weights, 0), a, count), volumes.sum()
    return inside / total - (volumes / total) ** 2
