// cudaMemcpy from pageable memory.
#include "peer.cuh"

int main(int argc, char **argv) {
    Peer peer(argc, argv);
    size_t n = peer.size(0);
    std::vector<float> host = peer.input(n);
    float *device = peer.device_zeros(n);
    peer.time([&] {
        CUDA(cudaMemcpy(device, host.data(), n * sizeof(float), cudaMemcpyHostToDevice));
    });
    peer.device_output(device, n);
}
