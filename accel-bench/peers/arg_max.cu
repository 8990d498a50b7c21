// CUB's arg-max. Each call waits for its result, as a Rust loop does.
#include "peer.cuh"

#include <cub/cub.cuh>

int main(int argc, char **argv) {
    Peer peer(argc, argv);
    size_t n = peer.size(0), bytes = 0;
    void *scratch = nullptr;
    using Pair = cub::KeyValuePair<int, float>;
    float *x = peer.device_input(n);
    Pair best, *result = reinterpret_cast<Pair *>(peer.device_zeros(2));
    auto work = [&] {
        CUDA(cub::DeviceReduce::ArgMax(scratch, bytes, x, result, int(n)));
        CUDA(cudaMemcpy(&best, result, sizeof best, cudaMemcpyDefault));
    };
    work();
    CUDA(cudaMalloc(&scratch, bytes));
    peer.time(work);
    float halves[] = {float(best.key >> 16), float(best.key & 0xffff)};
    peer.output(halves, 2);
}
