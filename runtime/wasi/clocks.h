/* The host's clocks, in WASI's unit of nanoseconds. */
#ifndef INGOT_RUNTIME_WASI_CLOCKS_H_
#define INGOT_RUNTIME_WASI_CLOCKS_H_

#include <stdint.h>
#include <time.h>

enum { kNanosecondsPerSecond = 1000 * 1000 * 1000 };

/* A time outside WASI's range, the years 1970 to 2554, becomes the nearest one inside. */
uint64_t ingot_nanoseconds_of(struct timespec time);

static inline struct timespec timespec_of(uint64_t nanoseconds) {
  return (struct timespec){.tv_sec = nanoseconds / kNanosecondsPerSecond,
                           .tv_nsec = nanoseconds % kNanosecondsPerSecond};
}

/* `clock` is less than kClockCount. */
uint64_t ingot_read_guest_clock(uint32_t clock);

#endif /* INGOT_RUNTIME_WASI_CLOCKS_H_ */
