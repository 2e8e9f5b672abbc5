/* Shorthands that every module uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
/* For what runs at each of a model's operators: such code lies together, on few pages. */
#define HOT __attribute__((hot))
/* For a word that the fast path reads and little writes: all of these share a few cache lines. */
#define HOT_DATA __attribute__((section("hot_data")))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
/* Lets the fast path address a variable of another file directly. */
#define INTERNAL __attribute__((visibility("hidden")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define ROUND_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define GIB ((int64_t)1 << 30)

/* Access to a word that another thread may read or write. BUMP is for a word with one writer and
 * compiles to plain instructions; SHARED_ADD is for a word with many. */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define BUMP(place, change) STORE(place, LOAD(place) + (change))
#define SHARED_ADD(place, change) __atomic_fetch_add(&(place), change, __ATOMIC_RELAXED)
/* LOAD for the fast path, between two compiler fences. Unlike an atomic load, a plain one folds
 * into the instruction that uses it. */
#ifdef __SANITIZE_THREAD__
#define PEEK(place) LOAD(place)
#else
#define PEEK(place) (place)
#endif
/* A PUBLISH pairs with each ACQUIRE of the same place: what it points at is complete. */
#define PUBLISH(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

/* The product, or SIZE_MAX, which no allocator grants. */
static inline size_t saturated_product(size_t a, size_t b) {
  return __builtin_mul_overflow(a, b, &b) ? SIZE_MAX : b;
}

/* The sum of two figures that are not negative, or INT64_MAX. */
static inline int64_t saturated_sum(int64_t a, int64_t b) {
  return __builtin_add_overflow(a, b, &b) ? INT64_MAX : b;
}

/* For figures of a process that is running, or was killed, and so may be in the middle of a call.
 */
static inline int64_t not_below_zero(int64_t value) { return GREATER(value, 0); }
