//! Every call that the stand-in forwards, and what answers it.
//!
//! An entry has one or more names: `_ptds` and `_ptsz` are what a call is named when each thread
//! has its own default stream, and `_v2` when a toolkit changed it. An `int` arrives in the low half
//! of its word, and the other half is garbage.

use super::copy::{Issue, Symbol};
use super::memory::Memory;
use super::{Answer, Arguments, Runtime};

type Handler = fn(&mut Runtime, Arguments) -> Answer;

/// The calls that the program makes under these very names.
#[rustfmt::skip]
pub const EXPORTED: &[(&str, Handler)] = &[
    ("cudaMalloc", |r, [out, size, ..]| r.allocate(out, size, Memory::Device)),
    ("cudaMallocManaged", |r, [out, size, ..]| r.allocate(out, size, Memory::Managed)),
    ("cudaMallocHost", |r, [out, size, ..]| r.allocate(out, size, Memory::Pinned)),
    ("cudaHostAlloc", |r, [out, size, ..]| r.allocate(out, size, Memory::Pinned)),
    ("cudaMallocPitch", |r, [out, pitch, width, height, ..]| r.allocate_pitched(out, pitch, width, height)),
    ("cudaMallocAsync cudaMallocAsync_ptsz", |r, [out, size, stream, ..]| r.allocate_async(out, size, stream)),
    ("cudaFree", |r, [address, ..]| r.free(address, false)),
    ("cudaFreeHost", |r, [address, ..]| r.free(address, true)),
    ("cudaFreeAsync cudaFreeAsync_ptsz", |r, [address, stream, ..]| r.free_async(address, stream)),
    ("cudaHostRegister", |r, [address, size, ..]| r.register_host(address, size)),
    ("cudaHostUnregister", |r, [address, ..]| r.unregister_host(address)),
    ("cudaHostGetDevicePointer", |r, [out, address, ..]| r.device_pointer(out, address)),
    ("cudaPointerGetAttributes", |r, [out, address, ..]| r.pointer_attributes(out, address)),
    ("cudaMemGetInfo", |r, [free, total, ..]| r.memory_info(free, total)),
    ("cudaDeviceGetDefaultMemPool cudaDeviceGetMemPool", |r, [out, ..]| r.put_word(out, 1)),

    ("cudaMemcpy cudaMemcpy_ptds", |r, a| r.copy_1d(a, Issue::Blocking)),
    ("cudaMemcpyAsync cudaMemcpyAsync_ptsz", |r, a| r.copy_1d(a, Issue::In(a[4]))),
    ("cudaMemcpy2D cudaMemcpy2D_ptds", |r, a| r.copy_2d(a, Issue::Blocking)),
    ("cudaMemcpy2DAsync cudaMemcpy2DAsync_ptsz", |r, a| r.copy_2d(a, Issue::In(a[7]))),
    ("cudaMemcpy3D cudaMemcpy3D_ptds", |r, a| r.copy_3d(a[0], Issue::Blocking)),
    ("cudaMemcpy3DAsync cudaMemcpy3DAsync_ptsz", |r, a| r.copy_3d(a[0], Issue::In(a[1]))),
    ("cudaMemcpyToSymbol cudaMemcpyToSymbol_ptds", |r, a| r.copy_symbol(Symbol::To, a, Issue::Blocking)),
    ("cudaMemcpyToSymbolAsync cudaMemcpyToSymbolAsync_ptsz", |r, a| r.copy_symbol(Symbol::To, a, Issue::In(a[5]))),
    ("cudaMemcpyFromSymbol cudaMemcpyFromSymbol_ptds", |r, a| r.copy_symbol(Symbol::From, a, Issue::Blocking)),
    ("cudaMemcpyFromSymbolAsync cudaMemcpyFromSymbolAsync_ptsz", |r, a| r.copy_symbol(Symbol::From, a, Issue::In(a[5]))),
    ("cudaMemset cudaMemset_ptds", |r, a| r.set_1d(a, Issue::Blocking)),
    ("cudaMemsetAsync cudaMemsetAsync_ptsz", |r, a| r.set_1d(a, Issue::In(a[3]))),
    ("cudaMemset2D cudaMemset2D_ptds", |r, a| r.set_2d(a, Issue::Blocking)),
    ("cudaMemset2DAsync cudaMemset2DAsync_ptsz", |r, a| r.set_2d(a, Issue::In(a[5]))),
    ("cudaGetSymbolAddress", |r, [out, symbol, ..]| r.variable(symbol).and_then(|range| r.put_word(out, range.start))),
    ("cudaGetSymbolSize", |r, [out, symbol, ..]| r.variable(symbol).and_then(|range| r.put_word(out, range.end - range.start))),

    ("cudaStreamCreate", |r, [out, ..]| r.create_stream(out, 0, 0)),
    ("cudaStreamCreateWithFlags", |r, [out, flags, ..]| r.create_stream(out, flags as i32, 0)),
    ("cudaStreamCreateWithPriority", |r, [out, flags, priority, ..]| r.create_stream(out, flags as i32, priority as i32)),
    ("cudaStreamDestroy", |r, [stream, ..]| r.destroy_stream(stream)),
    ("cudaStreamSynchronize cudaStreamSynchronize_ptsz", |r, [stream, ..]| r.synchronize_stream(stream)),
    ("cudaStreamQuery cudaStreamQuery_ptsz", |r, [stream, ..]| r.synchronize_stream(stream)),
    ("cudaStreamWaitEvent cudaStreamWaitEvent_ptsz", |r, [stream, event, ..]| r.wait_event(stream, event)),
    ("cudaStreamGetFlags cudaStreamGetFlags_ptsz", |r, [stream, out, ..]| r.stream_options(stream).and_then(|(flags, _)| r.put_int(out, flags))),
    ("cudaStreamGetPriority cudaStreamGetPriority_ptsz", |r, [stream, out, ..]| r.stream_options(stream).and_then(|(_, priority)| r.put_int(out, priority))),
    ("cudaStreamIsCapturing cudaStreamIsCapturing_ptsz", |r, [_, out, ..]| r.put_int(out, 0)),
    ("cudaDeviceGetStreamPriorityRange", |r, [least, greatest, ..]| r.priority_range(least, greatest)),
    ("cudaEventCreate", |r, [out, ..]| r.create_event(out, 0)),
    ("cudaEventCreateWithFlags", |r, [out, flags, ..]| r.create_event(out, flags as i32)),
    ("cudaEventDestroy", |r, [event, ..]| r.destroy_event(event)),
    ("cudaEventRecord cudaEventRecord_ptsz cudaEventRecordWithFlags cudaEventRecordWithFlags_ptsz", |r, [event, stream, ..]| r.record_event(event, stream)),
    ("cudaEventSynchronize", |r, [event, ..]| r.synchronize_event(event)),
    ("cudaEventQuery", |r, [event, ..]| r.synchronize_event(event)),
    ("cudaEventElapsedTime cudaEventElapsedTime_v2", |r, [out, start, end, ..]| r.elapsed_time(out, start, end)),
    ("cudaDeviceSynchronize cudaThreadSynchronize", |r, _| r.synchronize_device()),

    ("cudaGetLastError", |r, _| r.last_error(true)),
    ("cudaPeekAtLastError", |r, _| r.last_error(false)),
    ("cudaGetDeviceCount", |r, [out, ..]| r.put_int(out, 1)),
    ("cudaGetDevice", |r, [out, ..]| r.put_int(out, 0)),
    ("cudaChooseDevice", |r, [out, ..]| r.put_int(out, 0)),
    ("cudaSetDevice cudaInitDevice", |r, [device, ..]| r.check_device(device)),
    ("cudaDeviceCanAccessPeer", |r, [out, a, b, ..]| r.check_device(a | b).and_then(|()| r.put_int(out, 0))),
    ("cudaDeviceGetAttribute", |r, [out, which, device, ..]| r.device_attribute(out, which as i32, device)),
    ("cudaSetDeviceFlags", |r, [flags, ..]| r.set_device_flags(flags as i32)),
    ("cudaGetDeviceFlags", |r, [out, ..]| r.device_flags(out)),
    ("cudaDeviceSetLimit", |r, [which, value, ..]| r.limit(which as u32).map(|limit| *limit = value)),
    ("cudaDeviceGetLimit", |r, [out, which, ..]| r.limit(which as u32).copied().and_then(|limit| r.put_word(out, limit))),
    ("cudaDeviceGetCacheConfig cudaDeviceGetSharedMemConfig", |r, [out, ..]| r.put_int(out, 0)),
    ("cudaDeviceReset cudaThreadExit", |r, _| r.reset()),
    ("cudaFuncSetAttribute", |r, [kernel, which, value, ..]| r.set_kernel_attribute(kernel, which as i32, value as i32)),
    ("cudaOccupancyMaxActiveBlocksPerMultiprocessor cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
        |r, [out, kernel, threads, shared, ..]| r.occupancy(out, kernel, threads as i32, shared)),

    // Hints about speed, which change no result.
    ("cudaMemPrefetchAsync cudaMemPrefetchAsync_ptsz cudaMemPrefetchAsync_v2 cudaMemPrefetchAsync_v2_ptsz cudaMemAdvise cudaMemAdvise_v2 \
      cudaStreamAttachMemAsync cudaStreamAttachMemAsync_ptsz cudaMemPoolSetAttribute cudaMemPoolTrimTo cudaDeviceSetCacheConfig \
      cudaDeviceSetSharedMemConfig cudaFuncSetCacheConfig cudaFuncSetSharedMemConfig cudaProfilerStart cudaProfilerStop", |_, _| Ok(())),
];

/// The calls that the stand-in's own code makes, each followed by its name in messages.
#[rustfmt::skip]
pub const INTERNAL: &[(&str, Handler)] = &[
    ("registerModule", |r, _| r.register_module()),
    ("registerKernel", |r, [module, stub, name, length, ..]| r.register_kernel(module, stub, name, length)),
    ("registerVariable", |r, [module, symbol, name, length, managed, ..]| r.register_variable(module, symbol, name, length, managed != 0)),
    ("launch cudaLaunchKernel", |r, a| r.launch(a)),
    ("launchWithAttributes", |r, _| r.unsupported("launch attributes, such as clusters, are not supported")),
    ("allocate3D cudaMalloc3D", |r, [out, width, height, depth, ..]| r.allocate_3d(out, width, height, depth)),
    ("set3D cudaMemset3D", |r, a| r.set_3d(a, if a[4] != 0 { Issue::In(a[3]) } else { Issue::Blocking })),
    ("kernelAttributes cudaFuncGetAttributes", |r, [out, kernel, size, ..]| r.kernel_attributes(out, kernel, size)),
    ("beginProperties cudaGetDeviceProperties", |r, [out, device, size, ..]| r.check_device(device).and_then(|()| r.put(out, &vec![0; size as usize]))),
    ("enterCallback cudaLaunchHostFunc", |r, [stream, ..]| r.enter_callback(stream)),
    ("leaveCallback", |r, _| r.mark_pending()),
    ("onStart", |r, _| r.on_start()),
    ("onAccess", |r, a| r.on_access(a)),
    ("onReport", |r, a| r.on_report(a)),
    ("onSignal", |r, [number, address, overflow, ..]| r.on_signal(number as i32, address, overflow != 0)),
];

/// Whether a call needs the device, and so fails once a kernel has faulted.
pub fn fails_after_fault(names: &str) -> bool {
    let needless = ["cudaGet", "cudaPeek", "cudaDeviceGet", "cudaDeviceReset"];
    names.contains("cuda") && !needless.iter().any(|name| names.contains(name))
}
