// CUB's histogram, which clears its bins first. The input holds the bits of the keys.
#include "peer.cuh"

#include <cub/cub.cuh>

int main(int argc, char **argv) {
    Peer peer(argc, argv);
    size_t n = peer.size(0), bytes = 0;
    void *scratch = nullptr;
    int length = peer.size(1);
    int *keys = reinterpret_cast<int *>(peer.device_input(n));
    unsigned *bins = reinterpret_cast<unsigned *>(peer.device_zeros(length));
    auto work = [&] {
        CUDA(cub::DeviceHistogram::HistogramEven(scratch, bytes, keys, bins, length + 1, 0, length,
                                                 int(n)));
    };
    work();
    CUDA(cudaMalloc(&scratch, bytes));
    peer.time(work);
    std::vector<unsigned> counts(length);
    CUDA(cudaMemcpy(counts.data(), bins, length * sizeof(unsigned), cudaMemcpyDefault));
    peer.output(std::vector<float>(counts.begin(), counts.end()).data(), length);
}
