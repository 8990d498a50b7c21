"""The arguments of each peer: the same values as in src/ordinary, in either framework's arrays."""

import itertools
import math

import numpy as np

KERNELS = {}

SPACING, CUTOFF = 1.125, 2.5
EAST = [0, 1, 0, -1, 0, 1, -1, -1, 1]
NORTH = [0, 0, 1, 0, -1, 1, 1, -1, -1]
WEIGHTS = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4
RELAXATION = 1.2
GRAVITY = 9.81
SPRINGS = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]
FEED, KILL = 0.055, 0.062
UNDECIDED, CHOSEN, EXCLUDED = 0, 1, -1


class Maker:
    def __init__(self, device, is_quick):
        self.device, self.is_quick = device, is_quick

    def pick(self, full, quick):
        return quick if self.is_quick else full

    def uniform(self, seed, low, high, *shape):
        return self.device.uniform(seed, float(low), float(high), math.prod(shape)).reshape(shape)

    def noise(self, seed, *shape):
        return self.uniform(seed, -1, 1, *shape)

    def integers(self, seed, bound, *shape):
        return self.device.integers(seed, bound, math.prod(shape)).reshape(shape)

    def put(self, values):
        values = np.asarray(values)
        return self.device.put(values.astype(np.float32 if values.dtype.kind == "f" else np.int32))

    def graph(self, vertices):
        """Row offsets, and the source and the target of each edge, sorted by target."""
        draws = np.array(self.integers(1, 1 << 20, vertices).tolist())
        degrees = np.sqrt((1 << 26) // (1 + draws)).astype(int)
        offsets = np.concatenate([[0], degrees.cumsum()])
        targets = np.arange(vertices, dtype=np.int32).repeat(degrees)
        return self.put(offsets), self.integers(2, vertices, len(targets)), self.put(targets)


def kernel(inputs):
    KERNELS[inputs.__name__] = inputs


@kernel
def cross_entropy(make):
    tokens, classes = make.pick((1200, 50_257), (5, 131))
    return make.uniform(1, -8, 8, tokens, classes), make.integers(2, classes, tokens)


@kernel
def batch_norm(make):
    batch, channels, pixels = make.pick((100, 96, 56 * 56), (3, 5, 49))
    x = make.uniform(1, -1, 3, batch, channels, pixels)
    return x, make.uniform(2, 0.5, 1.5, channels), make.noise(3, channels)


@kernel
def attention(make):
    shape = make.pick((32 * 12, 197, 64), (3, 11, 8))
    return [make.uniform(seed, -2, 2, *shape) for seed in (1, 2, 3)]


@kernel
def embedding_bag(make):
    words, width, bags, per_bag = make.pick((400_000, 96, 65_000, 26), (50, 6, 21, 5))
    return make.noise(1, words, width), make.integers(2, words, bags, per_bag)


@kernel
def sobel(make):
    return [make.uniform(1, 0, 1, *make.pick((5304, 7952), (13, 19)))]


@kernel
def resize(make):
    source, target = make.pick(((1080, 1920), (2880, 5120)), ((6, 9), (17, 23)))
    return make.uniform(1, 0, 1, *source, 3), target


@kernel
def bilateral(make):
    return make.uniform(1, 0, 1, *make.pick((4000, 6000), (11, 17))), 2, 1.5, 0.2


@kernel
def block_dct(make):
    frequency, x = np.ogrid[:8, :8]
    basis = np.where(frequency == 0, 0.125**0.5, 0.5) * np.cos((2 * x + 1) * frequency * np.pi / 16)
    return make.uniform(1, 0, 256, *make.pick((4000, 6000), (16, 24))), make.put(basis)


@kernel
def seismic_wave(make):
    shape, steps = make.pick(((250, 310, 370), 10), ((7, 9, 11), 2))
    return make.noise(1, *shape), make.noise(1, *shape), make.uniform(2, 0.05, 0.1, *shape), steps


@kernel
def lennard_jones(make):
    side = make.pick(83, 6)
    sites = np.indices((side,) * 3).reshape(3, -1).T.copy()
    positions = make.put(sites * SPACING) + 0.0625 * make.noise(1, side**3, 3)
    atoms = np.arange(side**3, dtype=np.int32).reshape(side, side, side)
    shifts = [s for s in itertools.product(range(-2, 3), repeat=3) if 1 <= np.dot(s, s) <= 5]
    columns = make.put([np.roll(atoms, np.negative(shift), (0, 1, 2)).ravel() for shift in shifts])
    return positions, columns.T.flatten().reshape(side**3, -1), side * SPACING


@kernel
def lattice_boltzmann(make):
    width, height, steps = make.pick((3000, 1100, 10), (13, 7, 2))
    return make.put(WEIGHTS)[:, None, None] * (1 + 0.25 * make.noise(1, 9, height, width)), steps


@kernel
def pendulums(make):
    count, steps = make.pick((1_500_000, 200), (77, 20))
    return make.uniform(1, -2, 2, count), make.uniform(2, 0.5, 2, count), 0.01, steps


@kernel
def covariance(make):
    rows, columns = make.pick((581_012, 54), (61, 7))
    return [make.noise(1, rows, columns) + make.noise(2, rows, 1) * make.noise(3, columns) + 0.5]


@kernel
def group_means(make):
    rows, groups = make.pick((25_000_000, 3143), (300, 11))
    return make.integers(1, groups, rows), make.noise(2, rows), groups


@kernel
def kernel_density(make):
    count, points = make.pick((500_000, 1001), (211, 21))
    return make.noise(1, count) + make.noise(2, count), make.put(np.linspace(-2, 2, points)), 0.05


@kernel
def autocorrelation(make):
    length, lags = make.pick((3_155_760, 168), (401, 13))
    slow = make.noise(2, length)[make.put(np.arange(length) // 100)]
    return make.noise(1, length) + slow + 0.5, lags


@kernel
def pagerank(make):
    vertices, steps = make.pick((875_713, 10), (101, 2))
    graph = make.graph(vertices)
    return make.device.adjacency(*graph), make.device.count(graph[1], vertices), steps


@kernel
def breadth_first(make):
    vertices = make.pick(1_134_890, 301)
    return make.device.adjacency(*make.graph(vertices)), vertices, 0


@kernel
def neighbour_mean(make):
    vertices, width = make.pick((169_343, 100), (41, 6))
    return make.device.adjacency(*make.graph(vertices)), make.noise(3, vertices, width)


@kernel
def floyd_warshall(make):
    n = make.pick(750, 13)
    return [make.uniform(1, 1, 101, n, n)]


@kernel
def adam(make):
    n = make.pick(25_557_032, 203)
    return make.noise(1, n), make.noise(2, n), make.uniform(3, -0.5, 0.5, n), make.uniform(4, 0.125, 1, n), 0.1, 1000


@kernel
def max_pool(make):
    batch, channels, side = make.pick((60, 64, 112), (1, 5, 10))
    return [make.noise(1, batch, channels, side, side)]


@kernel
def weight_gradient(make):
    batch, inputs, outputs = make.pick((30_000, 784, 300), (19, 13, 6))
    return make.uniform(1, 0, 1, batch, inputs), make.noise(2, batch, outputs)


@kernel
def depthwise(make):
    batch, side, channels = make.pick((64, 56, 144), (2, 7, 5))
    return make.uniform(1, -2, 2, batch, side, side, channels), make.noise(2, 3, 3, channels), make.uniform(3, 0, 1, channels)


@kernel
def unsharp_mask(make):
    taps = np.exp(-((np.arange(13) - 6.0) ** 2) / 8) / 5
    return make.uniform(1, 0, 1, *make.pick((4480, 6720), (14, 21))), make.put(taps), 0.75


@kernel
def backprojection(make):
    side, views, detectors = make.pick((900, 360, 1280), (12, 9, 20))
    angles = np.arange(views) * np.pi / views
    return make.uniform(1, 0, 1, views, detectors), make.put(np.cos(angles)), make.put(np.sin(angles)), side


@kernel
def stereo_match(make):
    height, width, disparities = make.pick((720, 1280, 48), (9, 23, 6))
    return make.integers(1, 256, height, width) * 1.0, make.integers(2, 256, height, width) * 1.0, disparities, 2


@kernel
def equalise(make):
    pixels = make.pick(6336 * 4752, 1900)
    return make.integers(1, 2048, pixels) + make.integers(2, 2048, pixels), 4096


@kernel
def maxwell(make):
    nx, ny, steps = make.pick((1500, 2500, 40), (9, 14, 4))
    ez = make.noise(1, nx, ny)
    return ez, ez * 0, ez * 0, make.uniform(2, 0.25, 0.5, nx, ny), steps


@kernel
def coulomb_grid(make):
    atoms, shape = make.pick((2400, (60, 70, 90)), (17, (3, 4, 5)))
    return *(make.uniform(seed, 0, 30, atoms) for seed in (1, 2, 3)), make.noise(4, atoms), shape, 0.5


@kernel
def implicit_columns(make):
    columns, levels = make.pick((721 * 480, 60), (23, 12))
    return make.noise(1, levels, columns), make.uniform(2, 0.5, 2, levels, columns)


@kernel
def advect_tracers(make):
    count, nx, ny, steps = make.pick((5_000_000, 1440, 720, 4), (97, 12, 8, 2))
    x, y = make.uniform(3, 0, nx - 4, count) + 1.5, make.uniform(4, 0, ny - 4, count) + 1.5
    return x, y, make.noise(1, ny, nx), make.noise(2, ny, nx), 0.25, steps


@kernel
def bootstrap(make):
    n, replicates = make.pick((48_842, 1000), (83, 9))
    return make.noise(1, n), make.integers(2, n, replicates, n)


@kernel
def logistic_gradient(make):
    rows, features = make.pick((1_700_000, 28), (101, 6))
    return make.noise(1, rows, features), make.integers(3, 2, rows) * 1.0, make.uniform(2, -0.5, 0.5, features)


@kernel
def rolling_deviation(make):
    series, days, window = make.pick((5000, 3780, 21), (4, 37, 5))
    return make.noise(1, series, days), window


@kernel
def max_drawdown(make):
    return [make.uniform(1, -0.03125, 0.03125, *make.pick((200_000, 252), (19, 23)))]


@kernel
def components(make):
    vertices, edges = make.pick((1_965_206, 7_000_000), (120, 100))
    return make.integers(1, vertices, edges), make.integers(2, vertices, edges), vertices


@kernel
def bellman_ford(make):
    vertices, rounds = make.pick((600_000, 16), (90, 4))
    _, sources, targets = make.graph(vertices)
    return sources, targets, make.uniform(3, 1, 9, len(sources)), vertices, rounds


@kernel
def triangles(make):
    n = make.pick(2277, 29)
    upper = (make.integers(1, 5, n, n) == 0) * make.put(np.triu(np.ones((n, n), np.float32), 1))
    return [upper + upper.T]


@kernel
def link_scores(make):
    vertices, width, edges = make.pick((235_868, 64, 2_400_000), (31, 7, 110))
    return make.noise(1, vertices, width), make.integers(2, vertices, edges), make.integers(3, vertices, edges)


@kernel
def rotary(make):
    batch, tokens, heads, depth = make.pick((6, 2000, 32, 128), (2, 7, 3, 10))
    angles = np.arange(tokens)[:, None] * 1e4 ** (-np.arange(depth // 2) / (depth // 2))
    return make.noise(1, batch, tokens, heads, depth), make.put(np.cos(angles)), make.put(np.sin(angles))


@kernel
def lstm(make):
    steps, batch, inputs, hidden = make.pick((35, 200, 128, 256), (4, 3, 5, 6))
    weights = make.uniform(2, -0.125, 0.125, 4 * hidden, inputs), make.uniform(3, -0.125, 0.125, 4 * hidden, hidden)
    return make.noise(1, steps, batch, inputs), *weights, make.uniform(4, -0.5, 0.5, 4 * hidden)


@kernel
def route_experts(make):
    tokens, experts, k = make.pick((200_000, 128, 8), (23, 14, 3))
    return make.uniform(1, -8, 8, tokens, experts), k


@kernel
def fake_quantise(make):
    count, group = make.pick((11_008 * 4096, 128), (13 * 16, 16))
    return make.noise(1, count // group, group), 127.0


@kernel
def median_filter(make):
    return [make.uniform(1, 0, 1, *make.pick((4000, 6000), (12, 17)))]


@kernel
def demosaic(make):
    return [make.uniform(1, 0, 1, *make.pick((4024, 6048), (10, 14)))]


@kernel
def distance_field(make):
    height, width, reach = make.pick((3000, 4000, 12), (29, 37, 7))
    return make.put(np.arange(150) == 0)[make.integers(1, 150, height, width)], reach


@kernel
def oriented_gradients(make):
    height, width, cell, bins = make.pick((3024, 4032, 8, 9), (12, 20, 4, 9))
    return make.uniform(1, 0, 1, height, width), cell, bins


@kernel
def ising(make):
    side, sweeps = make.pick((3000, 8), (14, 3))
    chances = make.put(np.exp(-0.44 * (4 * np.arange(5) - 8)))
    return 2 * make.integers(1, 2, side, side) - 1, make.uniform(2, 0, 1, sweeps, side, side), chances


@kernel
def conjugate_gradient(make):
    shape, iterations = make.pick(((130, 150, 160), 20), ((6, 7, 9), 5))
    return make.noise(1, *shape), iterations


@kernel
def elastic_forces(make):
    side = make.pick(75, 4)
    sites = np.indices((side,) * 3, float).reshape(3, -1).T.copy()
    corners = np.arange(side**3).reshape(side, side, side)[:-1, :-1, :-1]
    steps = [np.cumsum([0, *strides]) for strides in itertools.permutations([side * side, side, 1])]
    elements = make.put((corners.reshape(-1, 1, 1) + steps).reshape(-1, 4))
    return make.put(sites) + 0.125 * make.noise(1, side**3, 3), elements, 0.0625 * make.noise(2, side**3, 3), 1.5, 0.75


@kernel
def pair_distribution(make):
    atoms, bins = make.pick((8000, 250), (90, 12))
    return [make.uniform(seed, 0, 20, atoms) for seed in (1, 2, 3)], bins, 20.0


@kernel
def welch_tests(make):
    genes, samples = make.pick((20_531, 2500), (13, 41))
    gaps = make.put([math.nan] + [0] * 19)[make.integers(2, 20, genes, samples)]
    return make.noise(1, genes, samples) + gaps, make.integers(3, 2, samples)


@kernel
def kendall_tau(make):
    variables, n = make.pick((120, 2000), (7, 33))
    return make.noise(1, variables, n) + make.noise(2, n) * make.noise(3, variables, 1), make.noise(2, n)


@kernel
def hidden_markov(make):
    def stochastic(seed, *shape):
        weights = make.noise(seed, *shape) ** 2 + 0.01
        return weights / weights.sum(1)[:, None]

    sequences, length, states, symbols = make.pick((50_000, 96, 12, 40), (11, 16, 3, 5))
    return stochastic(1, states, states), stochastic(2, states, symbols), make.integers(3, symbols, sequences, length)


@kernel
def cox_likelihood(make):
    subjects, covariates = make.pick((3_000_000, 20), (157, 5))
    return make.noise(1, subjects, covariates), make.uniform(2, -0.5, 0.5, covariates), make.integers(3, 2, subjects)


@kernel
def random_walks(make):
    vertices, length = make.pick((513_969, 40), (53, 16))
    offsets, sources, _ = make.graph(vertices)
    return offsets, sources, make.integers(3, 1 << 24, vertices, length)


@kernel
def k_core(make):
    vertices, edges = make.pick((1_100_000, 4_600_000), (140, 590))
    return make.integers(1, vertices, edges), make.integers(2, vertices, edges), vertices, 5


@kernel
def shared_neighbours(make):
    vertices, k = make.pick((400_000, 20), (47, 5))
    ring = np.argsort(make.integers(1, 1 << 24, vertices).tolist(), kind="stable")
    ahead = make.put(2 * np.arange(k)) + make.integers(2, 2, vertices, k)
    return [make.put(ring)[(make.put(ring.argsort())[:, None] + vertices + ahead - k) % vertices]]


@kernel
def modularity(make):
    count, members, edges = make.pick((5000, 600, 20_000_000), (7, 12, 400))
    vertices = count * members
    a, anywhere = make.integers(1, vertices, edges), make.integers(3, vertices, edges)
    within = make.integers(4, members, edges) * count + a % count
    b = within + (make.integers(2, 4, edges) == 0) * (anywhere - within)
    return a, b, make.uniform(5, 0.5, 1.5, edges), make.put(np.arange(vertices) % count), count


@kernel
def swiglu(make):
    tokens, hidden = make.pick((4000, 11_008), (7, 22))
    return [make.uniform(1, -4, 4, tokens, 2 * hidden)]


@kernel
def embedding_gradient(make):
    words, width, tokens, octaves = make.pick((50_257, 768, 60_000, 14), (37, 6, 90, 3))
    return make.integers(1, words, tokens) >> make.integers(2, octaves, tokens), make.noise(3, tokens, width), words


@kernel
def selective_scan(make):
    batch, length, channels, order = make.pick((16, 256, 1536, 16), (2, 16, 5, 3))
    x, delta = make.noise(1, batch, length, channels), make.uniform(2, 0, 0.25, batch, length, channels)
    b, c = (make.noise(seed, batch, length, order) for seed in (4, 5))
    return x, delta, make.uniform(3, -4.5, -0.5, channels, order), b, c


@kernel
def match_anchors(make):
    def rectangles(seed, *shape):
        left, top = (make.integers(seed + k, 512, *shape) * 1.0 for k in (0, 1))
        width, height = (32 + make.integers(seed + k, 256, *shape) for k in (2, 3))
        return left, top, left + width, top + height

    images, count, per_image = make.pick((16, 120_087, 60), (3, 41, 7))
    return rectangles(1, count), rectangles(5, images, per_image)


@kernel
def undistort(make):
    height, width = make.pick((3648, 5472), (14, 19))
    stripes = abs((make.put(np.arange(width)) + 2 * make.put(np.arange(height))[:, None]) % 256 - 128) / 128
    photo = stripes[..., None] + make.integers(1, 256, height, width, 3) / 4096
    return photo, 0.75 * width, (0.5 * width, 0.5 * height), (-0.25, 0.08), (0.002, -0.001)


@kernel
def harris_corners(make):
    return make.uniform(1, 0, 1, *make.pick((3456, 4608), (13, 18))), 2, 0.04


@kernel
def rgb_to_yuv420(make):
    return [make.uniform(1, 0, 1, *make.pick((4320, 7680), (10, 14)), 3)]


@kernel
def top_hat(make):
    return make.uniform(1, 0, 1, *make.pick((4104, 4104), (15, 22))), 3


@kernel
def shallow_water(make):
    nx, ny, steps = make.pick((2400, 1500, 10), (13, 9, 4))
    return [1 + 0.25 * make.noise(1, ny, nx), 0.5 * make.noise(2, ny, nx), 0.5 * make.noise(3, ny, nx)], steps


@kernel
def boris_push(make):
    count, nx, ny = make.pick((12_000_000, 512, 256), (87, 8, 4))
    x, y = make.uniform(3, 0, nx, count), make.uniform(4, 0, ny, count)
    return make.noise(1, ny, nx, 3), make.noise(2, ny, nx, 3), x, y, make.noise(5, count, 3), 0.25


@kernel
def sph_density(make):
    side, support = make.pick(85, 10), 2.5
    cells = math.ceil(side / support)
    sites = np.indices((side,) * 3, np.float32).reshape(3, -1).T
    positions = sites + 0.5 + 0.25 * np.array(make.noise(1, side**3, 3).tolist(), np.float32)
    homes = np.ravel_multi_index((positions / support).astype(int).T, (cells,) * 3)
    order = homes.argsort(kind="stable")
    starts = homes[order].searchsorted(np.arange(cells**3 + 1))
    # The peers need a bound on the particles in three consecutive cells.
    longest = int((starts[3:] - starts[:-3]).max())
    coordinates = [make.put(axis) for axis in positions[order].T]
    return coordinates, make.uniform(2, 0.5, 1.5, side**3), make.put(starts), cells, support, longest


@kernel
def neutron_transport(make):
    neutrons, bins = make.pick((3_000_000, 200), (500, 12))
    return 1 + make.integers(1, 1 << 24, neutrons), bins, 8.0, 0.25


@kernel
def gaussian_mixture(make):
    rows, dimensions, components = make.pick((900_000, 13, 10), (97, 4, 3))
    means, variances = make.noise(3, components, dimensions), make.uniform(4, 2, 4, components, dimensions)
    return make.uniform(1, -2, 2, rows, dimensions), make.uniform(2, 0.5, 1.5, components), means, variances


@kernel
def holt_winters(make):
    series, months, period = make.pick((400_000, 120, 12), (9, 20, 4))
    return make.uniform(1, 0, 2, series, months), period, (0.3, 0.05, 0.2)


@kernel
def quantile_bins(make):
    features, rows, bins = make.pick((28, 1_500_000, 256), (5, 67, 16))
    cuts = (make.put(np.arange(1, bins)) + 0.25 * make.noise(2, features, bins - 1)) * (2 / bins) - 1
    return make.noise(1, features, rows), cuts


@kernel
def chi_squared(make):
    shape = make.pick((25_000, 5008), (17, 83))
    return make.integers(1, 2, *shape) + make.integers(2, 2, *shape), make.integers(3, 2, shape[1])


@kernel
def graph_attention(make):
    vertices, heads, width = make.pick((132_534, 4, 16), (37, 2, 5))
    _, sources, targets = make.graph(vertices)
    return sources, targets, make.noise(3, vertices, heads, width), make.noise(4, 2, heads, width)


@kernel
def independent_set(make):
    vertices, edges = make.pick((1_400_000, 5_500_000), (130, 480))
    return make.integers(1, vertices, edges), make.integers(2, vertices, edges), make.integers(3, 1 << 24, vertices)


@kernel
def betweenness(make):
    vertices = make.pick(685_230, 401)
    graph = make.graph(vertices)
    sources, targets = (np.array(ends.tolist()) for ends in graph[1:])
    order = sources.argsort(kind="stable")
    reverse = map(make.put, (sources[order].searchsorted(np.arange(vertices + 1)), targets[order], sources[order]))
    return make.device.adjacency(*graph), make.device.adjacency(*reverse), vertices, 0


@kernel
def normalise_adjacency(make):
    vertices, edges = make.pick((2_449_029, 24_000_000), (43, 260))
    a, b = make.integers(1, vertices, edges), make.integers(2, vertices, edges)
    return a, b, make.uniform(3, 0.5, 1.5, edges), vertices


@kernel
def layer_norm_backward(make):
    tokens, width = make.pick((50_000, 768), (9, 14))
    return make.uniform(1, -1, 3, tokens, width), make.uniform(3, 0.5, 1.5, width), make.noise(2, tokens, width)


@kernel
def clipped_sgd(make):
    n, limit = make.pick((44_549_160, 2000.0), (9001, 30.0))
    return make.noise(1, n), make.noise(2, n), make.uniform(3, -0.5, 0.5, n), 0.1, limit


@kernel
def advantages(make):
    steps, environments = make.pick((128, 32_768), (48, 11))
    dones = make.put(np.arange(50) == 0)[make.integers(3, 50, steps, environments)]
    return make.noise(1, steps, environments), make.uniform(2, -2, 2, steps + 1, environments), dones, 0.99, 0.95


@kernel
def squeeze_excite(make):
    batch, channels, pixels, reduced = make.pick((200, 240, 28 * 28, 60), (3, 10, 25, 4))
    weights = make.uniform(2, -0.25, 0.25, reduced, channels), make.uniform(3, -0.25, 0.25, channels, reduced)
    return make.uniform(1, -1, 3, batch, channels, pixels), *weights


@kernel
def ssim(make):
    shape = make.pick((8, 1080, 1920), (3, 12, 17))
    reference = make.uniform(1, 0, 1, *shape)
    return reference, 0.5 * reference + make.integers(2, 256, *shape) / 512, 7


@kernel
def colour_grade(make):
    pixels, side = make.pick((4096 * 2160, 33), (203, 5))
    return make.integers(1, 1024, pixels, 3) / 1023, make.integers(2, 1024, side, side, side, 3) / 1023


@kernel
def canny(make):
    return make.integers(1, 256, *make.pick((4000, 6000), (15, 21))), 300, 600


@kernel
def optical_flow(make):
    height, width, iterations = make.pick((1080, 1920, 40), (11, 16, 4))
    return make.uniform(1, 0, 1, height, width), make.uniform(2, 0, 1, height, width), 0.25, iterations


@kernel
def stable_fluid(make):
    nx, ny, iterations = make.pick((2560, 1440, 30), (15, 10, 4))
    return make.noise(1, ny, nx), make.noise(2, ny, nx), 0.5, iterations


@kernel
def structure_factor(make):
    atoms, side = make.pick((32_000, 25), (70, 4))
    waves = (np.indices((side,) * 3, np.float32).reshape(3, -1) + 1) * np.float32(np.pi / 8)
    return [8 * make.noise(seed, atoms) for seed in (1, 2, 3)], [make.put(axis) for axis in waves]


@kernel
def cloth(make):
    rows, columns, steps = make.pick((900, 1200, 12), (7, 10, 4))
    (y, x), shakes = np.indices((rows, columns), float), 0.25 * make.noise(1, rows, columns, 3)
    return [make.put(rest) + shakes[..., axis] for axis, rest in enumerate((x, y, 0 * x))], 30.0, 0.03125, steps


@kernel
def gray_scott(make):
    n, steps = make.pick((2000, 32), (13, 4))
    return make.uniform(1, 0.5, 1, n, n), make.uniform(2, 0, 0.5, n, n), steps


@kernel
def column_summary(make):
    rows, columns = make.pick((515_345, 90), (73, 6))
    return [make.noise(1, rows, columns) ** 2 + make.noise(2, rows, columns) * make.noise(3, columns)]


@kernel
def kalman_filter(make):
    series, length = make.pick((145_063, 200), (9, 16))
    gaps = make.put([math.nan] + [0] * 19)[make.integers(2, 20, series, length)]
    return make.noise(1, series, length) + make.noise(3, series, 1) + gaps, (0.05, 0.001), 0.3


@kernel
def mahalanobis(make):
    rows, p = make.pick((2_000_000, 30), (59, 5))
    precision = make.noise(3, p, 1) * make.noise(3, p) + make.put(np.eye(p))
    return make.uniform(1, -2, 2, rows, p), make.uniform(2, -0.5, 0.5, p), precision


@kernel
def silhouette(make):
    n, p, clusters = make.pick((10_992, 16, 10), (61, 4, 3))
    labels = make.integers(1, clusters, n)
    return make.noise(2, n, p) + 2 * make.noise(3, clusters, p)[labels], labels, clusters


@kernel
def hits(make):
    vertices, edges, steps = make.pick((916_428, 5_105_039, 10), (67, 380, 3))
    targets = make.integers(2, vertices, edges) >> make.integers(3, 6, edges)
    return make.integers(1, vertices, edges), targets, vertices, steps


@kernel
def edges_to_csr(make):
    vertices, edges = make.pick((1_632_803, 15_000_000), (39, 250))
    return make.integers(1, vertices, edges), make.integers(2, vertices, edges), vertices


@kernel
def label_propagation(make):
    vertices, reach, rounds = make.pick((334_863, 20, 6), (83, 6, 2))
    ring = np.argsort(make.integers(1, 1 << 24, vertices).tolist(), kind="stable")
    places, gaps = np.divmod(np.flatnonzero(np.array(make.integers(2, 3, vertices * reach).tolist()) == 0), reach)
    ends = np.stack([ring[places], ring[(places + gaps + 1) % vertices]], 1)
    order = ends.ravel().argsort(kind="stable")
    targets, sources = ends.ravel()[order], ends[:, ::-1].ravel()[order]
    slots = np.arange(len(targets)) - targets.searchsorted(targets)
    # The peers take a row for each vertex, padded with -1.
    neighbours = np.full((vertices, slots.max() + 1), -1)
    neighbours[targets, slots] = sources
    return make.put(neighbours), rounds


@kernel
def weisfeiler_lehman(make):
    vertices, rounds = make.pick((1_000_000, 4), (71, 2))
    _, sources, targets = make.graph(vertices)
    return sources, targets, make.integers(3, 20, vertices), rounds
