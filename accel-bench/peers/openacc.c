// The OpenACC peer of the suite: `parallel loop` on data that is on the device, queued without waiting.
#include "suite.h"

#include <openacc.h>

#define PRAGMA(text) _Pragma(#text)
#define PARALLEL(clauses, ...) PRAGMA(acc parallel loop clauses vector_length(128) deviceptr(__VA_ARGS__) async)
// GCC's default grid is too small to hide the latency of memory.
#define EACH(count, ...) PARALLEL(gang vector num_gangs(gangs(count)), __VA_ARGS__)
#define EACH_PAIR(count, ...) PARALLEL(gang vector collapse(2) num_gangs(gangs(count)), __VA_ARGS__)
#define ARRAY(type, name, at) type *restrict name = r->arrays[at]
#define WORKLOAD(name) static void name(const Request *r)

static int gangs(size_t count) { return count < 128 * 65536 ? (count + 127) / 128 : 65536; }
static void wait_for_device(void) { acc_wait_all(); }
static void *scratch;

#define STREAM(name, item)                                                 \
    WORKLOAD(name) {                                                       \
        ARRAY(float, a, 0); ARRAY(float, b, 1); ARRAY(float, c, 2);        \
        unsigned n = r->sizes[0];                                          \
        EACH(n, a, b, c)                                                   \
        for (unsigned i = 0; i < n; i++) a[i] = item;                      \
    }
STREAM(copy, b[i])
STREAM(scale, 3.0f * b[i])
STREAM(add, b[i] + c[i])
STREAM(triad, b[i] + 3.0f * c[i])

// Each gang reduces a run of its own, since GCC combines gangs one compare-and-swap at a time.
#define DOT(type)                                                                       \
    static type dot_##type(const type *x, const type *y, unsigned n) {                  \
        enum { GANGS = 2048 };                                                          \
        type *parts = scratch, all[GANGS], total = 0;                                   \
        unsigned run = (n / GANGS + 128) & ~127u;                                       \
        PARALLEL(gang num_gangs(GANGS), x, y, parts)                                    \
        for (unsigned gang = 0; gang < GANGS; gang++) {                                 \
            unsigned end = (gang + 1) * run < n ? (gang + 1) * run : n;                 \
            type sum = 0;                                                               \
            PRAGMA(acc loop vector reduction(+ : sum))                                  \
            for (unsigned i = gang * run; i < end; i++) sum += x[i] * y[i];             \
            parts[gang] = sum;                                                          \
        }                                                                               \
        acc_wait_all();                                                                 \
        acc_memcpy_from_device(all, parts, sizeof all);                                 \
        for (unsigned gang = 0; gang < GANGS; gang++) total += all[gang];               \
        return total;                                                                   \
    }
DOT(float)
DOT(double)

WORKLOAD(dot) {
    float total = dot_float(r->arrays[1], r->arrays[2], r->sizes[0]);
    acc_memcpy_to_device(r->arrays[0], &total, sizeof total);
}

WORKLOAD(stencil_2d) {
    ARRAY(float, out, 0); ARRAY(float, u, 1);
    unsigned w = r->sizes[0], h = r->sizes[1];
    PARALLEL(gang num_gangs(h - 2), out, u)
    for (unsigned y = 1; y < h - 1; y++) {
#pragma acc loop vector
        for (unsigned i = y * w + 1; i < y * w + w - 1; i++) out[i] = 0.2f * (u[i] + u[i - 1] + u[i + 1] + u[i - w] + u[i + w]);
    }
}

WORKLOAD(stencil_3d) {
    ARRAY(float, out, 0); ARRAY(float, u, 1);
    unsigned n = r->sizes[0];
    PARALLEL(gang collapse(2) num_gangs(32768), out, u)
    for (unsigned z = 1; z < n - 1; z++)
        for (unsigned y = 1; y < n - 1; y++) {
            unsigned row = (z * n + y) * n;
#pragma acc loop vector
            for (unsigned i = row + 1; i < row + n - 1; i++)
                out[i] = u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n] - 6.0f * u[i];
        }
}

WORKLOAD(transpose) {
    ARRAY(float, to, 0); ARRAY(float, from, 1);
    unsigned w = r->sizes[0], h = r->sizes[1];
    PARALLEL(gang num_gangs(w), to, from)
    for (unsigned x = 0; x < w; x++) {
#pragma acc loop vector
        for (unsigned y = 0; y < h; y++) to[x * h + y] = from[y * w + x];
    }
}

#define PRODUCT(name, type, start, step)                                   \
    WORKLOAD(name) {                                                       \
        ARRAY(type, c, 0); ARRAY(type, a, 1); ARRAY(type, b, 2);           \
        unsigned n = r->sizes[0];                                          \
        EACH_PAIR(n * n, a, b, c)                                          \
        for (unsigned i = 0; i < n; i++)                                   \
            for (unsigned j = 0; j < n; j++) {                             \
                type total = start;                                        \
                PRAGMA(acc loop seq)                                       \
                for (unsigned k = 0; k < n; k++) {                         \
                    type x = a[i * n + k], y = b[k * n + j];               \
                    total = step;                                          \
                }                                                          \
                c[i * n + j] = total;                                      \
            }                                                              \
    }
PRODUCT(matmul_f32, float, 0, total + x * y)
PRODUCT(matmul_f64, double, 0, total + x * y)
PRODUCT(min_plus, float, INFINITY, x + y < total ? x + y : total)

WORKLOAD(matrix_vector) {
    ARRAY(float, y, 0); ARRAY(float, a, 1); ARRAY(float, x, 2);
    unsigned h = r->sizes[0], w = r->sizes[1];
    // One warp a row, which GCC reduces by shuffles.
#pragma acc parallel loop gang num_gangs(h) vector_length(32) deviceptr(y, a, x) async
    for (unsigned i = 0; i < h; i++) {
        float sum = 0;
#pragma acc loop vector reduction(+ : sum)
        for (unsigned j = 0; j < w; j++) sum += a[i * w + j] * x[j];
        y[i] = sum;
    }
}

WORKLOAD(softmax) {
    ARRAY(float, y, 0); ARRAY(float, x, 1);
    unsigned h = r->sizes[0], w = r->sizes[1];
#pragma acc parallel loop gang num_gangs(h) vector_length(32) deviceptr(y, x) async
    for (unsigned i = 0; i < h; i++) {
        float most = -INFINITY, sum = 0;
#pragma acc loop vector reduction(max : most)
        for (unsigned j = 0; j < w; j++) most = x[i * w + j] > most ? x[i * w + j] : most;
#pragma acc loop vector reduction(+ : sum)
        for (unsigned j = 0; j < w; j++) sum += y[i * w + j] = expf(x[i * w + j] - most);
#pragma acc loop vector
        for (unsigned j = 0; j < w; j++) y[i * w + j] /= sum;
    }
}

WORKLOAD(small_matrices) {
    ARRAY(float, c, 0); ARRAY(float, a, 1); ARRAY(float, b, 2);
    unsigned n = 16 * r->sizes[0];
    EACH(n, a, b, c)
    for (unsigned at = 0; at < n; at++) c[at] = small_entry(a, b, at);
}

WORKLOAD(n_body) {
    ARRAY(float, forces, 0); ARRAY(float, x, 1); ARRAY(float, y, 2); ARRAY(float, z, 3); ARRAY(float, mass, 4);
    unsigned n = r->sizes[0];
    EACH(n, forces, x, y, z, mass)
    for (unsigned i = 0; i < n; i++) pull_on(forces, x, y, z, mass, i, n);
}

WORKLOAD(mandelbrot) {
    ARRAY(uint32_t, steps, 0);
    unsigned n = r->sizes[0];
    float pixel = 3.0f / n;
    EACH_PAIR(n * n, steps)
    for (unsigned y = 0; y < n; y++)
        for (unsigned x = 0; x < n; x++) steps[y * n + x] = escape(x, y, pixel);
}

WORKLOAD(black_scholes) {
    ARRAY(float, prices, 0); ARRAY(float, spot, 1); ARRAY(float, strike, 2); ARRAY(float, years, 3);
    unsigned n = r->sizes[0];
    EACH(n, prices, spot, strike, years)
    for (unsigned i = 0; i < n; i++) prices[i] = call_price(spot[i], strike[i], years[i]);
}

WORKLOAD(sparse) {
    ARRAY(float, y, 0); ARRAY(uint32_t, starts, 1); ARRAY(uint32_t, columns, 2); ARRAY(float, values, 3); ARRAY(float, x, 4);
    unsigned n = r->sizes[0];
    EACH(n, y, starts, columns, values, x)
    for (unsigned row = 0; row < n; row++) {
        float sum = 0;
#pragma acc loop seq
        for (uint32_t at = starts[row]; at < starts[row + 1]; at++) sum += values[at] * x[columns[at]];
        y[row] = sum;
    }
}

WORKLOAD(conjugate_gradient) {
    ARRAY(double, x, 0); ARRAY(double, b, 1); ARRAY(double, residual, 2); ARRAY(double, p, 3); ARRAY(double, q, 4);
    unsigned n = r->sizes[0], length = n * n;
    EACH(length, x, b, residual, p)
    for (unsigned i = 0; i < length; i++) x[i] = 0, residual[i] = p[i] = b[i];
    double old = dot_double(b, b, length);
    for (int step = 0; step < STEPS; step++) {
        EACH(length, p, q)
        for (unsigned i = 0; i < length; i++) q[i] = applied(p, i, n);
        double alpha = old / dot_double(p, q, length);
        EACH(length, x, residual, p, q)
        for (unsigned i = 0; i < length; i++) x[i] += alpha * p[i], residual[i] -= alpha * q[i];
        double next = dot_double(residual, residual, length), beta = next / old;
        EACH(length, residual, p)
        for (unsigned i = 0; i < length; i++) p[i] = residual[i] + beta * p[i];
        old = next;
    }
}

WORKLOAD(blur) {
    ARRAY(uint8_t, to, 0); ARRAY(uint8_t, from, 1);
    int w = r->sizes[0], h = r->sizes[1];
    EACH_PAIR(w * h, to, from)
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) blur_pixel(to, from, x, y, w, h);
}

// Several copies of the sums keep the atomics from queueing. The counts follow the sums.
WORKLOAD(k_means) {
    enum { COPIES = 1024, WIDTH = CLUSTERS * (AXES + 1) };
    ARRAY(float, moved, 0); ARRAY(float, points, 1); ARRAY(float, centres, 2);
    float *sums = scratch;
    unsigned n = r->sizes[0];
    EACH(COPIES * WIDTH, sums)
    for (unsigned at = 0; at < COPIES * WIDTH; at++) sums[at] = 0;
    EACH(n, sums, points, centres)
    for (unsigned i = 0; i < n; i++) {
        unsigned cluster = nearest(points + i * AXES, centres), own = i % COPIES * WIDTH;
#pragma acc loop seq
        for (unsigned axis = 0; axis < AXES; axis++) {
#pragma acc atomic
            sums[own + cluster * AXES + axis] += points[i * AXES + axis];
        }
#pragma acc atomic
        sums[own + CLUSTERS * AXES + cluster] += 1.0f;
    }
#pragma acc parallel loop gang num_gangs(CLUSTERS * AXES) vector_length(32) deviceptr(moved, sums) async
    for (unsigned at = 0; at < CLUSTERS * AXES; at++) {
        float sum = 0, count = 0;
#pragma acc loop vector reduction(+ : sum, count)
        for (unsigned own = 0; own < COPIES * WIDTH; own += WIDTH) sum += sums[own + at], count += sums[own + CLUSTERS * AXES + at / AXES];
        moved[at] = sum / (count > 1 ? count : 1);
    }
}

static const struct {
    const char *name;
    void (*run)(const Request *);
} WORKLOADS[] = {
    {"copy", copy}, {"scale", scale}, {"add", add}, {"triad", triad}, {"dot", dot},
    {"stencil-2d", stencil_2d}, {"stencil-3d", stencil_3d}, {"transpose", transpose},
    {"matmul-f32", matmul_f32}, {"matmul-f64", matmul_f64}, {"min-plus", min_plus},
    {"matrix-vector", matrix_vector}, {"softmax", softmax}, {"small-matrices", small_matrices},
    {"n-body", n_body}, {"mandelbrot", mandelbrot}, {"black-scholes", black_scholes},
    {"sparse", sparse}, {"conjugate-gradient", conjugate_gradient}, {"blur", blur}, {"k-means", k_means},
    {NULL, NULL},
};

static void *make(Recipe recipe, uint32_t seed) {
    char *array = acc_malloc(bytes_of(recipe)), code = recipe.code;
    double slope = recipe.slope, low = recipe.low, high = recipe.high;
    unsigned length = recipe.length;
    EACH(length, array)
    for (unsigned i = 0; i < length; i++) make_element(array, i, seed, code, slope, low, high);
    return array;
}

static void digest(double *sums, const char *array, size_t length, char code) {
    double *all = scratch;
    EACH(BUCKETS, all, array)
    for (unsigned bucket = 0; bucket < BUCKETS; bucket++) all[bucket] = bucket_sum(array, length, code, bucket);
    acc_wait_all();
    acc_memcpy_from_device(sums, all, BUCKETS * sizeof(double));
}

int main(void) {
    static double sums[BUCKETS];
    acc_init(acc_device_default);
    acc_device_t type = acc_get_device_type();
    printf("%s\n", acc_get_property_string(acc_get_device_num(type), type, acc_property_name));
    fflush(stdout);
    scratch = acc_malloc(4 << 20);
    for (Request request; scanf("%63s", request.name) == 1;) {
        read_case(&request);
        for (unsigned at = 0; at < request.count + 3; at++)
            request.arrays[at] = make(request.recipes[at < request.count ? at : 0], at);
        unsigned at = 0;
        while (WORKLOADS[at].name && strcmp(WORKLOADS[at].name, request.name) != 0) at++;
        if (!WORKLOADS[at].name) fail(request.name, "there is no such workload");
        double seconds = median_seconds(WORKLOADS[at].run, wait_for_device, &request);
        digest(sums, request.arrays[0], request.recipes[0].length, request.recipes[0].code);
        for (at = 0; at < request.count + 3; at++) acc_free(request.arrays[at]);
        answer(seconds, sums);
    }
}
