// The CUDA peer of the suite. With TUNED it also has the tuned kernels, cuBLAS and the ceilings.
#include "plain.cuh"

#include <map>
#include <string>

#define CUDA(call)                                                        \
    do {                                                                  \
        cudaError_t error = (call);                                       \
        if (error != cudaSuccess) fail(#call, cudaGetErrorString(error)); \
    } while (0)
#define RUN [](const Request *r)
#define F(at) (float *)r->arrays[at]
#define D(at) (double *)r->arrays[at]
#define U(at) (uint32_t *)r->arrays[at]
#define W r->sizes[0]
#define H r->sizes[1]
#define LINE(n) blocks(n, 256), 256
#define PLANE(w, h, x, y) dim3(blocks(w, x), blocks(h, y)), dim3(x, y)

static unsigned blocks(size_t threads, unsigned block) { return (threads + block - 1) / block; }
static void wait_for_device() { CUDA(cudaDeviceSynchronize()); }
static void *scratch;

template <Stream op> void run_stream(const Request *r) { stream<op><<<LINE(W)>>>(F(0), F(1), F(r->count - 1), W); }

// The host waits for the result, as a Rust loop does.
template <typename T> T run_dot(T *total, const T *x, const T *y, unsigned n) {
    T result;
    cudaMemsetAsync(total, 0, sizeof(T));
    dot<<<4096, 256>>>(total, x, y, n);
    cudaMemcpy(&result, total, sizeof(T), cudaMemcpyDefault);
    return result;
}

static void conjugate_gradient(const Request *r) {
    double *x = D(0), *residual = D(2), *p = D(3), *q = D(4), *total = (double *)scratch;
    unsigned length = W * W;
    start_solver<<<LINE(length)>>>(x, residual, p, D(1), length);
    double old = run_dot(total, residual, residual, length);
    for (int step = 0; step < STEPS; step++) {
        apply<<<LINE(length)>>>(q, p, W);
        double alpha = old / run_dot(total, p, q, length);
        blend<<<LINE(length)>>>(x, 1, p, alpha, length);
        blend<<<LINE(length)>>>(residual, 1, q, -alpha, length);
        double next = run_dot(total, residual, residual, length);
        blend<<<LINE(length)>>>(p, next / old, residual, 1, length);
        old = next;
    }
}

static void k_means(const Request *r) {
    cudaMemsetAsync(scratch, 0, CLUSTERS * (AXES + 1) * sizeof(float));
    assign<<<LINE(W)>>>((float *)scratch, F(1), F(2), W);
    move_centres<<<1, CLUSTERS * AXES>>>(F(0), (float *)scratch);
}

#ifdef TUNED
#include <cublas_v2.h>

static cublasHandle_t cublas;

template <Stream op> __global__ void stream_4(OUT(float) a, IN(float) b, IN(float) c, unsigned n) {
    if (4 * X + 4 <= n) {
        float4 x = ((const float4 *)b)[X], y = ((const float4 *)c)[X];
        ((float4 *)a)[X] = make_float4(stream_item<op>(x.x, y.x), stream_item<op>(x.y, y.y), stream_item<op>(x.z, y.z),
                                       stream_item<op>(x.w, y.w));
    } else {
        for (unsigned i = 4 * X; i < n; i++) a[i] = stream_item<op>(b[i], c[i]);
    }
}

template <Stream op> void run_stream_4(const Request *r) {
    stream_4<op><<<blocks(W, 1024), 256>>>(F(0), F(1), F(r->count - 1), W);
}

__global__ void transpose_tiled(OUT(float) to, IN(float) from, unsigned w, unsigned h) {
    __shared__ float tile[32][33];
    unsigned left = 32 * blockIdx.x, top = 32 * blockIdx.y, x = threadIdx.x;
    for (unsigned k = 0, y = threadIdx.y; k < 4; k++, y += 8)
        if (left + x < w && top + y < h) tile[y][x] = from[(top + y) * w + left + x];
    __syncthreads();
    for (unsigned k = 0, y = threadIdx.y; k < 4; k++, y += 8)
        if (top + x < h && left + y < w) to[(left + y) * h + top + x] = tile[x][y];
}

// In the default math mode, SGEMM uses no tensor cores. Column-major B A is row-major A B.
static void sgemm(const Request *r) {
    float one = 1, zero = 0;
    cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, W, W, W, &one, F(2), W, F(1), W, &zero, F(0), W);
}

static float last_dot;
static void sdot(const Request *r) { cublasSdot(cublas, W, F(1), 1, F(2), 1, &last_dot); }

enum { SPINNERS = 1 << 20, CHAINS = 16, SPINS = 1024 };

template <typename T> __global__ void spin(T *out, T factor) {
    T chains[CHAINS], sum = 0;
    for (int k = 0; k < CHAINS; k++) chains[k] = X + k;
#pragma unroll 16
    for (int round = 0; round < SPINS; round++)
        for (int k = 0; k < CHAINS; k++) chains[k] = chains[k] * factor + factor;
    for (int k = 0; k < CHAINS; k++) sum += chains[k];
    out[X] = sum;
}

// Bytes a second when only reading or in a triad, whichever is more, and fused operations a second.
static void print_ceilings() {
    Request request = {"", {1u << 28}, 3};
    for (int at = 0; at < 3; at++) CUDA(cudaMalloc(&request.arrays[at], 1u << 30));
    auto rate = [&](double work, void (*run)(const Request *)) { return work / median_seconds(run, wait_for_device, &request); };
    double reading = rate(2.0 * (1 << 30), RUN { dot<<<8192, 256>>>(D(0), D(1), D(2), W / 2); });
    double operations = 2.0 * SPINNERS * CHAINS * SPINS;
    printf("%g %g %g\n", fmax(reading, rate(3.0 * (1 << 30), run_stream_4<TRIAD>)),
           rate(operations, RUN { spin<<<LINE(SPINNERS)>>>(F(0), 0.5f); }),
           rate(operations, RUN { spin<<<LINE(SPINNERS)>>>(D(0), 0.5); }));
    fflush(stdout);
    for (int at = 0; at < 3; at++) CUDA(cudaFree(request.arrays[at]));
}
#endif

static const std::map<std::string, void (*)(const Request *)> WORKLOADS = {
    {"copy", run_stream<COPY>},
    {"scale", run_stream<SCALE>},
    {"add", run_stream<ADD>},
    {"triad", run_stream<TRIAD>},
    {"dot", RUN { run_dot(F(0), F(1), F(2), W); }},
    {"stencil-2d", RUN { stencil_2d<<<PLANE(W, H, 64, 4)>>>(F(0), F(1), W, H); }},
    {"stencil-3d", RUN { stencil_3d<<<dim3(blocks(W, 64), blocks(W, 4), W), dim3(64, 4)>>>(F(0), F(1), W); }},
    {"transpose", RUN { transpose<<<PLANE(H, W, 32, 8)>>>(F(0), F(1), W, H); }},
    {"matmul-f32", RUN { matmul<<<PLANE(W, W, 32, 8)>>>(F(0), F(1), F(2), W); }},
    {"matmul-f64", RUN { matmul<<<PLANE(W, W, 32, 8)>>>(D(0), D(1), D(2), W); }},
    {"min-plus", RUN { min_plus<<<PLANE(W, W, 32, 8)>>>(F(0), F(1), F(2), W); }},
    {"matrix-vector", RUN { matrix_vector<<<W, 256>>>(F(0), F(1), F(2), H); }},
    {"softmax", RUN { softmax<<<W, 256>>>(F(0), F(1), H); }},
    {"small-matrices", RUN { small_matrices<<<LINE(16 * W)>>>(F(0), F(1), F(2), W); }},
    {"n-body", RUN { n_body<<<LINE(W)>>>(F(0), F(1), F(2), F(3), F(4), W); }},
    {"mandelbrot", RUN { mandelbrot<<<PLANE(W, W, 32, 8)>>>(U(0), W, 3.0f / W); }},
    {"black-scholes", RUN { black_scholes<<<LINE(W)>>>(F(0), F(1), F(2), F(3), W); }},
    {"sparse", RUN { sparse<<<LINE(W)>>>(F(0), U(1), U(2), F(3), F(4), W); }},
    {"conjugate-gradient", conjugate_gradient},
    {"blur", RUN { blur<<<PLANE(W, H, 32, 8)>>>((uint8_t *)r->arrays[0], (uint8_t *)r->arrays[1], W, H); }},
    {"k-means", k_means},
#ifdef TUNED
    {"copy-tuned", run_stream_4<COPY>},
    {"scale-tuned", run_stream_4<SCALE>},
    {"add-tuned", run_stream_4<ADD>},
    {"triad-tuned", run_stream_4<TRIAD>},
    {"dot-tuned", sdot},
    {"transpose-tuned", RUN { transpose_tiled<<<dim3(blocks(W, 32), blocks(H, 32)), dim3(32, 8)>>>(F(0), F(1), W, H); }},
    {"matmul-f32-tuned", sgemm},
#endif
};

__global__ void make(void *array, uint32_t seed, Recipe r) {
    if (X < r.length) make_element(array, X, seed, r.code, r.slope, r.low, r.high);
}

__global__ void digest(double *sums, const void *array, Recipe r) {
    if (X < BUCKETS) sums[X] = bucket_sum(array, r.length, r.code, X);
}

int main() {
    static double sums[BUCKETS];
    cudaDeviceProp properties;
    CUDA(cudaGetDeviceProperties(&properties, 0));
    CUDA(cudaMalloc(&scratch, sizeof sums));
#ifdef TUNED
    if (cublasCreate(&cublas) != CUBLAS_STATUS_SUCCESS) fail("cuBLAS", "it does not start");
#endif
    printf("%s\n", properties.name);
    fflush(stdout);
    for (Request request; scanf("%63s", request.name) == 1;) {
#ifdef TUNED
        if (strcmp(request.name, "ceiling") == 0) {
            print_ceilings();
            continue;
        }
#endif
        read_case(&request);
        for (unsigned at = 0; at < request.count + 3; at++) {
            Recipe recipe = request.recipes[at < request.count ? at : 0];
            CUDA(cudaMalloc(&request.arrays[at], bytes_of(recipe)));
            make<<<LINE(recipe.length)>>>(request.arrays[at], at, recipe);
        }
        double seconds = median_seconds(WORKLOADS.at(request.name), wait_for_device, &request);
#ifdef TUNED
        if (WORKLOADS.at(request.name) == sdot) CUDA(cudaMemcpy(request.arrays[0], &last_dot, 4, cudaMemcpyDefault));
#endif
        digest<<<LINE(BUCKETS)>>>((double *)scratch, request.arrays[0], request.recipes[0]);
        CUDA(cudaGetLastError());
        CUDA(cudaMemcpy(sums, scratch, sizeof sums, cudaMemcpyDefault));
        for (unsigned at = 0; at < request.count + 3; at++) CUDA(cudaFree(request.arrays[at]));
        answer(seconds, sums);
    }
}
