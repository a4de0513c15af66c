// Structs with padding are built in one kernel, copied whole by another, and copied again on the host.
#include "common.h"

struct Reading {
    char tag;
    double value;
    short sensor;
};

__global__ void build(Reading *out) {
    Reading reading;
    reading.tag = 'a' + threadIdx.x % 26;
    reading.value = threadIdx.x * 0.25;
    reading.sensor = threadIdx.x * 3; // twin:
    out[threadIdx.x] = reading; // finds: uninitialized
}

__global__ void reverse(const Reading *in, Reading *out) { out[blockDim.x - 1 - threadIdx.x] = in[threadIdx.x]; }

int main() {
    Reading *built = allocate<Reading>(50), *reversed = allocate<Reading>(50);
    build<<<1, 50>>>(built);
    reverse<<<1, 50>>>(built, reversed);
    std::vector<Reading> fetched = take(reversed, 50), kept = fetched;
    double total = 0;
    for (const Reading &reading : fetched) total += reading.tag + reading.value + reading.sensor;
    printf("%c %g\n", kept[0].tag, total);
    cudaFree(built);
}
