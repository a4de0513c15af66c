// Stands in for the CUDA runtime in the program under check. It judges nothing: every call goes to
// warpmat, which reads and writes the program's memory through it.
//
// `calls.h` is generated from the table in `runtime/calls.rs`. Calls that take only integers and
// pointers are all forwarded alike; those that take or fill a struct are written out below.

#include <driver_types.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

typedef unsigned long word;

extern "C" {
const char *__asan_locate_address(void *, char *name, size_t nameSize, void **start, size_t *size);
size_t __asan_get_alloc_stack(void *, void **frames, size_t count, int *thread);
void __asan_get_shadow_mapping(size_t *scale, size_t *offset);
void __asan_poison_memory_region(const volatile void *, size_t);
void __asan_unpoison_memory_region(const volatile void *, size_t);
void __asan_set_error_report_callback(void (*)(const char *));
const char *__asan_get_report_description();
void *__asan_get_report_address();
size_t __asan_get_report_access_size();
int __asan_get_report_access_type();
}

namespace {
#include "calls.h"
#include "shadow.h"
#include "channel.h"
#include "faults.h"

struct Configuration {
    dim3 grid, block;
    size_t shared;
    void *stream;
    Stack stack;
};

// A launch's arguments may themselves launch kernels, so configurations nest.
thread_local struct {
    alignas(Configuration) char slots[16][sizeof(Configuration)];
    unsigned depth;
    Configuration &top() { return *(Configuration *)slots[depth % 16]; }
} configurations;

int launch(const Stack &stack, word call, const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, void *stream) {
    return forwardFrom(stack, call, {{(word)kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, (word)arguments, shared, (word)stream}});
}

template <class Run> int inStreamOrder(word variant, void *stream, Run run) {
    int status = forward(CALL_enterCallback | variant, {{(word)stream}});
    if (status != cudaSuccess) return status;
    run();
    return forward(CALL_leaveCallback, {});
}

int attribute(int which, int device) {
    int value = 0;
    forward(CALL_cudaDeviceGetAttribute, {{(word)&value, word(which), word(device)}});
    return value;
}
}  // namespace

extern "C" {

#define FORWARD(name, call) \
    int name(word a, word b, word c, word d, word e, word f, word g, word h) { return forward(call, {{a, b, c, d, e, f, g, h}}); }
FORWARDED_CALLS

#define ACCESS_HOOKS(suffix, parameters, size)                                            \
    void __asan_report_load##suffix##_noabort parameters { onAccess(address, size, false); } \
    void __asan_report_store##suffix##_noabort parameters { onAccess(address, size, true); }
ACCESS_HOOKS(1, (word address), 1)
ACCESS_HOOKS(2, (word address), 2)
ACCESS_HOOKS(4, (word address), 4)
ACCESS_HOOKS(8, (word address), 8)
ACCESS_HOOKS(16, (word address), 16)
ACCESS_HOOKS(_n, (word address, word size), size)

// Fills what `malloc` and `new` return, so that never-set values are known when they are copied to
// the device. The sanitizer has just written 0xbe to the start of those, and not to `calloc`'s.
void __sanitizer_malloc_hook(const volatile void *start, size_t size) {
    volatile unsigned *words = (volatile unsigned *)start;
    if (size < 4 || size > 256 << 20 || words[0] != 0xbebebebe) return;
    for (size_t i = 0; i < size / 4; i++) words[i] = UNSET_WORD;
}

// The same for `main`'s own arrays, by filling the stack that they are about to take.
__attribute__((noinline)) static void fillStack() {
    rlimit limit = {};
    getrlimit(RLIMIT_STACK, &limit);
    size_t count = (limit.rlim_cur < 8 << 20 ? limit.rlim_cur / 2 : 4 << 20) / 4;
    volatile unsigned *words = (volatile unsigned *)__builtin_alloca(4 * count);
    while (count > 0) words[--count] = UNSET_WORD;
}

int __real_main(int, char **, char **);
int __wrap_main(int count, char **arguments, char **environment) {
    fillStack();
    return __real_main(count, arguments, environment);
}

void **__cudaRegisterFatBinary(void *) { return (void **)word(forward(CALL_registerModule, {})); }
void __cudaRegisterFatBinaryEnd(void **) {}
void __cudaUnregisterFatBinary(void **) {}
char __cudaInitModule(void **) { return 1; }

void __cudaRegisterFunction(void **module, const char *stub, char *, const char *name) {
    forward(CALL_registerKernel, {{(word)module, (word)stub, (word)name, strlen(name)}});
}

void __cudaRegisterVar(void **module, char *symbol, char *, const char *name) {
    forward(CALL_registerVariable, {{(word)module, (word)symbol, (word)name, strlen(name), false}});
}

void __cudaRegisterManagedVar(void **module, void **pointer, char *, const char *name) {
    forward(CALL_registerVariable, {{(word)module, (word)pointer, (word)name, strlen(name), true}});
}

// Only here is the line of the `<<<...>>>` on the stack with nothing generated above it.
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void *stream) {
    configurations.top() = {grid, block, shared, stream, currentStack()};
    configurations.depth++;
    return 0;
}

int __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void **stream) {
    if (configurations.depth == 0) return cudaErrorMissingConfiguration;
    configurations.depth--;
    const Configuration &top = configurations.top();
    *grid = top.grid, *block = top.block, *shared = top.shared, *stream = top.stream;
    return cudaSuccess;
}

int __cudaGetKernel(const void **kernel, const void *stub) { return *kernel = stub, cudaSuccess; }

#define STREAM_CALLS(async, sync, variant)                                                                              \
    int cudaLaunchKernel##async(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, void *stream) { \
        Stack &pushed = configurations.top().stack, stack = pushed.depth ? pushed : currentStack();                     \
        pushed.depth = 0;                                                                                               \
        return launch(stack, CALL_launch | variant, kernel, grid, block, arguments, shared, stream);                    \
    }                                                                                                                   \
    int __cudaLaunchKernel##async(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, void *stream) { \
        return cudaLaunchKernel##async(kernel, grid, block, arguments, shared, stream);                                 \
    }                                                                                                                   \
    int cudaLaunchKernelExC##async(const cudaLaunchConfig_t *config, const void *kernel, void **arguments) {            \
        if (config->numAttrs) return forward(CALL_launchWithAttributes, {});                                            \
        return cudaLaunchKernel##async(kernel, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes, config->stream); \
    }                                                                                                                   \
    int cudaMemset3DAsync##async(cudaPitchedPtr to, int value, cudaExtent extent, void *stream) {                       \
        return forward(CALL_set3D | variant, {{(word)&to, word(value), (word)&extent, (word)stream, true}});            \
    }                                                                                                                   \
    int cudaMemset3D##sync(cudaPitchedPtr to, int value, cudaExtent extent) {                                           \
        return forward(CALL_set3D | variant, {{(word)&to, word(value), (word)&extent, 0, false}});                      \
    }                                                                                                                   \
    int cudaLaunchHostFunc##async(void *stream, void (*function)(void *), void *data) {                                 \
        return inStreamOrder(variant, stream, [=] { function(data); });                                                 \
    }                                                                                                                   \
    int cudaStreamAddCallback##async(void *stream, void (*function)(void *, int, void *), void *data) {                 \
        return inStreamOrder(variant, stream, [=] { function(stream, cudaSuccess, data); });                            \
    }
STREAM_CALLS(, , 0)
STREAM_CALLS(_ptsz, _ptds, PER_THREAD)

int cudaMalloc3D(cudaPitchedPtr *out, cudaExtent extent) {
    return forward(CALL_allocate3D, {{(word)out, extent.width, extent.height, extent.depth}});
}

int cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *kernel) {
    return forward(CALL_kernelAttributes, {{(word)attributes, (word)kernel, sizeof(*attributes)}});
}

#include "tables.h"
}
