// Recursion, a local array, an assertion and printf in a kernel, whose text appears at the next wait.
#include <cassert>
#include <iostream>

__host__ __device__ long factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

__global__ void describe(int n) {
    assert(n <= 20); // finds: assertion
    char digits[24] = {};
    int first = 23;
    for (long rest = factorial(n); rest > 0; rest /= 10) digits[--first] = '0' + rest % 10;
    printf("%2d! has %d digits, starts with %c, and is %s %.3e\n", n, 23 - first, digits[first], "about", double(factorial(n)));
}

int main() {
    describe<<<1, 1>>>(5);
    describe<<<1, 1>>>(20); // twin: describe<<<1, 1>>>(21);
    std::cout << "launched" << std::endl;
    cudaDeviceSynchronize();
    std::cout << "the host says " << factorial(20) << std::endl;
    cudaDeviceReset();
}
