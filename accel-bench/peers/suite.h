// What the CUDA and OpenACC peers of the suite share: the protocol, the data, and scalar formulas.
//
// A peer prints its card's name, and then answers each line of its input with one line.
// A request is a workload's name, its sizes, and the recipes of its output and inputs. The answer is the
// median seconds of a run, and the sums of the output's elements by their index modulo BUCKETS.
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __CUDACC__
#define SCALAR static inline __device__
#else
#define SCALAR _Pragma("acc routine seq") static inline
#endif

enum { BUCKETS = 4093, ROUNDS = 7, STEPS = 10, AXES = 8, CLUSTERS = 32 };

typedef struct {
    char code;
    size_t length;
    double slope, low, high;
} Recipe;

typedef struct {
    char name[64];
    unsigned sizes[3], count;
    Recipe recipes[5];
    // On the device: the output, the inputs, and then three spare arrays like the output.
    void *arrays[8];
} Request;

static void fail(const char *what, const char *why) {
    fprintf(stderr, "%s: %s\n", what, why);
    exit(1);
}

static size_t bytes_of(Recipe recipe) {
    return recipe.length * (recipe.code == 'd' ? 8 : recipe.code == 'b' ? 1 : 4);
}

static void read_case(Request *request) {
    unsigned sizes, missing = scanf("%u", &sizes) != 1 || sizes > 3;
    for (unsigned i = 0; !missing && i < sizes; i++) missing = scanf("%u", &request->sizes[i]) != 1;
    missing = missing || scanf("%u", &request->count) != 1 || request->count > 5;
    for (Recipe *r = request->recipes; !missing && r < request->recipes + request->count; r++)
        missing = scanf(" %c %zu %lf %lf %lf", &r->code, &r->length, &r->slope, &r->low, &r->high) != 5;
    if (missing) fail(request->name, "the request is malformed");
}

SCALAR void make_element(void *array, size_t i, uint32_t seed, char code, double slope, double low, double high) {
    uint32_t bits = (uint32_t)i + seed * 0x9e3779b9u;
    bits = (bits ^ (bits >> 16)) * 0x85ebca6bu;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35u;
    double value = slope * i + low + (high - low) * ((bits ^ (bits >> 16)) >> 8) / 16777216.0;
    if (code == 'f') ((float *)array)[i] = (float)value;
    if (code == 'd') ((double *)array)[i] = value;
    if (code == 'u') ((uint32_t *)array)[i] = (uint32_t)value;
    if (code == 'b') ((uint8_t *)array)[i] = (uint8_t)value;
}

SCALAR double bucket_sum(const void *array, size_t length, char code, unsigned bucket) {
    double sum = 0;
    for (size_t i = bucket; i < length; i += BUCKETS) {
        if (code == 'f') sum += ((const float *)array)[i];
        if (code == 'd') sum += ((const double *)array)[i];
        if (code == 'u') sum += ((const uint32_t *)array)[i];
        if (code == 'b') sum += ((const uint8_t *)array)[i];
    }
    return sum;
}

static double time_round(void (*run)(const Request *), void (*wait)(void), const Request *request, int repeats) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int repeat = 0; repeat < repeats; repeat++) run(request);
    wait();
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (end.tv_sec - start.tv_sec + 1e-9 * (end.tv_nsec - start.tv_nsec)) / repeats;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// As accel is timed: rounds of 20 ms, each with one wait at its end. Slow runs get three rounds.
static double median_seconds(void (*run)(const Request *), void (*wait)(void), const Request *request) {
    time_round(run, wait, request, 1);
    double rounds[ROUNDS], first = time_round(run, wait, request, 1);
    int count = first > 0.04 ? 3 : ROUNDS;
    for (int round = 0; round < count; round++) rounds[round] = time_round(run, wait, request, (int)ceil(0.02 / first));
    qsort(rounds, count, sizeof(double), by_value);
    return rounds[count / 2];
}

static void answer(double seconds, const double *sums) {
    printf("%.9f", seconds);
    for (int bucket = 0; bucket < BUCKETS; bucket++) printf(" %.17g", sums[bucket]);
    printf("\n");
    fflush(stdout);
}

SCALAR uint32_t escape(unsigned x, unsigned y, float pixel) {
    float cx = x * pixel - 2.0f, cy = y * pixel - 1.5f, re = 0, im = 0;
    uint32_t steps = 0;
    for (; steps < 512 && re * re + im * im <= 4.0f; steps++) {
        float next = re * re - im * im + cx;
        im = 2.0f * re * im + cy;
        re = next;
    }
    return steps;
}

SCALAR float normal(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    float series = k * (0.31938154f + k * (-0.35656378f + k * (1.7814779f + k * (-1.8212559f + k * 1.3302745f))));
    float tail = 0.3989423f * expf(-0.5f * d * d) * series;
    return d > 0 ? 1.0f - tail : tail;
}

SCALAR float call_price(float spot, float strike, float years) {
    float spread = 0.3f * sqrtf(years);
    float d = (logf(spot / strike) + (0.02f + 0.5f * 0.3f * 0.3f) * years) / spread;
    return spot * normal(d) - strike * expf(-0.02f * years) * normal(d - spread);
}

SCALAR void pull_on(float *forces, const float *x, const float *y, const float *z, const float *mass, unsigned i, unsigned n) {
    float ax = 0, ay = 0, az = 0, xi = x[i], yi = y[i], zi = z[i];
    for (unsigned j = 0; j < n; j++) {
        float dx = x[j] - xi, dy = y[j] - yi, dz = z[j] - zi;
        float inverse = 1.0f / sqrtf(0.01f + dx * dx + dy * dy + dz * dz);
        float strength = mass[j] * inverse * inverse * inverse;
        ax += dx * strength, ay += dy * strength, az += dz * strength;
    }
    forces[3 * i] = ax, forces[3 * i + 1] = ay, forces[3 * i + 2] = az;
}

SCALAR void blur_pixel(uint8_t *to, const uint8_t *from, int x, int y, int w, int h) {
    unsigned red = 0, green = 0, blue = 0;
    for (int row = y - 2; row <= y + 2; row++) {
        for (int column = x - 2; column <= x + 2; column++) {
            int at = (row < 0 ? 0 : row < h ? row : h - 1) * w + (column < 0 ? 0 : column < w ? column : w - 1);
            const uint8_t *pixel = from + 3 * at;
            red += pixel[0], green += pixel[1], blue += pixel[2];
        }
    }
    to += 3 * (y * w + x);
    to[0] = red / 25, to[1] = green / 25, to[2] = blue / 25;
}

SCALAR double applied(const double *p, unsigned i, unsigned n) {
    return 4.1 * p[i] - (i >= 1 ? p[i - 1] : 0) - (i + 1 < n * n ? p[i + 1] : 0) - (i >= n ? p[i - n] : 0) -
           (i + n < n * n ? p[i + n] : 0);
}

SCALAR unsigned nearest(const float *point, const float *centres) {
    unsigned best = 0;
    float least = INFINITY;
    for (unsigned cluster = 0; cluster < CLUSTERS; cluster++) {
        float distance = 0;
        for (unsigned axis = 0; axis < AXES; axis++) {
            float gap = point[axis] - centres[cluster * AXES + axis];
            distance += gap * gap;
        }
        if (distance < least) best = cluster, least = distance;
    }
    return best;
}

SCALAR float small_entry(const float *a, const float *b, unsigned at) {
    float sum = 0;
    for (unsigned k = 0; k < 4; k++) sum += a[(at & ~3u) + k] * b[(at & ~15u) + 4 * k + at % 4];
    return sum;
}
