// Thrust's containers and algorithms beside a kernel of the program's own.
#include <thrust/device_vector.h>
#include <thrust/reduce.h>

#include "common.h"

__global__ void triple(int *data, int n) {
    if (threadIdx.x < n) data[threadIdx.x] *= 3; // finds: out-of-bounds
}

int main() {
    std::vector<int> host = numbers<int>(100, 50);
    thrust::device_vector<int> data(host.begin(), host.end());
    triple<<<1, 128>>>(thrust::raw_pointer_cast(data.data()), 100); // twin: triple<<<1, 128>>>(thrust::raw_pointer_cast(data.data()), 128);
    printf("%d %d\n", thrust::reduce(data.begin(), data.end()), int(data[7]));
}
