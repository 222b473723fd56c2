// Compiler attributes and pragmas for kernels.
#pragma once

// DW_INLINE marks a function that a kernel calls, so that it is compiled anew for each instruction
// set, and for a GPU.
#ifdef __CUDACC__
#define DW_INLINE __host__ __device__
#else
#define DW_INLINE __attribute__((always_inline))
#endif

// DW_VECTORIZE marks a loop whose iterations are independent, apart from sums that may be
// reordered. DW_VECTORIZE_WHOLE is for a loop that runs over whole vectors. DW_VECTORIZE_WIDE takes
// 32 iterations at a time, so that their long chains of dependent instructions overlap.
#if defined(__CUDACC__)
#define DW_VECTORIZE
#define DW_VECTORIZE_WHOLE
#define DW_VECTORIZE_WIDE
#elif defined(__clang__)
#define DW_VECTORIZE \
  _Pragma("clang loop vectorize(assume_safety) vectorize_predicate(enable) interleave_count(1)")
#define DW_VECTORIZE_WHOLE _Pragma("clang loop vectorize(assume_safety) interleave_count(1)")
#define DW_VECTORIZE_WIDE \
  _Pragma("clang loop vectorize(assume_safety) vectorize_width(32) interleave_count(1)")
#else
#define DW_VECTORIZE _Pragma("GCC ivdep")
#define DW_VECTORIZE_WHOLE DW_VECTORIZE
#define DW_VECTORIZE_WIDE DW_VECTORIZE
#endif

#ifdef __x86_64__
#define DW_AVX2 __attribute__((target("avx2,fma")))
#define DW_AVX512 __attribute__((target("avx2,fma,avx512f,avx512dq,avx512vl,avx512bw")))
#define DW_AVX512_BFLOAT16 __attribute__((target("avx512f,avx512dq,avx512vl,avx512bw,avx512bf16")))
#else
#define DW_AVX2
#define DW_AVX512
#endif
