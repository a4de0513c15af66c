// All-pairs gravity, with tiles of bodies in shared memory.
#include "common.h"

const int N = 192, TILE = 64;

__device__ float3 pull(float4 me, float4 other, float3 sum) {
    float3 r = make_float3(other.x - me.x, other.y - me.y, other.z - me.z);
    float inverse = 1.0f / sqrtf(r.x * r.x + r.y * r.y + r.z * r.z + 0.5f);
    float scale = other.w * inverse * inverse * inverse;
    return make_float3(sum.x + r.x * scale, sum.y + r.y * scale, sum.z + r.z * scale);
}

__global__ void accelerate(const float4 *bodies, float *strength) {
    __shared__ float4 tile[TILE];
    int i = blockIdx.x * TILE + threadIdx.x;
    float3 sum = {0, 0, 0};
    for (int first = 0; first < N; first += TILE) {
        tile[threadIdx.x] = bodies[first + threadIdx.x]; // finds: race
        __syncthreads();
        for (int j = 0; j < TILE; j++) sum = pull(bodies[i], tile[j], sum);
        __syncthreads(); // twin:
    }
    strength[i] = fabsf(sum.x) + fabsf(sum.y) + fabsf(sum.z);
}

int main() {
    float *bodies = upload(numbers<float>(4 * N, 40)), *strength = allocate<float>(N);
    accelerate<<<N / TILE, TILE>>>((float4 *)bodies, strength);
    show("strength", take(strength, N));
    cudaFree(bodies);
}
