// The functions of accelstat/ranges.h, and the life of the tracer behind them.

#include <accelstat/ranges.h>
#include <pthread.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "probes/ranges/nvtx.hpp"
#include "probes/ranges/tracer.hpp"

// NOLINTBEGIN(*-avoid-non-const-global-variables,*-avoid-c-arrays)
#define EIGHT_TIMES(value) value, value, value, value, value, value, value, value
std::uint8_t accelstat_level_limits[ACCELSTAT_CHANNELS] = {EIGHT_TIMES(255), EIGHT_TIMES(255),
                                                           EIGHT_TIMES(255), EIGHT_TIMES(255)};

namespace accelstat::ranges {
namespace {

/// Guards the settings, and the making of the tracer. Neither is ever freed.
std::mutex mutex;
Settings* settings;
std::atomic<Tracer*> tracer;
pthread_key_t thread_key;
[[gnu::tls_model("initial-exec")]] thread_local ThreadRanges* own_ranges;
// NOLINTEND(*-avoid-non-const-global-variables,*-avoid-c-arrays)

void apply_filter() {
  const bool is_on = settings->level > 0 && settings->backends != 0U;
  for (unsigned channel = 0; channel < ACCELSTAT_CHANNELS; ++channel) {
    const bool is_kept = is_on && ((settings->channels >> channel) & 1U) != 0;
    __atomic_store_n(&accelstat_level_limits[channel],
                     static_cast<std::uint8_t>(is_kept ? settings->level + 1 : 0),
                     __ATOMIC_RELAXED);
  }
  if (Tracer* running = tracer) running->give_up_filtered();
}

/// The mutex must be held.
Settings& load_settings() {
  if (settings == nullptr) {
    settings = new Settings{Settings::from_environment()};  // NOLINT(*-owning-memory)
    apply_filter();
  }
  return *settings;
}

void begin_anew_in_child() {
  if (Tracer* parents = tracer.exchange(nullptr)) parents->leave_to_parent();
  own_ranges = nullptr;
  ::pthread_setspecific(thread_key, nullptr);
  mutex.unlock();
}

[[gnu::constructor]] void on_load() {
  ::pthread_key_create(&thread_key, [](void* ranges) {
    own_ranges = nullptr;
    static_cast<ThreadRanges*>(ranges)->finish();
  });
  ::pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, begin_anew_in_child);
}

/// This comes after the program's own exit handlers and destructors, which may have ranges.
[[gnu::destructor]] void on_unload() {
  if (own_ranges != nullptr) own_ranges->count_open();
  if (Tracer* running = tracer) running->close();
}

/// With no lock held: another thread may have the loader's lock, and be about to want ours.
void attach_nvtx_tool() {
  std::unique_lock lock{mutex};
  if (!load_settings().has(Backend::nvtx)) return;
  std::string library = settings->nvtx_library;
  lock.unlock();
  if (!library.empty() && !nvtx::attach(library.c_str())) {
    report_error(library.append(": is no NVTX tool that will attach; check NVTX_INJECTION64_PATH"));
  }
}

/// The first call's filter is known only here. Null if the event is not kept.
[[gnu::noinline]] ThreadRanges* attach_thread(unsigned channel, unsigned level) {
  const KeptErrno kept;
  attach_nvtx_tool();
  const std::lock_guard lock{mutex};
  if (accelstat_is_kept(channel, level) == 0) return nullptr;
  if (own_ranges != nullptr) return own_ranges;           // an NVTX tool has called us meanwhile
  if (tracer == nullptr) tracer = new Tracer{*settings};  // NOLINT(*-owning-memory)
  own_ranges = &tracer.load()->add_thread();
  ::pthread_setspecific(thread_key, own_ranges);
  return own_ranges;
}

/// With no memory or thread to be had, the program goes on without its ranges.
template <class Action>
void guarded(Action action) {
  try {
    action();
  } catch (const std::exception& error) {
    for (std::uint8_t& limit : accelstat_level_limits)
      __atomic_store_n(&limit, 0, __ATOMIC_RELAXED);
    static_cast<void>(std::fprintf(stderr, "accelstat: ranges are off: %s\n", error.what()));
  }
}

template <class Action>
void if_kept(unsigned channel, unsigned level, Action action) {
  if (accelstat_is_kept(channel, level) == 0) return;
  guarded([&] {
    ThreadRanges* own = own_ranges != nullptr ? own_ranges : attach_thread(channel, level);
    if (own != nullptr) action(*own);
  });
}

/// The same for what may make system calls.
template <class Action>
void slowly_if_kept(unsigned channel, unsigned level, Action action) {
  const KeptErrno kept;
  if_kept(channel, level, action);
}

Call call_of(unsigned channel, unsigned level, const char* tag, const char* payload = nullptr,
             const char* function = nullptr, const char* device = nullptr) {
  return {static_cast<std::uint16_t>(channel),
          level,
          tag != nullptr ? tag : "",
          payload,
          function,
          device};
}

}  // namespace
}  // namespace accelstat::ranges

namespace ranges = accelstat::ranges;
using ranges::call_of;
using ranges::ThreadRanges;

void accelstat_set_filter(std::uint32_t channel_mask, unsigned level) {
  ranges::guarded([&] {
    const std::lock_guard lock{ranges::mutex};
    ranges::Settings& settings = ranges::load_settings();
    settings.channels = channel_mask;
    settings.level = std::min(level, unsigned{ACCELSTAT_LEVEL_LAST});
    ranges::apply_filter();
  });
}

const char* accelstat_configure(const char* name, const char* value) {
  // No destructor, as exit handlers may call this.
  static thread_local std::array<char, 512> fault;
  const std::string_view setting = ranges::kept_of(name);
  const std::lock_guard lock{ranges::mutex};
  if (ranges::tracer != nullptr && setting != "channels" && setting != "level") {
    return "only channels and level can be set after the first event";
  }
  const char* outcome = "there is no memory";
  ranges::guarded([&] {
    fault = {};
    ranges::load_settings()
        .set(setting, value != nullptr ? value : "")
        .copy(fault.data(), fault.size() - 1);
    ranges::apply_filter();
    outcome = fault[0] == '\0' ? nullptr : fault.data();
  });
  return outcome;
}

void accelstat_flush() {
  const ranges::KeptErrno kept;
  if (ranges::Tracer* tracer = ranges::tracer) tracer->flush();
}

void accelstat_mark(unsigned channel, unsigned level, const char* tag, const char* payload,
                    const char* function, const char* device) {
  ranges::slowly_if_kept(channel, level, [&](ThreadRanges& own) {
    own.mark(call_of(channel, level, tag, payload, function, device));
  });
}

std::uint64_t accelstat_begin(unsigned channel, unsigned level, const char* tag,
                              const char* payload, const char* function, const char* device) {
  std::uint64_t range = 0;
  ranges::if_kept(channel, level, [&](ThreadRanges& own) {
    range = own.begin(call_of(channel, level, tag, payload, function, device));
  });
  return range;
}

void accelstat_end(unsigned channel, unsigned level, const char* tag) {
  ranges::if_kept(channel, level, [&](ThreadRanges& own) {
    own.end(static_cast<std::uint16_t>(channel), tag != nullptr ? tag : "");
  });
}

void accelstat_end_range(std::uint64_t range) {
  // Whatever the filter has become since its begin.
  if (range != 0 && ranges::own_ranges != nullptr) {
    ranges::guarded([range] { ranges::own_ranges->end(range); });
  }
}

void accelstat_async_begin(unsigned channel, unsigned level, const char* tag, const char* payload,
                           const char* function, const char* device, std::uint64_t id) {
  ranges::slowly_if_kept(channel, level, [&](ThreadRanges& own) {
    ranges::tracer.load()->begin_async(call_of(channel, level, tag, payload, function, device),
                                       own.lane(), id);
  });
}

void accelstat_async_end(unsigned channel, unsigned level, const char* tag, std::uint64_t id) {
  ranges::slowly_if_kept(channel, level, [&](ThreadRanges&) {
    ranges::tracer.load()->end_async(call_of(channel, level, tag), id);
  });
}

void accelstat_cuda_begin(unsigned channel, unsigned level, const char* tag, const char* payload,
                          const char* function, const char* device, void* stream) {
  ranges::slowly_if_kept(channel, level, [&](ThreadRanges& own) {
    ranges::tracer.load()->cuda().begin(call_of(channel, level, tag, payload, function, device),
                                        own.lane(), stream);
    // Exit handlers run last first, so this one runs while CUDA still does.
    static const int registered = std::atexit(accelstat_flush);
    std::ignore = registered;
  });
}

void accelstat_cuda_end(unsigned channel, unsigned level, const char* tag, void* stream) {
  ranges::slowly_if_kept(channel, level, [&](ThreadRanges& own) {
    ranges::tracer.load()->cuda().end(call_of(channel, level, tag), own.lane().id, stream);
  });
}
