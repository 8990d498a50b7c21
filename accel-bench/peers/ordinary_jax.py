"""The ordinary kernels in JAX."""

import itertools
import math
from functools import partial, reduce

import jax
import jax.numpy as jnp
from jax import lax
from jax.ops import segment_sum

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


@jit()
def swiglu(projected):
    gates, values = jnp.split(projected, 2, 1)
    return jax.nn.silu(gates) * values


@jit("words")
def embedding_gradient(ids, upstream, words):
    return segment_sum(upstream, ids, words)


@jit()
def selective_scan(x, delta, a, b, c):
    def step(state, token):
        x, dt, b, c = token
        state = jnp.exp(dt[..., None] * a) * state + (dt * x)[..., None] * b[:, None]
        return state, (state * c[:, None]).sum(2)

    tokens = [array.swapaxes(0, 1) for array in (x, delta, b, c)]
    return lax.scan(step, jnp.zeros((len(x), *a.shape)), tokens, unroll=8)[1].swapaxes(0, 1)


@jit()
def overlaps_and_matches(anchors, objects):
    (l0, t0, r0, b0), (l1, t1, r1, b1) = (side[:, None] for side in anchors), (side[:, None] for side in objects)
    width, height = jnp.minimum(r0, r1) - jnp.maximum(l0, l1), jnp.minimum(b0, b1) - jnp.maximum(t0, t1)
    shared = jnp.maximum(width, 0) * jnp.maximum(height, 0)
    overlaps = shared / ((r0 - l0) * (b0 - t0) + (r1 - l1) * (b1 - t1) - shared)
    most = overlaps.max(2)
    return most, jnp.where(most >= 0.5, overlaps.argmax(2), -1)


def match_anchors(anchors, objects):
    return overlaps_and_matches(anchors, objects)[0]


@jit("focal", "centre", "radial", "tangential")
def undistort(photo, focal, centre, radial, tangential):
    (k1, k2), (p1, p2), (rows, columns) = radial, tangential, jnp.indices(photo.shape[:2], sparse=True)
    x, y = (columns - centre[0]) / focal, (rows - centre[1]) / focal
    r2 = x * x + y * y
    gain = 1 + r2 * (k1 + r2 * k2)
    u = (x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)) * focal + centre[0]
    v = (y * gain + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)) * focal + centre[1]
    return jax.vmap(lambda plane: jax.scipy.ndimage.map_coordinates(plane, [v, u], 1, "nearest"), 2, 2)(photo)


@jit("radius", "k")
def harris_corners(image, radius, k):
    def window_sum(values):
        height, width = (n - 2 * radius for n in values.shape)
        across = sum(values[:, s : s + width] for s in range(2 * radius + 1))
        return sum(across[s : s + height] for s in range(2 * radius + 1))

    ix, iy = 0.5 * (image[1:-1, 2:] - image[1:-1, :-2]), 0.5 * (image[2:, 1:-1] - image[:-2, 1:-1])
    xx, xy, yy = window_sum(ix * ix), window_sum(ix * iy), window_sum(iy * iy)
    return jnp.pad(xx * yy - xy * xy - k * (xx + yy) ** 2, radius + 1)


@jit()
def rgb_to_yuv420(rgb):
    def luminance(pixels):
        return 0.2126 * pixels[..., 0] + 0.7152 * pixels[..., 1] + 0.0722 * pixels[..., 2]

    small = rgb.reshape(len(rgb) // 2, 2, -1, 2, 3).mean((1, 3))
    grey = luminance(small)
    planes = luminance(rgb), 0.5 + (small[..., 2] - grey) / 1.8556, 0.5 + (small[..., 0] - grey) / 1.5748
    return jnp.concatenate([plane.ravel() for plane in planes])


@jit("radius")
def top_hat(image, radius):
    (height, width), square = image.shape, itertools.product(range(2 * radius + 1), repeat=2)
    disc = [(y, x) for y, x in square if (y - radius) ** 2 + (x - radius) ** 2 <= radius**2]

    def over_disc(choose, values, outside):
        padded = jnp.pad(values, radius, constant_values=outside)
        return reduce(choose, (padded[y : y + height, x : x + width] for y, x in disc))

    eroded = lax.optimization_barrier(over_disc(jnp.minimum, image, jnp.inf))
    return image - over_disc(jnp.maximum, eroded, -jnp.inf)


@jit("steps")
def shallow_water(water, steps):
    def wave_speed(cells, axis):
        return abs(cells[axis] / cells[0]) + jnp.sqrt(GRAVITY * cells[0])

    def flux(cells, axis):
        fluxes = [plane * (cells[axis] / cells[0]) for plane in cells]
        fluxes[axis] += 0.5 * GRAVITY * cells[0] ** 2
        return fluxes

    def rusanov(left, right, axis):
        speed = jnp.maximum(wave_speed(left, axis), wave_speed(right, axis))
        return [0.5 * (a + b - speed * (q - p)) for a, b, p, q in zip(flux(left, axis), flux(right, axis), left, right)]

    def outflow(cells, axis):
        before, after = ([jnp.roll(plane, shift, -axis) for plane in cells] for shift in (1, -1))
        return [a - b for a, b in zip(rusanov(cells, after, axis), rusanov(before, cells, axis))]

    def step(_, cells):
        dt = 0.4 / jnp.maximum(wave_speed(cells, 1), wave_speed(cells, 2)).max()
        return [plane - dt * (x + y) for plane, x, y in zip(cells, outflow(cells, 1), outflow(cells, 2))]

    return jnp.stack(lax.fori_loop(0, steps, step, water, unroll=2), -1)


@jit("dt")
def velocities_and_positions(electric, magnetic, x, y, velocities, dt):
    (ny, nx, _), i, j = electric.shape, x.astype(int), y.astype(int)
    e = b = 0
    for (dj, wy), (di, wx) in itertools.product(enumerate([1 - (y - j), y - j]), enumerate([1 - (x - i), x - i])):
        node, weight = ((j + dj) % ny, (i + di) % nx), (wx * wy)[:, None]
        e, b = e + weight * electric[node], b + weight * magnetic[node]
    t, kicked = 0.5 * dt * b, velocities + 0.5 * dt * e
    turn = jnp.cross(kicked + jnp.cross(kicked, t), t)
    velocities = kicked + 2 / (1 + (t * t).sum(1, keepdims=True)) * turn + 0.5 * dt * e
    return velocities, (x + dt * velocities[:, 0]) % nx, (y + dt * velocities[:, 1]) % ny


def boris_push(*arguments):
    return velocities_and_positions(*arguments)[0]


@jit("cells", "support", "longest")
def sph_density(coordinates, masses, starts, cells, support, longest):
    # The particles of three cells along the last axis are consecutive, so nine padded runs cover the 27 cells.
    (cx, cy, cz), total = ((axis / support).astype(int) for axis in coordinates), 0
    for i, j in itertools.product((cx - 1, cx, cx + 1), (cy - 1, cy, cy + 1)):
        is_inside = (i >= 0) & (i < cells) & (j >= 0) & (j < cells)
        row = jnp.where(is_inside, (i * cells + j) * cells, 0)
        first, end = starts[row + jnp.maximum(cz - 1, 0)], starts[row + jnp.minimum(cz + 2, cells)]
        others = first[:, None] + jnp.arange(longest)
        q = jnp.sqrt(sum((axis[:, None] - axis[others]) ** 2 for axis in coordinates)) / support
        is_near = is_inside[:, None] & (others < end[:, None]) & (q < 1)
        total += jnp.where(is_near, masses[others] * (1 - q) ** 4 * (1 + 4 * q), 0).sum(1)
    return 21 / (2 * math.pi * support**3) * total


@jit("bins", "thickness", "capture")
def neutron_transport(seeds, bins, thickness, capture):
    def draw(bits):
        bits ^= bits << 13
        bits ^= bits >> 17
        bits ^= bits << 5
        return bits, ((bits >> 8) + 1) * 2.0**-24

    def collide(_, state):
        bits, depth, cosine, is_moving = state
        bits, flight = draw(bits)
        bits, fate = draw(bits)
        bits, turn = draw(bits)
        depth = jnp.where(is_moving, depth - cosine * jnp.log(flight), depth)
        return bits, depth, 2 * turn - 1, is_moving & (depth >= 0) & (depth < thickness) & (fate >= capture)

    # Several collisions a turn fuse, and the host waits for fewer tests.
    start = seeds.astype(jnp.uint32), jnp.zeros(len(seeds)), jnp.ones(len(seeds)), jnp.ones(len(seeds), bool)
    depth = lax.while_loop(lambda state: state[3].any(), partial(lax.fori_loop, 0, 4, collide, unroll=True), start)[1]
    places = jnp.where(depth >= 0, (depth / thickness * bins).astype(int), bins)
    return jnp.zeros(bins, int).at[places].add(1, mode="drop")


@jit()
def refit_mixture(x, weights, means, variances):
    distances = ((x[:, None] - means) ** 2 / variances).sum(2)
    shares = jax.nn.softmax(jnp.log(weights) - 0.5 * jnp.log(variances).sum(1) - 0.5 * distances)
    totals = shares.sum(0)
    means = shares.T @ x / totals[:, None]
    return means, shares.T @ (x * x) / totals[:, None] - means * means, totals / len(x)


def gaussian_mixture(*arguments):
    return refit_mixture(*arguments)[0]


@jit("period", "rates")
def holt_winters(sales, period, rates):
    (alpha, beta, gamma), cycles = rates, sales.T.reshape(-1, period, len(sales))

    def step(state, cycle):
        (level, trend, seasons), updated = state, []
        for y, season in zip(cycle, seasons):
            error = y - (level + trend + season)
            level, trend = level + trend + alpha * error, trend + beta * error
            updated.append(season + gamma * error)
        return (level, trend, updated), None

    level = cycles[0].mean(0)
    level, trend, seasons = lax.scan(step, (level, jnp.zeros_like(level), list(cycles[0] - level)), cycles[1:])[0]
    return jnp.stack([season + level + ahead * trend for ahead, season in enumerate(seasons, 1)], 1)


@jit()
def quantile_bins(table, cuts):
    return jax.vmap(partial(jnp.searchsorted, side="right", method="scan_unrolled"))(cuts, table)


@jit()
def chi_squared(genotypes, status):
    cells = status * 3 + genotypes
    table = jnp.stack([(cells == cell).sum(1) for cell in range(6)], 1).reshape(-1, 2, 3).astype(float)
    expected = table.sum(2, keepdims=True) * table.sum(1, keepdims=True) / len(status)
    return jnp.where(expected > 0, (table - expected) ** 2 / expected, 0).sum((1, 2))


@jit()
def graph_attention(sources, targets, features, attention):
    by_target = {"segment_ids": targets, "num_segments": len(features), "indices_are_sorted": True}
    as_source, as_target = ((features * vectors).sum(2) for vectors in attention)
    logits = jax.nn.leaky_relu(as_source[sources] + as_target[targets], 0.2)
    weights = jnp.exp(logits - jax.ops.segment_max(logits, **by_target)[targets])[..., None]
    return segment_sum(weights * features[sources], **by_target) / segment_sum(weights, **by_target)


@jit()
def independent_set(a, b, priorities):
    vertices = len(priorities)
    losers = jnp.where((priorities[a] < priorities[b]) | ((priorities[a] == priorities[b]) & (a < b)), a, b)

    def mark(places, is_marked):
        return jnp.zeros(vertices, int).at[jnp.where(is_marked, places, vertices)].max(1, mode="drop") > 0

    def step(states):
        is_open = states == UNDECIDED
        joins = is_open & ~mark(losers, (a != b) & is_open[a] & is_open[b])
        is_covered = mark(jnp.where(joins[a], b, a), joins[a] | joins[b])
        return jnp.where(joins, CHOSEN, jnp.where(is_open & is_covered, EXCLUDED, states))

    return lax.while_loop(lambda states: (states == UNDECIDED).any(), step, jnp.full(vertices, UNDECIDED, jnp.int32))


@jit("vertices")
def betweenness(graph, reverse, vertices, root):
    def forward(state):
        levels, paths, depth, _ = state
        counts = incoming_sum(graph, jnp.where(levels == depth, paths, 0))
        found = (levels < 0) & (counts > 0)
        return jnp.where(found, depth + 1, levels), jnp.where(found, counts, paths), depth + 1, found.any()

    start = jnp.full(vertices, -1).at[root].set(0), jnp.ones(vertices), 0, True
    levels, paths, past_last, _ = lax.while_loop(lambda state: state[3], forward, start)

    def backward(step, dependencies):
        level = past_last - step
        sums = incoming_sum(reverse, jnp.where(levels == level + 1, (1 + dependencies) / paths, 0))
        return jnp.where(levels == level, paths * sums, dependencies)

    return lax.fori_loop(2, past_last, backward, jnp.zeros(vertices))


@jit("vertices")
def normalise_adjacency(a, b, weights, vertices):
    scales = lax.rsqrt(1 + segment_sum(weights, b, vertices))
    return scales[a] * weights * scales[b]


@jit()
def layer_norm_gradients(x, gamma, upstream):
    def layer_norm(x, gamma, beta):
        return (x - x.mean(1, keepdims=True)) * lax.rsqrt(x.var(1, keepdims=True) + 1e-5) * gamma + beta

    return jax.vjp(layer_norm, x, gamma, jnp.zeros_like(gamma))[1](upstream)


def layer_norm_backward(*arguments):
    return layer_norm_gradients(*arguments)[0]


@jit("rate", "limit")
def sgd_step(weights, gradients, velocity, rate, limit):
    scale = jnp.minimum(limit / (jnp.linalg.norm(gradients) + 1e-6), 1)
    velocity = 0.9 * velocity + scale * gradients + 1e-4 * weights
    return weights - rate * velocity, velocity


def clipped_sgd(*arguments):
    return sgd_step(*arguments)[0]


@jit("gamma", "decay")
def advantages(rewards, values, dones, gamma, decay):
    def step(later, now):
        delta, discount = now
        return (delta + discount * decay * later,) * 2

    discounts = jnp.where(dones == 1, 0, gamma)
    deltas = rewards + discounts * values[1:] - values[:-1]
    estimates = lax.scan(step, jnp.zeros_like(deltas[0]), (deltas, discounts), reverse=True, unroll=16)[1]
    return (estimates - estimates.mean()) / (estimates.std() + 1e-8)


@jit()
def squeeze_excite(x, reducing, expanding):
    return x * jax.nn.sigmoid(jax.nn.relu(x.mean(2) @ reducing.T) @ expanding.T)[..., None]


@jit("window")
def ssim(a, b, window):
    def local_mean(values):
        height, width = (n - window + 1 for n in values.shape[1:])
        across = sum(values[:, :, s : s + width] for s in range(window))
        return sum(across[:, s : s + height] for s in range(window)) / window**2

    mean_a, mean_b = local_mean(a), local_mean(b)
    squares, product = mean_a * mean_a + mean_b * mean_b, mean_a * mean_b
    variances, covariance = local_mean(a * a + b * b) - squares, local_mean(a * b) - product
    c1, c2 = 0.01**2, 0.03**2
    return ((2 * product + c1) * (2 * covariance + c2) / ((squares + c1) * (variances + c2))).mean((1, 2))


@jit()
def colour_grade(frame, table):
    def mix(a, b, weight):
        return a + (b - a) * weight[:, None]

    places = jnp.clip(frame, 0, 1) * (len(table) - 1)
    cells = jnp.minimum(places.astype(int), len(table) - 2)
    (r, g, b), (wr, wg, wb) = cells.T, (places - cells).T

    def plane(b):
        return mix(*(mix(table[b, row, r], table[b, row, r + 1], wr) for row in (g, g + 1)), wg)

    return mix(plane(b), plane(b + 1), wb)


def shifted(field, y, x):
    """The interior of `field`, moved by up to one cell."""
    return field[1 + y : field.shape[0] - 1 + y, 1 + x : field.shape[1] - 1 + x]


@jit("low", "high")
def canny(image, low, high):
    gx = sum(weight * (shifted(image, s, 1) - shifted(image, s, -1)) for s, weight in ((-1, 1), (0, 2), (1, 1)))
    gy = sum(weight * (shifted(image, 1, s) - shifted(image, -1, s)) for s, weight in ((-1, 1), (0, 2), (1, 1)))
    strength = abs(gx) + abs(gy)
    padded = jnp.pad(strength, 1)

    def peaks(y, x):
        return (strength > shifted(padded, -y, -x)) & (strength >= shifted(padded, y, x))

    is_ridge = jnp.where(gx * gy > 0, peaks(1, 1), peaks(1, -1))
    is_ridge = jnp.where(128 * abs(gx) <= 53 * abs(gy), peaks(1, 0), is_ridge)
    is_ridge = jnp.where(128 * abs(gy) <= 53 * abs(gx), peaks(0, 1), is_ridge)
    return jnp.pad(jnp.where(is_ridge & (strength >= low), 1 + (strength >= high), 0), 1)


def sum_around(field):
    return shifted(field, 0, -1) + shifted(field, 0, 1) + shifted(field, -1, 0) + shifted(field, 1, 0)


def central_differences(field):
    return 0.5 * (shifted(field, 0, 1) - shifted(field, 0, -1)), 0.5 * (shifted(field, 1, 0) - shifted(field, -1, 0))


@jit("smoothness", "iterations")
def horn_schunck(first, second, smoothness, iterations):
    (ix, iy), it = central_differences(jnp.pad(first, 1, mode="reflect")), second - first

    def step(_, flow):
        u, v = (0.25 * sum_around(jnp.pad(field, 1, mode="reflect")) for field in flow)
        error = (ix * u + iy * v + it) / (smoothness + ix * ix + iy * iy)
        return u - ix * error, v - iy * error

    return lax.fori_loop(0, iterations, step, (jnp.zeros_like(first),) * 2, unroll=2)


def optical_flow(*arguments):
    return horn_schunck(*arguments)[0]


@jit("dt", "iterations")
def fluid_step(u0, v0, dt, iterations):
    (ny, nx), (j, i) = u0.shape, jnp.indices(u0.shape, sparse=True)
    origins = [shifted(jnp.clip(j - dt * v0, 0.5, ny - 1.5), 0, 0), shifted(jnp.clip(i - dt * u0, 0.5, nx - 1.5), 0, 0)]
    u, v = (jnp.pad(jax.scipy.ndimage.map_coordinates(field, origins, 1, "nearest"), 1) for field in (u0, v0))
    divergence = central_differences(u)[0] + central_differences(v)[1]

    def relax(_, pressure):
        return jnp.pad(0.25 * (sum_around(pressure) - divergence), 1)

    px, py = central_differences(lax.fori_loop(0, iterations, relax, jnp.zeros_like(u), unroll=2))
    return u - jnp.pad(px, 1), v - jnp.pad(py, 1)


def stable_fluid(*arguments):
    return fluid_step(*arguments)[0]


@jit()
def structure_factor(coordinates, waves):
    # A matrix product would store every phase, whereas this sum fuses.
    phases = sum(k[:, None] * r for k, r in zip(waves, coordinates))
    return (jnp.cos(phases).sum(1) ** 2 + jnp.sin(phases).sum(1) ** 2) / phases.shape[1]


@jit("stiffness", "dt", "steps")
def cloth_state(positions, stiffness, dt, steps):
    (rows, columns), (row, column) = positions[0].shape, jnp.indices(positions[0].shape, sparse=True)

    def step(_, state):
        positions, velocities = state
        padded = [jnp.pad(axis, 1) for axis in positions]
        forces = [weight - 0.5 * speed for weight, speed in zip((0, 0, -GRAVITY), velocities)]
        for down, across in SPRINGS:
            apart = [shifted(others, down, across) - axis for others, axis in zip(padded, positions)]
            tension = stiffness * (1 - math.hypot(down, across) * lax.rsqrt(sum(gap * gap for gap in apart)))
            exists = (row + down < rows) & (column + across >= 0) & (column + across < columns)
            forces = [force + jnp.where(exists, tension, 0) * gap for force, gap in zip(forces, apart)]
        velocities = [jnp.where(row > 0, speed + dt * force, 0) for speed, force in zip(velocities, forces)]
        return [axis + dt * speed for axis, speed in zip(positions, velocities)], velocities

    positions, velocities = lax.fori_loop(0, steps, step, (positions, [jnp.zeros((rows, columns))] * 3), unroll=2)
    return jnp.stack(velocities, -1), positions


def cloth(*arguments):
    return cloth_state(*arguments)[0]


@jit("steps")
def react(u, v, steps):
    def laplacian(field):
        p = jnp.pad(field, 1, mode="wrap")
        return 0.2 * sum_around(p) + 0.05 * sum(shifted(p, y, x) for y in (-1, 1) for x in (-1, 1)) - field

    def step(_, species):
        u, v = species
        reaction = u * v * v
        return u + 0.8 * laplacian(u) - reaction + FEED * (1 - u), v + 0.4 * laplacian(v) + reaction - (FEED + KILL) * v

    return lax.fori_loop(0, steps, step, (u, v), unroll=2)


def gray_scott(*arguments):
    return react(*arguments)[1]


@jit()
def column_summary(table):
    mean = table.mean(0)
    m2, m3, m4 = (((table - mean) ** power).mean(0) for power in (2, 3, 4))
    return jnp.stack([table.min(0), table.max(0), mean, jnp.sqrt(m2), m3 / m2**1.5, m4 / m2**2 - 3], 1)


@jit("drift", "error")
def kalman_filter(observed, drift, error):
    def step(state, y):
        level, slope, p00, p01, p11 = state
        level, p00, p01, p11 = level + slope, p00 + 2 * p01 + p11 + drift[0], p01 + p11, p11 + drift[1]
        innovation, weight = jnp.where(jnp.isnan(y), 0, y - level), jnp.where(jnp.isnan(y), 0, 1 / (p00 + error))
        k0, k1 = weight * p00, weight * p01
        level += k0 * innovation
        return (level, slope + k1 * innovation, (1 - k0) * p00, (1 - k0) * p01, p11 - k1 * p01), level

    zero, one = jnp.zeros(len(observed)), jnp.ones(len(observed))
    return lax.scan(step, (zero, zero, one, zero, one), observed.T, unroll=8)[1].T


@jit()
def mahalanobis(x, centre, precision):
    centred = x - centre
    return jnp.sqrt((centred @ precision * centred).sum(1))


@jit("clusters")
def silhouette(x, labels, clusters):
    squares, members = (x * x).sum(1), jax.nn.one_hot(labels, clusters)
    distances = jnp.sqrt(jnp.maximum(squares[:, None] + squares - 2 * x @ x.T, 0))
    sums, sizes = jnp.where(jnp.eye(len(x), dtype=bool), 0, distances) @ members, members.sum(0)
    within = (sums * members).sum(1) / (sizes[labels] - 1)
    nearest = jnp.where(members == 1, jnp.inf, sums / sizes).min(1)
    return (nearest - within) / jnp.maximum(nearest, within)


@jit("vertices", "steps")
def hits(a, b, vertices, steps):
    def passed_on(scores, senders, receivers):
        sums = segment_sum(scores[senders], receivers, vertices)
        return sums / sums.max()

    return lax.fori_loop(0, steps, lambda _, hubs: passed_on(passed_on(hubs, a, b), b, a), jnp.ones(vertices))


@jit("vertices")
def targets_and_offsets(a, b, vertices):
    return lax.sort_key_val(a, b)[1], jnp.bincount(a + 1, length=vertices + 1).cumsum()


def edges_to_csr(*arguments):
    return targets_and_offsets(*arguments)[0]


@jit("rounds")
def label_propagation(neighbours, rounds):
    vertices, is_listed = len(neighbours), neighbours >= 0

    def step(_, labels):
        heard = jnp.where(is_listed, labels[neighbours], -1)
        votes = jnp.where(is_listed, (heard[:, :, None] == heard[:, None]).sum(2), 0)
        best = jnp.where(votes == votes.max(1, keepdims=True), heard, vertices).min(1)
        return jnp.where(best < 0, labels, best)

    return lax.fori_loop(0, rounds, step, jnp.arange(vertices))


@jit("rounds")
def weisfeiler_lehman(sources, targets, kinds, rounds):
    def scramble(bits):
        for _ in range(2):
            bits = (bits ^ (bits >> 16)) * 0x045D9F3B
        return bits ^ (bits >> 16)

    def step(_, colours):
        heard = segment_sum(scramble(colours)[sources], targets, len(kinds), indices_are_sorted=True)
        return scramble(31 * colours + heard)

    return lax.fori_loop(0, rounds, step, (kinds + 1).astype(jnp.uint32)).view(jnp.int32)
