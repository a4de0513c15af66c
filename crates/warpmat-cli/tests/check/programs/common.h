// What the test programs share: checked calls, copies to and from vectors, and a digest to print.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call)                                                    \
    do {                                                               \
        cudaError_t status = (call);                                   \
        if (status != cudaSuccess) {                                   \
            printf("%s: %s\n", #call, cudaGetErrorString(status));     \
            exit(1);                                                   \
        }                                                              \
    } while (0)

// `count` scrambled whole numbers below `limit`, the same on every machine.
template <class T> std::vector<T> numbers(size_t count, unsigned limit, unsigned seed = 1) {
    std::vector<T> values(count);
    for (T &value : values) {
        seed = seed * 1664525u + 1013904223u;
        value = T((seed >> 8) % limit);
    }
    return values;
}

template <class T> T *allocate(size_t count) {
    T *device;
    CHECK(cudaMalloc(&device, count * sizeof(T)));
    return device;
}

template <class T> T *upload(const std::vector<T> &values) {
    T *device = allocate<T>(values.size());
    CHECK(cudaMemcpy(device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return device;
}

// Fetches `count` values and frees the allocation.
template <class T> std::vector<T> take(T *device, size_t count) {
    std::vector<T> values(count);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(values.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost));
    CHECK(cudaFree(device));
    return values;
}

template <class T> void show(const char *name, const std::vector<T> &values) {
    double weighted = 0;
    for (size_t i = 0; i < values.size(); i++) weighted += double(values[i]) * (i % 13 + 1);
    printf("%s: first %g, last %g, weighted sum %.12g\n", name, double(values.front()), double(values.back()), weighted);
}
