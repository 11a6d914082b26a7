#ifndef ISOFEED_SRC_IMAGE_DEVICE_PORTABLE_H_
#define ISOFEED_SRC_IMAGE_DEVICE_PORTABLE_H_

// The headers of this folder are compiled for the host and for GPUs, and need
// only the standard library. These are the few things that differ between the
// two.

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define ISOFEED_PORTABLE __host__ __device__ __forceinline__
#else
#define ISOFEED_PORTABLE inline
#endif

// A GPU keeps an array in registers only if every index is a constant.
#ifdef __CUDA_ARCH__
#define ISOFEED_UNROLL _Pragma("unroll")
#define ISOFEED_DO_NOT_UNROLL _Pragma("unroll 1")
#else
#define ISOFEED_UNROLL
#define ISOFEED_DO_NOT_UNROLL
#endif

namespace isofeed::internal::image::device {

// A team is the lanes that work on one tile, and share some memory. On a GPU
// they are the threads of a block, and on the host they take turns.
template <int kLanes>
struct Team {
  // Calls work(lane) for each lane. All of them end before it returns.
  template <typename Work>
  static ISOFEED_PORTABLE void Each(const Work& work) {
#ifdef __CUDA_ARCH__
    work(static_cast<int>(threadIdx.x));
    __syncthreads();
#else
    for (int lane = 0; lane < kLanes; ++lane) work(lane);
#endif
  }

  // The same for a tile's last work, where no lane need wait for another.
  template <typename Work>
  static ISOFEED_PORTABLE void Finish(const Work& work) {
#ifdef __CUDA_ARCH__
    work(static_cast<int>(threadIdx.x));
#else
    Each(work);
#endif
  }
};

// Adds 1 to a counter that a team shares, and returns its old value.
ISOFEED_PORTABLE uint32_t TakeNumber(uint32_t& counter) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&counter, 1);
#else
  return counter++;
#endif
}

// Tells the compiler that an address is not in a team's shared memory, which
// lets a GPU use quicker instructions.
template <typename T>
ISOFEED_PORTABLE T* InDeviceMemory(T* address) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(address));
#endif
  return address;
}

// Reads device memory that nothing writes during this step.
template <typename T>
ISOFEED_PORTABLE T ReadOnly(const T* address) {
#ifdef __CUDA_ARCH__
  return __ldg(address);
#else
  return *address;
#endif
}

ISOFEED_PORTABLE uint32_t SwapBytes(uint32_t word) {
#ifdef __CUDA_ARCH__
  return __byte_perm(word, 0, 0x0123);
#else
  return __builtin_bswap32(word);
#endif
}

// The 32 bits that start `shift % 32` bits into `high`, and go on into `low`.
ISOFEED_PORTABLE uint32_t BitsFrom(uint32_t high, uint32_t low,
                                   uint32_t shift) {
#ifdef __CUDA_ARCH__
  return __funnelshift_l(low, high, shift);
#else
  return (uint64_t{high} << 32 | low) << shift % 32 >> 32;
#endif
}

// Any 16 aligned bytes, which a GPU moves in one instruction.
struct alignas(16) [[gnu::may_alias]] FourWords {
  uint32_t words[4];
};

template <typename T>
ISOFEED_PORTABLE T Min(T a, T b) {
  return a < b ? a : b;
}

template <typename T>
ISOFEED_PORTABLE T Max(T a, T b) {
  return a > b ? a : b;
}

ISOFEED_PORTABLE int Clamp(int value, int least, int most) {
  return Min(Max(value, least), most);
}

ISOFEED_PORTABLE uint32_t DivideUp(uint32_t count, uint32_t unit) {
  return (count + unit - 1) / unit;
}

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_PORTABLE_H_
