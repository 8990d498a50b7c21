// Straightforward CUDA: a thread for each item, and a block for each row or sum that needs a reduction.
#pragma once

#include "suite.h"

#define IN(type) const type *__restrict__
#define OUT(type) type *__restrict__
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#define Z (blockIdx.z * blockDim.z + threadIdx.z)

enum Stream { COPY, SCALE, ADD, TRIAD };

template <Stream op> __device__ float stream_item(float b, float c) {
    return op == COPY ? b : op == SCALE ? 3.0f * b : op == ADD ? b + c : b + 3.0f * c;
}

template <Stream op> __global__ void stream(OUT(float) a, IN(float) b, IN(float) c, unsigned n) {
    if (X < n) a[X] = stream_item<op>(b[X], c[X]);
}

// Gives every thread of a block of 256 the total.
template <typename T, typename Combine> __device__ T block_total(T own, Combine combine) {
    __shared__ T all[256];
    __syncthreads();
    all[threadIdx.x] = own;
    __syncthreads();
    for (unsigned half = 128; half > 0; half /= 2) {
        if (threadIdx.x < half) all[threadIdx.x] = combine(all[threadIdx.x], all[threadIdx.x + half]);
        __syncthreads();
    }
    return all[0];
}

template <typename T> __device__ T block_sum(T own) {
    return block_total(own, [](T a, T b) { return a + b; });
}

template <typename T> __global__ void dot(T *total, IN(T) x, IN(T) y, unsigned n) {
    T sum = 0;
    for (unsigned i = X; i < n; i += gridDim.x * blockDim.x) sum += x[i] * y[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) atomicAdd(total, sum);
}

__global__ void stencil_2d(OUT(float) out, IN(float) u, unsigned w, unsigned h) {
    if (X < 1 || Y < 1 || X >= w - 1 || Y >= h - 1) return;
    unsigned i = Y * w + X;
    out[i] = 0.2f * (u[i] + u[i - 1] + u[i + 1] + u[i - w] + u[i + w]);
}

__global__ void stencil_3d(OUT(float) out, IN(float) u, unsigned n) {
    if (X < 1 || Y < 1 || Z < 1 || X >= n - 1 || Y >= n - 1 || Z >= n - 1) return;
    unsigned i = (Z * n + Y) * n + X;
    out[i] = u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n] - 6.0f * u[i];
}

__global__ void transpose(OUT(float) to, IN(float) from, unsigned w, unsigned h) {
    if (X < h && Y < w) to[Y * h + X] = from[X * w + Y];
}

template <typename T> __global__ void matmul(OUT(T) c, IN(T) a, IN(T) b, unsigned n) {
    if (X >= n || Y >= n) return;
    T sum = 0;
    for (unsigned k = 0; k < n; k++) sum += a[Y * n + k] * b[k * n + X];
    c[Y * n + X] = sum;
}

__global__ void min_plus(OUT(float) c, IN(float) a, IN(float) b, unsigned n) {
    if (X >= n || Y >= n) return;
    float best = INFINITY;
    for (unsigned k = 0; k < n; k++) best = fminf(best, a[Y * n + k] + b[k * n + X]);
    c[Y * n + X] = best;
}

__global__ void matrix_vector(OUT(float) y, IN(float) a, IN(float) x, unsigned w) {
    float sum = 0;
    for (unsigned j = threadIdx.x; j < w; j += 256) sum += a[blockIdx.x * w + j] * x[j];
    sum = block_sum(sum);
    if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

__global__ void softmax(OUT(float) y, IN(float) x, unsigned w) {
    x += blockIdx.x * w, y += blockIdx.x * w;
    float most = -INFINITY, sum = 0;
    for (unsigned j = threadIdx.x; j < w; j += 256) most = fmaxf(most, x[j]);
    most = block_total(most, [](float a, float b) { return fmaxf(a, b); });
    for (unsigned j = threadIdx.x; j < w; j += 256) sum += y[j] = expf(x[j] - most);
    sum = block_sum(sum);
    for (unsigned j = threadIdx.x; j < w; j += 256) y[j] /= sum;
}

__global__ void small_matrices(OUT(float) c, IN(float) a, IN(float) b, unsigned count) {
    if (X < 16 * count) c[X] = small_entry(a, b, X);
}

__global__ void n_body(OUT(float) forces, IN(float) x, IN(float) y, IN(float) z, IN(float) mass, unsigned n) {
    if (X < n) pull_on(forces, x, y, z, mass, X, n);
}

__global__ void mandelbrot(OUT(uint32_t) steps, unsigned n, float pixel) {
    if (X < n && Y < n) steps[Y * n + X] = escape(X, Y, pixel);
}

__global__ void black_scholes(OUT(float) prices, IN(float) spot, IN(float) strike, IN(float) years, unsigned n) {
    if (X < n) prices[X] = call_price(spot[X], strike[X], years[X]);
}

__global__ void sparse(OUT(float) y, IN(uint32_t) starts, IN(uint32_t) columns, IN(float) values, IN(float) x, unsigned n) {
    if (X >= n) return;
    float sum = 0;
    for (uint32_t at = starts[X]; at < starts[X + 1]; at++) sum += values[at] * x[columns[at]];
    y[X] = sum;
}

__global__ void start_solver(OUT(double) x, OUT(double) r, OUT(double) p, IN(double) b, unsigned length) {
    if (X < length) x[X] = 0, r[X] = p[X] = b[X];
}

__global__ void apply(OUT(double) q, IN(double) p, unsigned n) {
    if (X < n * n) q[X] = applied(p, X, n);
}

// y = keep * y + take * x
__global__ void blend(OUT(double) y, double keep, IN(double) x, double take, unsigned length) {
    if (X < length) y[X] = keep * y[X] + take * x[X];
}

__global__ void blur(OUT(uint8_t) to, IN(uint8_t) from, unsigned w, unsigned h) {
    if (X < w && Y < h) blur_pixel(to, from, X, Y, w, h);
}

// Each block adds up in shared memory first. The counts follow the sums.
__global__ void assign(float *sums, IN(float) points, IN(float) centres, unsigned n) {
    __shared__ float own[CLUSTERS * (AXES + 1)];
    for (unsigned at = threadIdx.x; at < CLUSTERS * (AXES + 1); at += 256) own[at] = 0;
    __syncthreads();
    if (X < n) {
        unsigned cluster = nearest(points + X * AXES, centres);
        for (unsigned axis = 0; axis < AXES; axis++) atomicAdd(&own[cluster * AXES + axis], points[X * AXES + axis]);
        atomicAdd(&own[CLUSTERS * AXES + cluster], 1.0f);
    }
    __syncthreads();
    for (unsigned at = threadIdx.x; at < CLUSTERS * (AXES + 1); at += 256) atomicAdd(&sums[at], own[at]);
}

__global__ void move_centres(OUT(float) moved, IN(float) sums) {
    moved[X] = sums[X] / fmaxf(sums[CLUSTERS * AXES + X / AXES], 1.0f);
}
