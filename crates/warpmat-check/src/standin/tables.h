// The calls that depend on the toolkit's own names and struct layouts.

#define ERRORS(X)                                                                    \
    X(cudaSuccess, "no error")                                                       \
    X(cudaErrorInvalidValue, "invalid argument")                                     \
    X(cudaErrorMemoryAllocation, "out of memory")                                    \
    X(cudaErrorInitializationError, "initialization error")                          \
    X(cudaErrorInvalidConfiguration, "invalid configuration argument")               \
    X(cudaErrorInvalidPitchValue, "invalid pitch argument")                          \
    X(cudaErrorInvalidSymbol, "invalid device symbol")                               \
    X(cudaErrorInvalidDevicePointer, "invalid device pointer")                       \
    X(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy")          \
    X(cudaErrorInsufficientDriver, "CUDA driver version is insufficient for CUDA runtime version") \
    X(cudaErrorMissingConfiguration, "__global__ function call is not configured")   \
    X(cudaErrorInvalidDeviceFunction, "invalid device function")                     \
    X(cudaErrorNoDevice, "no CUDA-capable device is detected")                       \
    X(cudaErrorInvalidDevice, "invalid device ordinal")                              \
    X(cudaErrorUnsupportedLimit, "limit is not supported on this architecture")      \
    X(cudaErrorInvalidResourceHandle, "invalid resource handle")                     \
    X(cudaErrorNotReady, "device not ready")                                         \
    X(cudaErrorIllegalAddress, "an illegal memory access was encountered")           \
    X(cudaErrorLaunchOutOfResources, "too many resources requested for launch")      \
    X(cudaErrorAssert, "device-side assert triggered")                               \
    X(cudaErrorHostMemoryAlreadyRegistered, "part or all of the requested memory range is already mapped") \
    X(cudaErrorHostMemoryNotRegistered, "pointer does not correspond to a registered memory region") \
    X(cudaErrorMisalignedAddress, "misaligned address")                              \
    X(cudaErrorLaunchFailure, "unspecified launch failure")                          \
    X(cudaErrorNotSupported, "operation not supported")                              \
    X(cudaErrorUnknown, "unknown error")

#define NAME(code, text) case code: return #code;
const char *cudaGetErrorName(int error) {
    switch (error) { ERRORS(NAME) }
    return "unrecognized error code";
}

#define TEXT(code, text) case code: return text;
const char *cudaGetErrorString(int error) {
    switch (error) { ERRORS(TEXT) }
    return "unrecognized error code";
}

int cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    int status = forward(CALL_beginProperties, {{(word)properties, word(device), sizeof(*properties)}});
    if (status != cudaSuccess) return status;
    strcpy(properties->name, "warpmat simulator");
    properties->totalGlobalMem = DEVICE_MEMORY;
#define FROM(field, which) properties->field = attribute(cudaDevAttr##which, device);
    FROM(sharedMemPerBlock, MaxSharedMemoryPerBlock)
    FROM(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin)
    FROM(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor)
    FROM(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock)
    FROM(regsPerBlock, MaxRegistersPerBlock)
    FROM(regsPerMultiprocessor, MaxRegistersPerMultiprocessor)
    FROM(warpSize, WarpSize)
    FROM(memPitch, MaxPitch)
    FROM(maxThreadsPerBlock, MaxThreadsPerBlock)
    FROM(maxThreadsDim[0], MaxBlockDimX)
    FROM(maxThreadsDim[1], MaxBlockDimY)
    FROM(maxThreadsDim[2], MaxBlockDimZ)
    FROM(maxGridSize[0], MaxGridDimX)
    FROM(maxGridSize[1], MaxGridDimY)
    FROM(maxGridSize[2], MaxGridDimZ)
    FROM(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor)
    FROM(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor)
    FROM(multiProcessorCount, MultiProcessorCount)
    FROM(totalConstMem, TotalConstantMemory)
    FROM(major, ComputeCapabilityMajor)
    FROM(minor, ComputeCapabilityMinor)
    FROM(textureAlignment, TextureAlignment)
    FROM(texturePitchAlignment, TexturePitchAlignment)
    FROM(canMapHostMemory, CanMapHostMemory)
    FROM(concurrentKernels, ConcurrentKernels)
    FROM(asyncEngineCount, AsyncEngineCount)
    FROM(unifiedAddressing, UnifiedAddressing)
    FROM(memoryBusWidth, GlobalMemoryBusWidth)
    FROM(l2CacheSize, L2CacheSize)
    FROM(streamPrioritiesSupported, StreamPrioritiesSupported)
    FROM(globalL1CacheSupported, GlobalL1CacheSupported)
    FROM(localL1CacheSupported, LocalL1CacheSupported)
    FROM(managedMemory, ManagedMemory)
    FROM(concurrentManagedAccess, ConcurrentManagedAccess)
    FROM(canUseHostPointerForRegisteredMem, CanUseHostPointerForRegisteredMem)
    FROM(hostRegisterSupported, HostRegisterSupported)
    FROM(memoryPoolsSupported, MemoryPoolsSupported)
#if __CUDACC_VER_MAJOR__ < 13
    FROM(clockRate, ClockRate)
    FROM(memoryClockRate, MemoryClockRate)
    FROM(deviceOverlap, GpuOverlap)
#endif
    return cudaSuccess;
}

int cudaGetDeviceProperties_v2(cudaDeviceProp *properties, int device) { return cudaGetDeviceProperties(properties, device); }

int cudaRuntimeGetVersion(int *version) { return *version = __CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10, cudaSuccess; }
int cudaDriverGetVersion(int *version) { return cudaRuntimeGetVersion(version); }
