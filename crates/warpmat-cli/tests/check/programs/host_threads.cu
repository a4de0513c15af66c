// Two host threads, each with its own stream, fill the even and the odd elements of one array.
#include <thread>

#include "common.h"

__global__ void fill(int *data, int parity) { data[2 * threadIdx.x + parity] = threadIdx.x + 1000 * parity; } // finds: race

int main() {
    int *data = allocate<int>(200);
    auto work = [=](int parity) {
        fill<<<1, 100, 0, cudaStreamPerThread>>>(data, parity);
        CHECK(cudaGetLastError());
    };
    std::thread even(work, 0), odd(work, 1); // twin: std::thread even(work, 0), odd(work, 0);
    even.join();
    odd.join();
    CHECK(cudaDeviceSynchronize());
    show("data", take(data, 200));
}
