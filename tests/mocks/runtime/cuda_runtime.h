// A stand-in for the CUDA runtime, so that an exported model's host code can run its CPU kernel.
// Its memory starts as junk, and every copy must stay within one allocation.
#ifndef GS_MOCK_CUDA_RUNTIME_H
#define GS_MOCK_CUDA_RUNTIME_H

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef int cudaError_t, *cudaEvent_t;
typedef struct CUstream_st *cudaStream_t;
enum { cudaSuccess, cudaErrorMemoryAllocation };
enum {
  cudaStreamNonBlocking,
  cudaDevAttrMultiProcessorCount,
  cudaFuncAttributeMaxDynamicSharedMemorySize
};
enum {
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault
};
enum { cudaMemoryTypeUnregistered, cudaMemoryTypeDevice };
struct cudaPointerAttributes {
  int type;
};
struct dim3 {
  unsigned x;
  explicit dim3(unsigned count) : x(count) {}
};

inline struct mock_allocation {
  char *start;
  size_t size;
} mock_allocations[4096];
inline int mock_allocation_count, mock_live_objects;

inline bool mock_is_on_device(const void *start, size_t size) {
  for (int i = 0; i < mock_allocation_count; i++) {
    const mock_allocation own = mock_allocations[i];
    if (start >= own.start && (const char *)start + size <= own.start + own.size) return true;
  }
  return false;
}

inline cudaError_t cudaMalloc(void **memory, size_t size) {
  if (size > 1 << 30 || posix_memalign(memory, 256, size)) return cudaErrorMemoryAllocation;
  mock_allocations[mock_allocation_count++] = {(char *)memset(*memory, 0xA5, size), size};
  mock_live_objects++;
  return cudaSuccess;
}

inline cudaError_t cudaFree(void *memory) {
  assert(mock_is_on_device(memory, 1));
  for (mock_allocation &own : mock_allocations)
    if (own.start == memory) own = {};
  free(memory);
  mock_live_objects--;
  return cudaSuccess;
}

inline cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, int kind,
                                   cudaStream_t) {
  assert(mock_is_on_device(to, size) == (kind != cudaMemcpyDeviceToHost));
  assert(mock_is_on_device(from, size) == (kind != cudaMemcpyHostToDevice));
  memcpy(to, from, size);
  return cudaSuccess;
}

inline cudaError_t cudaMemsetAsync(void *to, int byte, size_t size, cudaStream_t) {
  assert(mock_is_on_device(to, size));
  memset(to, byte, size);
  return cudaSuccess;
}

inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *memory, const void *start) {
  memory->type = mock_is_on_device(start, 1) ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
  return cudaSuccess;
}

inline void mock_fill(uint64_t *cells, const uint64_t *identity, uint64_t width, uint64_t words) {
  assert(mock_is_on_device(cells, 8 * words) && mock_is_on_device(identity, 8 * width));
  for (uint64_t i = 0; i < words; i++) cells[i] = identity[i % width];
}

// One block of a CPU kernel does the work of the whole grid.
inline cudaError_t cudaLaunchKernel(const void *kernel, dim3 blocks, dim3 threads, void **arguments,
                                    size_t, cudaStream_t) {
  assert(blocks.x > 0 && threads.x > 0 && threads.x % 32 == 0);
  if (kernel == (const void *)mock_fill)
    mock_fill(*(uint64_t **)arguments[0], *(uint64_t **)arguments[1], *(uint64_t *)arguments[2],
              *(uint64_t *)arguments[3]);
  else
    ((void (*)(const void *, int, int))kernel)(arguments[0], 0, 1);
  return cudaSuccess;
}

template <class T>
cudaError_t mock_answer(T *to, T value) {
  *to = value;
  return cudaSuccess;
}
template <class T>
cudaError_t mock_create(T **object) {
  mock_live_objects++;
  return mock_answer(object, (T *)malloc(1));
}
inline cudaError_t mock_destroy(void *object) {
  mock_live_objects--;
  free(object);
  return cudaSuccess;
}

#define cudaGetDevice(device) mock_answer(device, 0)
#define cudaDeviceGetAttribute(value, ...) mock_answer(value, 3)
#define cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, ...) mock_answer(blocks, 2)
#define cudaEventElapsedTime(milliseconds, ...) mock_answer(milliseconds, 1.0F)
#define cudaStreamCreateWithFlags(stream, flags) mock_create(stream)
#define cudaEventCreate mock_create
#define cudaStreamDestroy mock_destroy
#define cudaEventDestroy mock_destroy
#define cudaGetErrorString(error) "out of memory"

inline cudaError_t mock_succeed(...) {
  return cudaSuccess;
}
#define cudaGetLastError mock_succeed
#define cudaFuncSetAttribute mock_succeed
#define cudaEventRecord mock_succeed
#define cudaEventSynchronize mock_succeed
#define cudaStreamSynchronize mock_succeed
#define cudaStreamWaitEvent mock_succeed

#endif
