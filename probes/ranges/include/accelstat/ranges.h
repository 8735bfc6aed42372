/* Application ranges for C and C++. docs/ranges.md is the manual.
 *
 *   void decode(frame* f) {
 *     ACCELSTAT_SCOPE(ACCELSTAT_CAMERA, ACCELSTAT_LEVEL_DEFAULT, "decode", f->name);
 *     ...
 *   }
 *
 * Any thread may call anything here, but no signal handler. All text is copied, and may be NULL.
 */
#ifndef ACCELSTAT_RANGES_H
#define ACCELSTAT_RANGES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ACCELSTAT_API __attribute__((visibility("default")))

/* Channels. 14 to 31 have no name, and are yours. */
enum {
  ACCELSTAT_DEFAULT = 0,
  ACCELSTAT_LATENCY = 1,
  ACCELSTAT_CAMERA = 2,
  ACCELSTAT_PIPELINE = 3,
  ACCELSTAT_COMM = 4,
  ACCELSTAT_RENDER = 5,
  ACCELSTAT_RADAR = 6,
  ACCELSTAT_STARTUP = 7,
  ACCELSTAT_DATA_LATENCY = 8,
  ACCELSTAT_ROADCAST = 9,
  ACCELSTAT_VDC = 10,
  ACCELSTAT_DW = 11,
  ACCELSTAT_PROFILING = 12,
  ACCELSTAT_SHUTDOWN = 13,
  ACCELSTAT_CHANNELS = 32
};

/* Levels go from 10, the most important, to 100. */
enum { ACCELSTAT_LEVEL_FIRST = 10, ACCELSTAT_LEVEL_DEFAULT = 30, ACCELSTAT_LEVEL_LAST = 100 };

/* Keeps the events whose channel's bit is in the mask, and whose level is at most `level`. With a
 * level of 0 it keeps none. */
ACCELSTAT_API void accelstat_set_filter(uint32_t channel_mask, unsigned level);

/* Sets what the variable ACCELSTAT_RANGES_<NAME> sets; `name` is in lower case. Only "channels" and
 * "level" can change after the first event. Returns NULL, or what is wrong: a text that lasts until
 * this thread's next call. */
ACCELSTAT_API const char* accelstat_configure(const char* name, const char* value);

/* Waits, for two seconds at most, until all that has ended is sent and written. Exit does so too.
 */
ACCELSTAT_API void accelstat_flush(void);

/* The macros skip the call, and their other arguments, for an event that is filtered out. */

#define ACCELSTAT_MARK(channel, level, tag, payload) \
  ACCELSTAT_IF_KEPT_(channel, level, accelstat_mark(ACCELSTAT_EVENT_(channel, level, tag, payload)))

/* An end names its begin, on the same thread, by channel and tag. It also ends the ranges that were
 * begun inside that one. */
#define ACCELSTAT_BEGIN(channel, level, tag, payload) \
  ACCELSTAT_IF_KEPT_(channel, level,                  \
                     accelstat_begin(ACCELSTAT_EVENT_(channel, level, tag, payload)))
#define ACCELSTAT_END(channel, level, tag) \
  ACCELSTAT_IF_KEPT_(channel, level, accelstat_end(channel, level, tag))

/* A range from here to the end of the block, however that is left. */
#define ACCELSTAT_SCOPE(channel, level, tag, payload)                                      \
  __attribute__((cleanup(accelstat_leave_scope_), unused)) const uint64_t ACCELSTAT_JOIN_( \
      accelstat_scope_, __COUNTER__) =                                                     \
      accelstat_is_kept(channel, level)                                                    \
          ? accelstat_begin(ACCELSTAT_EVENT_(channel, level, tag, payload))                \
          : 0

/* A range that may end on another thread. The id tells apart those of one tag that overlap. */
#define ACCELSTAT_ASYNC_BEGIN(channel, level, tag, payload, id) \
  ACCELSTAT_IF_KEPT_(channel, level,                            \
                     accelstat_async_begin(ACCELSTAT_EVENT_(channel, level, tag, payload), id))
#define ACCELSTAT_ASYNC_END(channel, level, tag, id) \
  ACCELSTAT_IF_KEPT_(channel, level, accelstat_async_end(channel, level, tag, id))

/* The GPU's time for what is queued in between on a cudaStream_t or a CUstream. Neither waits. */
#define ACCELSTAT_CUDA_BEGIN(channel, level, tag, payload, stream) \
  ACCELSTAT_IF_KEPT_(channel, level,                               \
                     accelstat_cuda_begin(ACCELSTAT_EVENT_(channel, level, tag, payload), stream))
#define ACCELSTAT_CUDA_END(channel, level, tag, stream) \
  ACCELSTAT_IF_KEPT_(channel, level, accelstat_cuda_end(channel, level, tag, stream))

/* The device name of the macros' events. NULL means "CPU", or "GPU 0" and so on for CUDA ranges. */
#ifndef ACCELSTAT_DEVICE
#define ACCELSTAT_DEVICE NULL
#endif

/* What the macros call. Each applies the filter too. */

ACCELSTAT_API void accelstat_mark(unsigned channel, unsigned level, const char* tag,
                                  const char* payload, const char* function, const char* device);
/* Returns a number for accelstat_end_range() on the same thread, or 0 if the range is not kept. */
ACCELSTAT_API uint64_t accelstat_begin(unsigned channel, unsigned level, const char* tag,
                                       const char* payload, const char* function,
                                       const char* device);
ACCELSTAT_API void accelstat_end(unsigned channel, unsigned level, const char* tag);
ACCELSTAT_API void accelstat_end_range(uint64_t range);
ACCELSTAT_API void accelstat_async_begin(unsigned channel, unsigned level, const char* tag,
                                         const char* payload, const char* function,
                                         const char* device, uint64_t id);
ACCELSTAT_API void accelstat_async_end(unsigned channel, unsigned level, const char* tag,
                                       uint64_t id);
ACCELSTAT_API void accelstat_cuda_begin(unsigned channel, unsigned level, const char* tag,
                                        const char* payload, const char* function,
                                        const char* device, void* stream);
ACCELSTAT_API void accelstat_cuda_end(unsigned channel, unsigned level, const char* tag,
                                      void* stream);

/* By channel: the first level that is filtered out. Only the library writes it. */
ACCELSTAT_API extern uint8_t accelstat_level_limits[ACCELSTAT_CHANNELS];

/* True for all until the library's first call, which reads the environment. */
static inline int accelstat_is_kept(unsigned channel, unsigned level) {
  return channel < ACCELSTAT_CHANNELS &&
         level < __atomic_load_n(&accelstat_level_limits[channel], __ATOMIC_RELAXED);
}

/* The rest is private. */

static inline void accelstat_leave_scope_(const uint64_t* range) {
  if (*range != 0) accelstat_end_range(*range);
}

#define ACCELSTAT_EVENT_(channel, level, tag, payload) \
  channel, level, tag, payload, __func__, ACCELSTAT_DEVICE
#define ACCELSTAT_IF_KEPT_(channel, level, call) \
  (accelstat_is_kept(channel, level) ? (void)(call) : (void)0)
#define ACCELSTAT_JOIN_(one, other) ACCELSTAT_PASTE_(one, other)
#define ACCELSTAT_PASTE_(one, other) one##other

#ifdef __cplusplus
}
#endif

#endif
