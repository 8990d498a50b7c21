// The mean of each inner cell and its four neighbours, with one cell a thread.
#include "peer.cuh"

__global__ void stencil(float *__restrict__ out, const float *__restrict__ u, unsigned w,
                        unsigned h) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
    unsigned i = y * w + x;
    out[i] = 0.2f * (u[i] + u[i - 1] + u[i + 1] + u[i - w] + u[i + w]);
}

int main(int argc, char **argv) {
    Peer peer(argc, argv);
    size_t w = peer.size(0), h = peer.size(1);
    float *out = peer.device_zeros(w * h), *u = peer.device_input(w * h);
    dim3 block(64, 4), grid(blocks(w, block.x), blocks(h, block.y));
    peer.time([&] { stencil<<<grid, block>>>(out, u, w, h); });
    peer.device_output(out, w * h);
}
