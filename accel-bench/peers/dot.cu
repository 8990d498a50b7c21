// cuBLAS in host pointer mode, so that each call waits for its result, as a Rust loop does.
#include "peer.cuh"

#include <cublas_v2.h>

#define CUBLAS(call)                                                                     \
    do {                                                                                 \
        cublasStatus_t status = (call);                                                  \
        if (status != CUBLAS_STATUS_SUCCESS) fail(#call, cublasGetStatusString(status)); \
    } while (0)

int main(int argc, char **argv) {
    Peer peer(argc, argv);
    size_t n = peer.size(0);
    float *x = peer.device_input(n), *y = peer.device_input(n);
    cublasHandle_t cublas;
    CUBLAS(cublasCreate(&cublas));
    CUBLAS(cublasSetPointerMode(cublas, CUBLAS_POINTER_MODE_HOST));
    float sum = 0;
    peer.time([&] { CUBLAS(cublasSdot(cublas, int(n), x, 1, y, 1, &sum)); });
    peer.output(&sum, 1);
}
