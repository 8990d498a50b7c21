//! Physics.

use std::f32::consts::PI;

use accel::Array;

use super::case::{Kernel, case, integer, tabulate, uniform, zeros};
use crate::data::noise;

pub const KERNELS: [Kernel; 20] = [
    Kernel {
        name: "seismic_wave",
        case: |size| {
            let (shape, steps) = size.pick(([370, 310, 250], 10), ([11, 9, 7], 2));
            let cells = shape.iter().product();
            let (mut before, courant) =
                (uniform(1, -1.0..1.0, cells), uniform(2, 0.05..0.1, cells));
            case(uniform(1, -1.0..1.0, cells), move |now| {
                seismic_wave(now, &mut before, &courant, shape, steps)
            })
        },
    },
    Kernel {
        name: "lennard_jones",
        case: |size| {
            let side = size.pick(83, 6);
            let (positions, neighbours) = crystal(side);
            case(vec![[0.0; 3]; positions.len()].into(), move |forces| {
                lennard_jones(&positions, &neighbours, forces, side as f32 * SPACING)
            })
        },
    },
    Kernel {
        name: "lattice_boltzmann",
        case: |size| {
            let (width, height, steps) = size.pick((3000, 1100, 10), (13, 7, 2));
            let cells = width * height;
            let fluid = tabulate(9 * cells, |i| WEIGHTS[i / cells] * (1.0 + 0.25 * noise(1, i)));
            let mut next = zeros(9 * cells);
            case(fluid, move |fluid| lattice_boltzmann(fluid, &mut next, width, height, steps))
        },
    },
    Kernel {
        name: "pendulums",
        case: |size| {
            let (count, steps) = size.pick((1_500_000, 200), (77, 20));
            let (starts, lengths) = (uniform(1, -2.0..2.0, count), uniform(2, 0.5..2.0, count));
            case(zeros(count), move |angles| pendulums(&starts, &lengths, angles, 0.01, steps))
        },
    },
    Kernel {
        name: "maxwell",
        case: |size| {
            let (nx, ny, steps) = size.pick((1500, 2500, 40), (9, 14, 4));
            let (mut hx, mut hy) = (zeros(nx * ny), zeros(nx * ny));
            let gain = uniform(2, 0.25..0.5, nx * ny);
            case(uniform(1, -1.0..1.0, nx * ny), move |ez| {
                maxwell(ez, &mut hx, &mut hy, &gain, nx, ny, steps)
            })
        },
    },
    Kernel {
        name: "coulomb_grid",
        case: |size| {
            let (atoms, shape) = size.pick((2400, (60, 70, 90)), (17, (3, 4, 5)));
            let atoms = tabulate(atoms, |a| {
                [
                    15.0 * (noise(1, a) + 1.0),
                    15.0 * (noise(2, a) + 1.0),
                    15.0 * (noise(3, a) + 1.0),
                    noise(4, a),
                ]
            });
            case(zeros(shape.0 * shape.1 * shape.2), move |potential| {
                coulomb_grid(&atoms, potential, shape, 0.5)
            })
        },
    },
    Kernel {
        name: "implicit_columns",
        case: |size| {
            let (columns, levels) = size.pick((721 * 480, 60), (23, 12));
            let (heat, mixing) =
                (uniform(1, -1.0..1.0, columns * levels), uniform(2, 0.5..2.0, columns * levels));
            let mut upper = zeros(heat.len());
            case(zeros(heat.len()), move |out| {
                implicit_columns(&heat, &mixing, &mut upper, out, levels)
            })
        },
    },
    Kernel {
        name: "advect_tracers",
        case: |size| {
            let (count, nx, ny, steps) = size.pick((5_000_000, 1440, 720, 4), (97, 12, 8, 2));
            let (u, v) = (uniform(1, -1.0..1.0, nx * ny), uniform(2, -1.0..1.0, nx * ny));
            let starts = tabulate(count, |p| {
                [
                    (noise(3, p) + 1.0) * (nx as f32 / 2.0 - 2.0) + 1.5,
                    (noise(4, p) + 1.0) * (ny as f32 / 2.0 - 2.0) + 1.5,
                ]
            });
            case(zeros(count), move |drift| advect_tracers(&starts, &u, &v, drift, nx, 0.25, steps))
        },
    },
    Kernel {
        name: "ising",
        case: |size| {
            let (side, sweeps) = size.pick((3000, 8), (14, 3));
            let draws = uniform(2, 0.0..1.0, sweeps * side * side);
            let chances =
                tabulate(5, |aligned| (-0.44 * (4.0 * aligned as f64 - 8.0)).exp() as f32);
            let spins = tabulate(side * side, |i| 2 * integer(1, 2, i) as i32 - 1);
            case(spins, move |spins| ising(spins, &draws, &chances, side))
        },
    },
    Kernel {
        name: "conjugate_gradient",
        case: |size| {
            let (shape, iterations) = size.pick(([160, 150, 130], 20), ([9, 7, 6], 5));
            let cells = shape.iter().product();
            let charge = uniform(1, -1.0..1.0, cells);
            let [mut r, mut p, mut ap] = [cells; 3].map(zeros);
            case(zeros(cells), move |x| {
                conjugate_gradient(&charge, x, &mut r, &mut p, &mut ap, shape, iterations)
            })
        },
    },
    Kernel {
        name: "elastic_forces",
        case: |size| {
            let (nodes, elements) = tetrahedra(size.pick(75, 4));
            let displacements =
                tabulate(nodes.len(), |n| [0, 1, 2].map(|axis| 0.0625 * noise(2, n * 3 + axis)));
            case(vec![[0.0; 3]; nodes.len()].into(), move |forces| {
                elastic_forces(&nodes, &elements, &displacements, forces, 1.5, 0.75)
            })
        },
    },
    Kernel {
        name: "pair_distribution",
        case: |size| {
            let (atoms, bins) = size.pick((8000, 250), (90, 12));
            let positions =
                tabulate(atoms, |a| [1, 2, 3].map(|seed| 10.0 * (noise(seed, a) + 1.0)));
            let mut counts = Array::from(vec![0; bins]);
            case(zeros(bins), move |g| pair_distribution(&positions, &mut counts, g, 20.0))
        },
    },
    Kernel {
        name: "shallow_water",
        case: |size| {
            let (nx, ny, steps) = size.pick((2400, 1500, 10), (13, 9, 4));
            let water = tabulate(nx * ny, |i| {
                [1.0 + 0.25 * noise(1, i), 0.5 * noise(2, i), 0.5 * noise(3, i)]
            });
            let mut next = Array::from(vec![[0.0; 3]; nx * ny]);
            case(water, move |water| shallow_water(water, &mut next, nx, ny, steps))
        },
    },
    Kernel {
        name: "boris_push",
        case: |size| {
            let (count, nx, ny) = size.pick((12_000_000, 512, 256), (87, 8, 4));
            let vectors = |seed, length| {
                tabulate(length, |i| [0, 1, 2].map(|axis| noise(seed, i * 3 + axis)))
            };
            let (electric, magnetic) = (vectors(1, nx * ny), vectors(2, nx * ny));
            let mut positions = tabulate(count, |p| {
                [(noise(3, p) + 1.0) * (nx as f32 / 2.0), (noise(4, p) + 1.0) * (ny as f32 / 2.0)]
            });
            case(vectors(5, count), move |velocities| {
                boris_push(&electric, &magnetic, &mut positions, velocities, (nx, ny), 0.25)
            })
        },
    },
    Kernel {
        name: "sph_density",
        case: |size| {
            let side = size.pick(85, 10);
            let (positions, starts, cells) = binned_fluid(side, 2.5);
            let masses = uniform(2, 0.5..1.5, positions.len());
            case(zeros(positions.len()), move |densities| {
                sph_density(&positions, &masses, &starts, densities, cells, 2.5)
            })
        },
    },
    Kernel {
        name: "neutron_transport",
        case: |size| {
            let (neutrons, bins) = size.pick((3_000_000, 200), (500, 12));
            let seeds = tabulate(neutrons, |n| 1 + integer(1, 1 << 24, n));
            case(vec![0; bins].into(), move |absorbed| {
                neutron_transport(&seeds, absorbed, 8.0, 0.25)
            })
        },
    },
    Kernel {
        name: "stable_fluid",
        case: |size| {
            let (nx, ny, iterations) = size.pick((2560, 1440, 30), (15, 10, 4));
            let [u0, v0] = [1, 2].map(|seed| uniform(seed, -1.0..1.0, nx * ny));
            let [divergence, pressure, next] = [nx * ny; 3].map(zeros);
            let mut solver = FluidSolver { divergence, pressure, next, nx, ny, iterations };
            let mut v = zeros(nx * ny);
            case(zeros(nx * ny), move |u| solver.step(&u0, &v0, u, &mut v, 0.5))
        },
    },
    Kernel {
        name: "structure_factor",
        case: |size| {
            let (atoms, side) = size.pick((32_000, 25usize), (70, 4));
            let positions = tabulate(atoms, |a| [1, 2, 3].map(|seed| 8.0 * noise(seed, a)));
            let waves = tabulate(side.pow(3), |k| {
                [k / (side * side), k / side % side, k % side].map(|n| (n + 1) as f32 * (PI / 8.0))
            });
            case(zeros(waves.len()), move |s| structure_factor(&positions, &waves, s))
        },
    },
    Kernel {
        name: "cloth",
        case: |size| {
            let (rows, columns, steps) = size.pick((900, 1200, 12), (7, 10, 4));
            let mut positions = tabulate(rows * columns, |p| {
                let rest = [(p % columns) as f32, (p / columns) as f32, 0.0];
                [0, 1, 2].map(|axis| rest[axis] + 0.25 * noise(1, p * 3 + axis))
            });
            case(vec![[0.0; 3]; rows * columns].into(), move |velocities| {
                cloth(&mut positions, velocities, columns, 30.0, 0.03125, steps)
            })
        },
    },
    Kernel {
        name: "gray_scott",
        case: |size| {
            let (n, steps) = size.pick((2000, 32), (13, 4));
            let mut u = uniform(1, 0.5..1.0, n * n);
            let (mut next_u, mut next_v) = (zeros(n * n), zeros(n * n));
            case(uniform(2, 0.0..0.5, n * n), move |v| {
                gray_scott(&mut u, v, &mut next_u, &mut next_v, n, steps)
            })
        },
    },
];

/// The acoustic wave equation, of fourth order in space. `courant` holds the square of each cell's number.
#[accel::kernels]
fn seismic_wave(
    now: &mut Array<f32>,
    before: &mut Array<f32>,
    courant: &Array<f32>,
    shape: [usize; 3],
    steps: usize,
) {
    let [nx, ny, nz] = shape;
    let plane = nx * ny;
    for _ in 0..steps {
        for z in 2..nz - 2 {
            for y in 2..ny - 2 {
                for x in 2..nx - 2 {
                    let i = z * plane + y * nx + x;
                    let ring = |r: usize| {
                        (now[i - r] + now[i + r])
                            + (now[i - r * nx] + now[i + r * nx])
                            + (now[i - r * plane] + now[i + r * plane])
                    };
                    let laplacian = -7.5 * now[i] + 4.0 / 3.0 * ring(1) - 1.0 / 12.0 * ring(2);
                    before[i] = 2.0 * now[i] - before[i] + courant[i] * laplacian;
                }
            }
        }
        std::mem::swap(now, before);
    }
}

const SPACING: f32 = 1.125;
const CUTOFF: f32 = 2.5;

/// A shaken cubic lattice in a periodic box, and the 56 nearest neighbours of each atom.
fn crystal(side: usize) -> (Array<[f32; 3]>, Array<u32>) {
    let site = |atom: usize| [atom / (side * side), atom / side % side, atom % side];
    let positions = tabulate(side.pow(3), |atom| {
        [0, 1, 2].map(|axis| site(atom)[axis] as f32 * SPACING + 0.0625 * noise(1, atom * 3 + axis))
    });
    let shifts: Vec<[isize; 3]> = (0..125)
        .map(|i| [i / 25 - 2, i / 5 % 5 - 2, i % 5 - 2])
        .filter(|[a, b, c]| (1..=5).contains(&(a * a + b * b + c * c)))
        .collect();
    let neighbours = tabulate(positions.len() * shifts.len(), |i| {
        let (site, shift) = (site(i / shifts.len()), shifts[i % shifts.len()]);
        let moved = |axis: usize| (site[axis] + side).wrapping_add_signed(shift[axis]) % side;
        ((moved(0) * side + moved(1)) * side + moved(2)) as u32
    });
    (positions, neighbours)
}

/// The force on each atom from those in its neighbour list, by their nearest images.
#[accel::kernels]
fn lennard_jones(
    positions: &Array<[f32; 3]>,
    neighbours: &Array<u32>,
    forces: &mut Array<[f32; 3]>,
    box_side: f32,
) {
    let per_atom = neighbours.len() / positions.len();
    for (atom, list) in neighbours.chunks_exact(per_atom).enumerate() {
        let mut force = [0.0; 3];
        for &other in list {
            let mut apart = [0.0; 3];
            for (axis, gap) in apart.iter_mut().enumerate() {
                let direct = positions[atom][axis] - positions[other as usize][axis];
                *gap = direct - box_side * (direct / box_side).round();
            }
            let r2: f32 = apart.iter().map(|gap| gap * gap).sum();
            if r2 < CUTOFF * CUTOFF {
                let inverse = 1.0 / r2;
                let sixth = inverse * inverse * inverse;
                let strength = 24.0 * inverse * sixth * (2.0 * sixth - 1.0);
                for (total, gap) in force.iter_mut().zip(apart) {
                    *total += strength * gap;
                }
            }
        }
        forces[atom] = force;
    }
}

const EAST: [i32; 9] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
const NORTH: [i32; 9] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
const WEIGHTS: [f32; 9] =
    [4. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 36., 1. / 36., 1. / 36., 1. / 36.];
const RELAXATION: f32 = 1.2;

/// D2Q9 flow on a torus, with a plane for each direction.
#[accel::kernels]
fn lattice_boltzmann(
    fluid: &mut Array<f32>,
    next: &mut Array<f32>,
    width: usize,
    height: usize,
    steps: usize,
) {
    for _ in 0..steps {
        for y in 0..height {
            for x in 0..width {
                let mut f = [0.0; 9];
                let (mut density, mut ux, mut uy) = (0.0, 0.0, 0.0);
                for q in 0..9 {
                    let column = ((x + width) as i32 - EAST[q]) as usize % width;
                    let row = ((y + height) as i32 - NORTH[q]) as usize % height;
                    f[q] = fluid[(q * height + row) * width + column];
                    density += f[q];
                    ux += f[q] * EAST[q] as f32;
                    uy += f[q] * NORTH[q] as f32;
                }
                ux /= density;
                uy /= density;
                for q in 0..9 {
                    let along = EAST[q] as f32 * ux + NORTH[q] as f32 * uy;
                    let shape = 1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy);
                    let equilibrium = WEIGHTS[q] * density * shape;
                    next[(q * height + y) * width + x] = f[q] + RELAXATION * (equilibrium - f[q]);
                }
            }
        }
        std::mem::swap(fluid, next);
    }
}

/// Lets an ensemble of damped pendulums swing from rest, by the semi-implicit Euler method.
#[accel::kernels]
fn pendulums(
    starts: &Array<f32>,
    lengths: &Array<f32>,
    angles: &mut Array<f32>,
    dt: f32,
    steps: usize,
) {
    for ((end, &start), &length) in angles.iter_mut().zip(starts.iter()).zip(lengths.iter()) {
        let stiffness = 9.81 / length;
        let (mut angle, mut speed) = (start, 0.0);
        for _ in 0..steps {
            speed -= dt * (stiffness * angle.sin() + 0.1 * speed);
            angle += dt * speed;
        }
        *end = angle;
    }
}

/// Yee's scheme for a transverse magnetic wave.
#[accel::kernels]
fn maxwell(
    ez: &mut Array<f32>,
    hx: &mut Array<f32>,
    hy: &mut Array<f32>,
    gain: &Array<f32>,
    nx: usize,
    ny: usize,
    steps: usize,
) {
    for _ in 0..steps {
        for i in 0..nx - 1 {
            for j in 0..ny - 1 {
                hx[i * ny + j] -= 0.5 * (ez[i * ny + j + 1] - ez[i * ny + j]);
                hy[i * ny + j] += 0.5 * (ez[(i + 1) * ny + j] - ez[i * ny + j]);
            }
        }
        for i in 1..nx - 1 {
            for j in 1..ny - 1 {
                let k = i * ny + j;
                ez[k] += gain[k] * (hy[k] - hy[k - ny] - (hx[k] - hx[k - 1]));
            }
        }
    }
}

/// The softened potential of point charges, on a lattice around a molecule.
#[accel::kernels]
fn coulomb_grid(
    atoms: &Array<[f32; 4]>,
    potential: &mut Array<f32>,
    shape: (usize, usize, usize),
    spacing: f32,
) {
    let (_, ny, nx) = shape;
    for (cell, value) in potential.iter_mut().enumerate() {
        let x = (cell % nx) as f32 * spacing;
        let y = (cell / nx % ny) as f32 * spacing;
        let z = (cell / (nx * ny)) as f32 * spacing;
        *value = atoms
            .iter()
            .map(|&[ax, ay, az, charge]| {
                charge / ((x - ax).powi(2) + (y - ay).powi(2) + (z - az).powi(2) + 0.25).sqrt()
            })
            .sum();
    }
}

/// An implicit step of vertical mixing in each column of an atmosphere, by Thomas's algorithm. The layout is level, column.
#[accel::kernels]
fn implicit_columns(
    heat: &Array<f32>,
    mixing: &Array<f32>,
    upper: &mut Array<f32>,
    out: &mut Array<f32>,
    levels: usize,
) {
    let columns = heat.len() / levels;
    for c in 0..columns {
        let (mut last_upper, mut last) = (0.0, 0.0);
        for k in 0..levels {
            let i = k * columns + c;
            let pivot = 1.0 + 2.0 * mixing[i] + mixing[i] * last_upper;
            last_upper = -mixing[i] / pivot;
            last = (heat[i] + mixing[i] * last) / pivot;
            upper[i] = last_upper;
            out[i] = last;
        }
        for k in (0..levels - 1).rev() {
            let i = k * columns + c;
            last = out[i] - upper[i] * last;
            out[i] = last;
        }
    }
}

fn sample(field: &[f32], nx: usize, x: f32, y: f32) -> f32 {
    let (i, j) = (x as usize, y as usize);
    let (a, b) = (x - i as f32, y - j as f32);
    let k = j * nx + i;
    (1.0 - b) * ((1.0 - a) * field[k] + a * field[k + 1])
        + b * ((1.0 - a) * field[k + nx] + a * field[k + nx + 1])
}

/// How far a steady flow carries each tracer.
#[accel::kernels]
fn advect_tracers(
    starts: &Array<[f32; 2]>,
    u: &Array<f32>,
    v: &Array<f32>,
    drift: &mut Array<f32>,
    nx: usize,
    dt: f32,
    steps: usize,
) {
    for p in 0..starts.len() {
        let [x0, y0] = starts[p];
        let (mut x, mut y) = (x0, y0);
        for _ in 0..steps {
            let (east, north) = (sample(u, nx, x, y), sample(v, nx, x, y));
            x += dt * east;
            y += dt * north;
        }
        drift[p] = ((x - x0) * (x - x0) + (y - y0) * (y - y0)).sqrt();
    }
}

/// Metropolis sweeps of a periodic lattice, one colour of the chessboard at a time.
///
/// `draws` has a random number for each site and sweep. `chances` is indexed by the count of aligned neighbours.
#[accel::kernels]
fn ising(spins: &mut Array<i32>, draws: &Array<f32>, chances: &Array<f32>, n: usize) {
    for sweep in 0..draws.len() / (n * n) {
        for colour in 0..2 {
            for i in 0..n {
                for j in ((i + colour) % 2..n).step_by(2) {
                    let field = spins[(i + 1) % n * n + j]
                        + spins[(i + n - 1) % n * n + j]
                        + spins[i * n + (j + 1) % n]
                        + spins[i * n + (j + n - 1) % n];
                    let aligned = (spins[i * n + j] * field + 4) / 2;
                    if draws[(sweep * n + i) * n + j] < chances[aligned as usize] {
                        spins[i * n + j] *= -1;
                    }
                }
            }
        }
    }
}

/// Solves the screened Poisson equation in a grounded box, with no stored matrix.
#[accel::kernels]
fn conjugate_gradient(
    charge: &Array<f32>,
    x: &mut Array<f32>,
    r: &mut Array<f32>,
    p: &mut Array<f32>,
    ap: &mut Array<f32>,
    shape: [usize; 3],
    iterations: usize,
) {
    let [nx, ny, nz] = shape;
    x.fill(0.0);
    r.copy_from_slice(charge);
    p.copy_from_slice(charge);
    let mut rr: f32 = r.iter().map(|v| v * v).sum();
    for _ in 0..iterations {
        for k in 0..nz {
            for j in 0..ny {
                for i in 0..nx {
                    let c = (k * ny + j) * nx + i;
                    let mut sum = 6.25 * p[c];
                    if i > 0 {
                        sum -= p[c - 1];
                    }
                    if i + 1 < nx {
                        sum -= p[c + 1];
                    }
                    if j > 0 {
                        sum -= p[c - nx];
                    }
                    if j + 1 < ny {
                        sum -= p[c + nx];
                    }
                    if k > 0 {
                        sum -= p[c - nx * ny];
                    }
                    if k + 1 < nz {
                        sum -= p[c + nx * ny];
                    }
                    ap[c] = sum;
                }
            }
        }
        let alpha = rr / p.iter().zip(ap.iter()).map(|(a, b)| a * b).sum::<f32>();
        let mut next_rr = 0.0;
        for c in 0..x.len() {
            x[c] += alpha * p[c];
            r[c] -= alpha * ap[c];
            next_rr += r[c] * r[c];
        }
        let beta = next_rr / rr;
        for (direction, residual) in p.iter_mut().zip(r.iter()) {
            *direction = residual + beta * *direction;
        }
        rr = next_rr;
    }
}

/// The nodes of a shaken cubic grid, and six tetrahedra for each of its cubes.
fn tetrahedra(side: usize) -> (Array<[f32; 3]>, Array<[u32; 4]>) {
    let (strides, cubes) = ([side * side, side, 1], side - 1);
    let nodes = tabulate(side.pow(3), |n| {
        [0, 1, 2].map(|axis| (n / strides[axis] % side) as f32 + 0.125 * noise(1, n * 3 + axis))
    });
    let elements = tabulate(6 * cubes.pow(3), |e| {
        let cube = e / 6;
        let corner = (cube / (cubes * cubes) * side + cube / cubes % cubes) * side + cube % cubes;
        let (a, b) = [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)][e % 6];
        [0, strides[a], strides[a] + strides[b], strides.iter().sum()]
            .map(|step| (corner + step) as u32)
    });
    (nodes, elements)
}

fn minus(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// Assembles the nodal forces of linear elastic tetrahedra. `lambda` and `mu` are Lamé's parameters.
#[accel::kernels]
fn elastic_forces(
    nodes: &Array<[f32; 3]>,
    elements: &Array<[u32; 4]>,
    displacements: &Array<[f32; 3]>,
    forces: &mut Array<[f32; 3]>,
    lambda: f32,
    mu: f32,
) {
    forces.fill([0.0; 3]);
    for element in elements.iter() {
        let origin = nodes[element[0] as usize];
        let a = minus(nodes[element[1] as usize], origin);
        let b = minus(nodes[element[2] as usize], origin);
        let c = minus(nodes[element[3] as usize], origin);
        // The gradients of the shape functions, times the determinant.
        let normals = [cross(minus(c, a), minus(b, a)), cross(b, c), cross(c, a), cross(a, b)];
        let determinant = dot(a, normals[1]);

        let mut gradient = [[0.0f32; 3]; 3];
        for (&node, normal) in element.iter().zip(&normals) {
            for i in 0..3 {
                for j in 0..3 {
                    gradient[i][j] += displacements[node as usize][i] * normal[j] / determinant;
                }
            }
        }
        let dilation = gradient[0][0] + gradient[1][1] + gradient[2][2];
        let mut stress = [[0.0f32; 3]; 3];
        for i in 0..3 {
            for j in 0..3 {
                stress[i][j] = mu * (gradient[i][j] + gradient[j][i]);
            }
            stress[i][i] += lambda * dilation;
        }
        for (&node, &normal) in element.iter().zip(&normals) {
            for i in 0..3 {
                forces[node as usize][i] -= dot(stress[i], normal) * determinant.signum() / 6.0;
            }
        }
    }
}

/// The radial distribution function of atoms in a periodic box, out to half its side.
#[accel::kernels]
fn pair_distribution(
    positions: &Array<[f32; 3]>,
    counts: &mut Array<u32>,
    g: &mut Array<f32>,
    box_side: f32,
) {
    let (n, bins) = (positions.len(), counts.len());
    let dr = 0.5 * box_side / bins as f32;
    counts.fill(0);
    for i in 0..n {
        for j in i + 1..n {
            let mut r2 = 0.0;
            for gap in minus(positions[i], positions[j]) {
                r2 += (gap - box_side * (gap / box_side).round()).powi(2);
            }
            let bin = (r2.sqrt() / dr) as usize;
            if bin < bins {
                counts[bin] += 1;
            }
        }
    }
    let pair_density = (n * (n - 1) / 2) as f32 / box_side.powi(3);
    for (bin, value) in g.iter_mut().enumerate() {
        let k = bin as f32;
        let shell = 4.0 / 3.0 * PI * (3.0 * k * (k + 1.0) + 1.0) * dr.powi(3);
        *value = counts[bin] as f32 / (pair_density * shell);
    }
}

const GRAVITY: f32 = 9.81;

fn wave_speed(cell: [f32; 3], axis: usize) -> f32 {
    (cell[axis] / cell[0]).abs() + (GRAVITY * cell[0]).sqrt()
}

fn flux(cell: [f32; 3], axis: usize) -> [f32; 3] {
    let velocity = cell[axis] / cell[0];
    let mut flux = cell.map(|conserved| conserved * velocity);
    flux[axis] += 0.5 * GRAVITY * cell[0] * cell[0];
    flux
}

/// The flux through the face between two cells. `axis` is 1 for x and 2 for y.
fn rusanov(left: [f32; 3], right: [f32; 3], axis: usize) -> [f32; 3] {
    let speed = wave_speed(left, axis).max(wave_speed(right, axis));
    let (a, b) = (flux(left, axis), flux(right, axis));
    std::array::from_fn(|k| 0.5 * (a[k] + b[k] - speed * (right[k] - left[k])))
}

/// Finite volumes on a torus, with each time step set by the fastest wave. A cell holds its depth and two momenta.
#[accel::kernels]
fn shallow_water(
    water: &mut Array<[f32; 3]>,
    next: &mut Array<[f32; 3]>,
    nx: usize,
    ny: usize,
    steps: usize,
) {
    for _ in 0..steps {
        let fastest = water
            .iter()
            .map(|&cell| wave_speed(cell, 1).max(wave_speed(cell, 2)))
            .fold(0.0, f32::max);
        let dt = 0.4 / fastest;
        for j in 0..ny {
            for i in 0..nx {
                let here = water[j * nx + i];
                let west = rusanov(water[j * nx + (i + nx - 1) % nx], here, 1);
                let east = rusanov(here, water[j * nx + (i + 1) % nx], 1);
                let south = rusanov(water[(j + ny - 1) % ny * nx + i], here, 2);
                let north = rusanov(here, water[(j + 1) % ny * nx + i], 2);
                for k in 0..3 {
                    next[j * nx + i][k] = here[k] - dt * (east[k] - west[k] + north[k] - south[k]);
                }
            }
        }
        std::mem::swap(water, next);
    }
}

fn add_scaled(a: [f32; 3], scale: f32, b: [f32; 3]) -> [f32; 3] {
    [a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]]
}

/// The push of a particle-in-cell code on a periodic grid, for a charge-to-mass ratio of 1.
#[accel::kernels]
fn boris_push(
    electric: &Array<[f32; 3]>,
    magnetic: &Array<[f32; 3]>,
    positions: &mut Array<[f32; 2]>,
    velocities: &mut Array<[f32; 3]>,
    grid: (usize, usize),
    dt: f32,
) {
    let (nx, ny) = grid;
    for (position, velocity) in positions.iter_mut().zip(velocities.iter_mut()) {
        let [x, y] = *position;
        let (mut e, mut b) = ([0.0; 3], [0.0; 3]);
        for (dj, wy) in [(0, 1.0 - y.fract()), (1, y.fract())] {
            for (di, wx) in [(0, 1.0 - x.fract()), (1, x.fract())] {
                let node = (y as usize + dj) % ny * nx + (x as usize + di) % nx;
                e = add_scaled(e, wx * wy, electric[node]);
                b = add_scaled(b, wx * wy, magnetic[node]);
            }
        }
        let t = b.map(|component| 0.5 * dt * component);
        let kicked = add_scaled(*velocity, 0.5 * dt, e);
        let halfway = add_scaled(kicked, 1.0, cross(kicked, t));
        let rotated = add_scaled(kicked, 2.0 / (1.0 + dot(t, t)), cross(halfway, t));
        *velocity = add_scaled(rotated, 0.5 * dt, e);
        position[0] = (x + dt * velocity[0]).rem_euclid(nx as f32);
        position[1] = (y + dt * velocity[1]).rem_euclid(ny as f32);
    }
}

/// A shaken cube of particles sorted by cell, where each cell's particles start, and the cells along an edge.
fn binned_fluid(side: usize, cell_side: f32) -> (Array<[f32; 3]>, Array<u32>, usize) {
    let (strides, cells) = ([side * side, side, 1], (side as f32 / cell_side).ceil() as usize);
    let cell = |p: &[f32; 3]| p.iter().fold(0, |cell, x| cell * cells + (x / cell_side) as usize);
    let mut positions: Vec<[f32; 3]> = (0..side.pow(3))
        .map(|n| {
            [0, 1, 2]
                .map(|axis| (n / strides[axis] % side) as f32 + 0.5 + 0.25 * noise(1, n * 3 + axis))
        })
        .collect();
    positions.sort_by_key(cell);
    let starts = tabulate(cells.pow(3) + 1, |c| positions.partition_point(|p| cell(p) < c) as u32);
    (positions.into(), starts, cells)
}

/// The density at each particle of a fluid, by Wendland's kernel over the 27 cells around it.
#[accel::kernels]
fn sph_density(
    positions: &Array<[f32; 3]>,
    masses: &Array<f32>,
    starts: &Array<u32>,
    densities: &mut Array<f32>,
    cells: usize,
    support: f32,
) {
    let norm = 21.0 / (2.0 * PI * support.powi(3));
    for (density, &here) in densities.iter_mut().zip(positions.iter()) {
        let [cx, cy, cz] = here.map(|x| (x / support) as usize);
        let mut sum = 0.0;
        for i in cx.saturating_sub(1)..(cx + 2).min(cells) {
            for j in cy.saturating_sub(1)..(cy + 2).min(cells) {
                for k in cz.saturating_sub(1)..(cz + 2).min(cells) {
                    let cell = (i * cells + j) * cells + k;
                    for other in starts[cell] as usize..starts[cell + 1] as usize {
                        let apart = minus(here, positions[other]);
                        let q = dot(apart, apart).sqrt() / support;
                        if q < 1.0 {
                            sum += masses[other] * (1.0 - q).powi(4) * (1.0 + 4.0 * q);
                        }
                    }
                }
            }
        }
        *density = norm * sum;
    }
}

struct Xorshift(u32);

impl Xorshift {
    /// A random number above 0, and at most 1.
    fn draw(&mut self) -> f32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 17;
        self.0 ^= self.0 << 5;
        ((self.0 >> 8) + 1) as f32 / 16_777_216.0
    }
}

/// Follows each neutron of a beam through a shield, and tallies the depths of absorption. Lengths are in mean free paths.
#[accel::kernels]
fn neutron_transport(seeds: &Array<u32>, absorbed: &mut Array<i32>, thickness: f32, capture: f32) {
    let bins = absorbed.len();
    absorbed.fill(0);
    for &seed in seeds.iter() {
        let mut random = Xorshift(seed);
        let (mut depth, mut cosine) = (0.0, 1.0);
        loop {
            depth -= cosine * random.draw().ln();
            if depth < 0.0 || depth >= thickness {
                break;
            }
            if random.draw() < capture {
                absorbed[((depth / thickness * bins as f32) as usize).min(bins - 1)] += 1;
                break;
            }
            cosine = 2.0 * random.draw() - 1.0;
        }
    }
}

struct FluidSolver {
    divergence: Array<f32>,
    pressure: Array<f32>,
    next: Array<f32>,
    nx: usize,
    ny: usize,
    iterations: usize,
}

impl FluidSolver {
    /// Stam's step of an incompressible flow: semi-Lagrangian advection, then a pressure projection. The walls stay at zero.
    #[accel::kernels]
    fn step(
        &mut self,
        u0: &Array<f32>,
        v0: &Array<f32>,
        u: &mut Array<f32>,
        v: &mut Array<f32>,
        dt: f32,
    ) {
        let (nx, ny) = (self.nx, self.ny);
        for j in 1..ny - 1 {
            for i in 1..nx - 1 {
                let c = j * nx + i;
                let x = (i as f32 - dt * u0[c]).clamp(0.5, nx as f32 - 1.5);
                let y = (j as f32 - dt * v0[c]).clamp(0.5, ny as f32 - 1.5);
                u[c] = sample(u0, nx, x, y);
                v[c] = sample(v0, nx, x, y);
            }
        }
        for j in 1..ny - 1 {
            for c in j * nx + 1..(j + 1) * nx - 1 {
                self.divergence[c] = 0.5 * (u[c + 1] - u[c - 1] + v[c + nx] - v[c - nx]);
            }
        }
        self.pressure.fill(0.0);
        for _ in 0..self.iterations {
            let p = &self.pressure;
            for j in 1..ny - 1 {
                for i in 1..nx - 1 {
                    let c = j * nx + i;
                    self.next[c] =
                        0.25 * (p[c - 1] + p[c + 1] + p[c - nx] + p[c + nx] - self.divergence[c]);
                }
            }
            std::mem::swap(&mut self.pressure, &mut self.next);
        }
        for j in 1..ny - 1 {
            for i in 1..nx - 1 {
                let c = j * nx + i;
                u[c] -= 0.5 * (self.pressure[c + 1] - self.pressure[c - 1]);
                v[c] -= 0.5 * (self.pressure[c + nx] - self.pressure[c - nx]);
            }
        }
    }
}

/// The static structure factor of identical atoms, at each wave vector.
#[accel::kernels]
fn structure_factor(positions: &Array<[f32; 3]>, waves: &Array<[f32; 3]>, s: &mut Array<f32>) {
    for (intensity, &k) in s.iter_mut().zip(waves.iter()) {
        let (mut re, mut im) = (0.0, 0.0);
        for &r in positions.iter() {
            let (sin, cos) = dot(k, r).sin_cos();
            re += cos;
            im += sin;
        }
        *intensity = (re * re + im * im) / positions.len() as f32;
    }
}

/// The row and column offsets of a particle's structural and shear springs.
const SPRINGS: [(i32, i32); 8] =
    [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)];

/// A damped sheet of unit masses and springs, pinned along its first row, by the semi-implicit Euler method.
#[accel::kernels]
fn cloth(
    positions: &mut Array<[f32; 3]>,
    velocities: &mut Array<[f32; 3]>,
    columns: usize,
    stiffness: f32,
    dt: f32,
    steps: usize,
) {
    let rows = positions.len() / columns;
    for _ in 0..steps {
        for row in 1..rows {
            for column in 0..columns {
                let p = row * columns + column;
                let mut force = add_scaled([0.0, 0.0, -GRAVITY], -0.5, velocities[p]);
                for (down, across) in SPRINGS {
                    let (r, c) = (row as i32 + down, column as i32 + across);
                    if r >= rows as i32 || c < 0 || c >= columns as i32 {
                        continue;
                    }
                    let apart = minus(positions[r as usize * columns + c as usize], positions[p]);
                    let rest = ((down * down + across * across) as f32).sqrt();
                    let length = dot(apart, apart).sqrt();
                    force = add_scaled(force, stiffness * (1.0 - rest / length), apart);
                }
                velocities[p] = add_scaled(velocities[p], dt, force);
            }
        }
        for (position, &velocity) in positions.iter_mut().zip(velocities.iter()) {
            *position = add_scaled(*position, dt, velocity);
        }
    }
}

const FEED: f32 = 0.055;
const KILL: f32 = 0.062;

/// The nine-point Laplacian of a periodic square.
fn laplacian(field: &[f32], n: usize, i: usize, j: usize) -> f32 {
    let (above, here, below) = ((i + n - 1) % n * n, i * n, (i + 1) % n * n);
    let (left, right) = ((j + n - 1) % n, (j + 1) % n);
    let sides = field[above + j] + field[below + j] + field[here + left] + field[here + right];
    let corners =
        field[above + left] + field[above + right] + field[below + left] + field[below + right];
    0.2 * sides + 0.05 * corners - field[here + j]
}

/// The reaction and diffusion of two species on a torus.
#[accel::kernels]
fn gray_scott(
    u: &mut Array<f32>,
    v: &mut Array<f32>,
    next_u: &mut Array<f32>,
    next_v: &mut Array<f32>,
    n: usize,
    steps: usize,
) {
    for _ in 0..steps {
        for (i, (row_u, row_v)) in next_u.chunks_mut(n).zip(next_v.chunks_mut(n)).enumerate() {
            for j in 0..n {
                let (a, b) = (u[i * n + j], v[i * n + j]);
                let reaction = a * b * b;
                row_u[j] = a + 0.8 * laplacian(u, n, i, j) - reaction + FEED * (1.0 - a);
                row_v[j] = b + 0.4 * laplacian(v, n, i, j) + reaction - (FEED + KILL) * b;
            }
        }
        std::mem::swap(u, next_u);
        std::mem::swap(v, next_v);
    }
}
