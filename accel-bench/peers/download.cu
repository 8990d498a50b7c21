// cudaMemcpy to pageable memory whose pages have been touched.
#include "peer.cuh"

int main(int argc, char **argv) {
    Peer peer(argc, argv);
    size_t n = peer.size(0);
    float *device = peer.device_input(n);
    std::vector<float> host(n);
    peer.time([&] {
        CUDA(cudaMemcpy(host.data(), device, n * sizeof(float), cudaMemcpyDeviceToHost));
    });
    peer.output(host.data(), n);
}
