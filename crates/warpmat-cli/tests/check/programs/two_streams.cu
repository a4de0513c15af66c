// One stream produces and another consumes, ordered by an event.
#include "common.h"

__global__ void produce(int *data) { data[threadIdx.x] = threadIdx.x * threadIdx.x; }
__global__ void consume(const int *data, int *out) { out[threadIdx.x] = data[blockDim.x - 1 - threadIdx.x] + 1; }

int main() {
    int *data = allocate<int>(200), *out = allocate<int>(200);
    cudaStream_t producer, consumer;
    cudaEvent_t ready;
    CHECK(cudaStreamCreate(&producer));
    CHECK(cudaStreamCreateWithFlags(&consumer, cudaStreamNonBlocking));
    CHECK(cudaEventCreateWithFlags(&ready, cudaEventDisableTiming));
    produce<<<1, 200, 0, producer>>>(data);
    CHECK(cudaEventRecord(ready, producer));
    CHECK(cudaStreamWaitEvent(consumer, ready)); // twin:
    consume<<<1, 200, 0, consumer>>>(data, out); // finds: race
    CHECK(cudaStreamSynchronize(consumer));
    show("out", take(out, 200));
    cudaEventDestroy(ready);
    cudaStreamDestroy(producer);
    cudaStreamDestroy(consumer);
    cudaFree(data);
}
