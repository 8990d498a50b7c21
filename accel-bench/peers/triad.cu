// a = b + 3 c, with one float4 a thread.
#include "peer.cuh"

__global__ void triad(float *__restrict__ a, const float *__restrict__ b,
                      const float *__restrict__ c, float scale, size_t n) {
    size_t i = 4 * (size_t(blockIdx.x) * blockDim.x + threadIdx.x);
    if (i + 4 <= n) {
        float4 x = *reinterpret_cast<const float4 *>(b + i);
        float4 y = *reinterpret_cast<const float4 *>(c + i);
        *reinterpret_cast<float4 *>(a + i) =
            make_float4(x.x + scale * y.x, x.y + scale * y.y, x.z + scale * y.z, x.w + scale * y.w);
    } else {
        for (; i < n; i++) a[i] = b[i] + scale * c[i];
    }
}

int main(int argc, char **argv) {
    Peer peer(argc, argv);
    size_t n = peer.size(0);
    float *a = peer.device_zeros(n), *b = peer.device_input(n), *c = peer.device_input(n);
    peer.time([&] { triad<<<blocks(n, 4 * 256), 256>>>(a, b, c, 3.0f, n); });
    peer.device_output(a, n);
}
