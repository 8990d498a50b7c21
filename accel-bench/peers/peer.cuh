// What every CUDA peer shares: its side of the protocol in src/peer.rs, and the timing.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <cuda_runtime.h>

[[noreturn]] inline void fail(const char *what, const char *why) {
    std::fprintf(stderr, "%s: %s\n", what, why);
    std::exit(1);
}

#define CUDA(call)                                                        \
    do {                                                                  \
        cudaError_t error = (call);                                       \
        if (error != cudaSuccess) fail(#call, cudaGetErrorString(error)); \
    } while (0)

class Peer {
  public:
    Peer(int argc, char **argv) {
        for (int i = 1; i < argc; i++) numbers.push_back(std::strtoull(argv[i], nullptr, 10));
        int device;
        cudaDeviceProp properties;
        CUDA(cudaGetDevice(&device));
        CUDA(cudaGetDeviceProperties(&properties, device));
        std::printf("%s\n", properties.name);
    }

    size_t size(size_t index) const { return numbers.at(2 + index); }

    // The next input, in pageable memory.
    std::vector<float> input(size_t length) const {
        std::vector<float> host(length);
        if (std::fread(host.data(), sizeof(float), length, stdin) != length)
            fail("input", "too short");
        return host;
    }

    float *device_input(size_t length) const {
        float *device = device_zeros(length);
        CUDA(cudaMemcpy(device, input(length).data(), length * sizeof(float), cudaMemcpyDefault));
        return device;
    }

    float *device_zeros(size_t length) const {
        float *device;
        CUDA(cudaMalloc(&device, length * sizeof(float)));
        CUDA(cudaMemset(device, 0, length * sizeof(float)));
        return device;
    }

    // Prints the seconds of each round: `work` repeated, then one wait for the device.
    template <typename Work> void time(Work work) const {
        using Clock = std::chrono::steady_clock;
        CUDA(cudaDeviceSynchronize());
        for (size_t round = 0; round < numbers.at(0); round++) {
            Clock::time_point start = Clock::now();
            for (size_t repeat = 0; repeat < numbers.at(1); repeat++) work();
            CUDA(cudaDeviceSynchronize());
            std::printf("%.9f ", std::chrono::duration<double>(Clock::now() - start).count());
            CUDA(cudaGetLastError());
        }
        std::printf("\n");
    }

    void output(const float *host, size_t length) const {
        if (std::fwrite(host, sizeof(float), length, stdout) != length) fail("output", "cut short");
    }

    void device_output(const float *device, size_t length) const {
        std::vector<float> host(length);
        CUDA(cudaMemcpy(host.data(), device, length * sizeof(float), cudaMemcpyDefault));
        output(host.data(), length);
    }

  private:
    std::vector<size_t> numbers;
};

inline unsigned blocks(size_t threads, unsigned block) { return (threads + block - 1) / block; }
