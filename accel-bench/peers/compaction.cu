// CUB's select. Each call waits for its count, as a Rust loop does.
#include "peer.cuh"

#include <cub/cub.cuh>

struct IsPositive {
    __device__ bool operator()(float x) const { return x > 0; }
};

int main(int argc, char **argv) {
    Peer peer(argc, argv);
    size_t n = peer.size(0), bytes = 0;
    void *scratch = nullptr;
    float *x = peer.device_input(n), *out = peer.device_zeros(n);
    int kept = 0, *count = reinterpret_cast<int *>(peer.device_zeros(1));
    auto work = [&] {
        CUDA(cub::DeviceSelect::If(scratch, bytes, x, out, count, int(n), IsPositive()));
        CUDA(cudaMemcpy(&kept, count, sizeof kept, cudaMemcpyDefault));
    };
    work();
    CUDA(cudaMalloc(&scratch, bytes));
    peer.time(work);
    peer.device_output(out, kept);
}
