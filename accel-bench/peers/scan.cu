// CUB's single-pass scan. The first call only asks for the size of its scratch.
#include "peer.cuh"

#include <cub/cub.cuh>

int main(int argc, char **argv) {
    Peer peer(argc, argv);
    size_t n = peer.size(0), bytes = 0;
    void *scratch = nullptr;
    float *x = peer.device_input(n), *y = peer.device_zeros(n);
    auto work = [&] { CUDA(cub::DeviceScan::InclusiveSum(scratch, bytes, x, y, int(n))); };
    work();
    CUDA(cudaMalloc(&scratch, bytes));
    peer.time(work);
    peer.device_output(y, n);
}
