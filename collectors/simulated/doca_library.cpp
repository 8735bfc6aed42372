#include "collectors/simulated/doca_library.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "collectors/simulated/doca_status.hpp"
#include "common/base/capabilities.hpp"

namespace accelstat::simulated::doca {
namespace {

using U32 = std::uint32_t;
constexpr U32 kAll = DpaCard::kAll;
constexpr U32 kMostEvents = 65536;

/// A devinfo and a dev alike: one card, as it was bound when the handle was made.
struct Handle {
  std::shared_ptr<DpaMachine> machine;
  DpaCard* card;
  U32 binding;
  int contexts = 0;
};

struct Context {
  Handle* device;
  bool started = false;
  bool has_report = false;
  U32 event_capacity = 2048;
};

std::shared_ptr<DpaMachine>& attached() {
  static auto& machine = *new std::shared_ptr<DpaMachine>;  // a stuck call may outlive main()
  return machine;
}

/// DOCA's own messages go nowhere until a program gives them a file and a level.
struct Log {
  std::atomic<std::FILE*> file;
  std::atomic<U32> level;
};

Log& sdk_log() {
  static Log log;
  return log;
}

U32 create_log(std::FILE* file, Log** log) {
  sdk_log().file = file;
  *log = &sdk_log();
  return kSuccess;
}

U32 set_log_level(Log* log, U32 level) {
  log->level = level;
  return kSuccess;
}

U32 log_error(U32 status, const char* text) {
  constexpr U32 kErrorLevel = 30;
  if (sdk_log().level >= kErrorLevel) {
    fmt::print(sdk_log().file, "[16:06:21:232863][701476864][DOCA][ERR][simulated.cpp:1] {}\n",
               text);
  }
  return status;
}

/// Runs `call` as the firmware would: not while the card hangs, and not on a stale handle.
template <class Call>
U32 on_card(const Handle& handle, Call call) {
  std::unique_lock lock{*handle.machine};
  while (handle.card->faults.hung) {
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
    lock.lock();
  }
  return handle.binding == handle.card->bindings ? call(*handle.card) : kDriver;
}

template <class Call>
U32 on_started(const Context* context, Call call) {
  return context->started ? on_card(*context->device, call) : kBadState;
}

U32 give(U32* place, U32 value) {
  *place = value;
  return kSuccess;
}

U32 create_list(Handle*** list, U32* count) {
  const std::lock_guard lock{*attached()};
  if (attached()->listing_fault != kSuccess) return attached()->listing_fault;
  *list = new Handle* [attached()->cards().size() + 1] {};
  *count = 0;
  for (DpaCard& card : attached()->cards()) {
    if (!card.faults.unbound) (*list)[(*count)++] = new Handle{attached(), &card, card.bindings};
  }
  return kSuccess;
}

U32 destroy_list(Handle** list) {
  for (Handle** entry = list; *entry != nullptr; ++entry) delete *entry;
  delete[] list;
  return kSuccess;
}

U32 get_pci_address(const Handle* info, char* text) {
  std::ranges::copy(info->card->address, text);
  return kSuccess;
}

U32 open_device(const Handle* info, Handle** device) {
  const U32 status = on_card(*info, [&](DpaCard& card) {
    ++card.handles;
    *device = new Handle{*info};
    return kSuccess;
  });
  return status == kSuccess ? kSuccess : kNotConnected;
}

U32 close_device(Handle* device) {
  if (device->contexts > 0) return kInUse;
  const std::unique_ptr<Handle> closed{device};
  const std::lock_guard lock{*device->machine};
  --device->card->handles;
  return kSuccess;
}

const char* error_name(U32 status) {
  static const std::map<U32, const char*> names{{kNotSupported, "DOCA_ERROR_NOT_SUPPORTED"},
                                                {kInvalidValue, "DOCA_ERROR_INVALID_VALUE"},
                                                {kNoMemory, "DOCA_ERROR_NO_MEMORY"},
                                                {kNotFound, "DOCA_ERROR_NOT_FOUND"},
                                                {kBadState, "DOCA_ERROR_BAD_STATE"},
                                                {kOperatingSystem, "DOCA_ERROR_OPERATING_SYSTEM"},
                                                {kDriver, "DOCA_ERROR_DRIVER"}};
  return names.contains(status) ? names.at(status) : "DOCA_ERROR_UNKNOWN";
}

const char* version() { return "3.0.0 (simulated)"; }

U32 is_supported(const Handle* info) {
  return on_card(*info, [](const DpaCard& card) { return card.faults.capability; });
}

U32 get_all_id(const Handle* /*info*/, U32* id) { return give(id, kAll); }

U32 create(Handle* device, Context** context) {
  if (is_supported(device) != kSuccess) return kDriver;
  ++device->contexts;
  *context = new Context{device};
  return kSuccess;
}

U32 start(Context* context) { return std::exchange(context->started, true) ? kBadState : kSuccess; }
U32 stop(Context* context) { return std::exchange(context->started, false) ? kSuccess : kBadState; }

U32 destroy(Context* context) {
  if (context->started) return kBadState;
  --context->device->contexts;
  delete context;
  return kSuccess;
}

U32 counter_start(Context* context, U32 process, U32 type) {
  if (type > DpaCard::kTracer) return kNotSupported;
  return on_started(context, [&](DpaCard& card) {
    if (card.quirks.arming_needs_rawio && !has_capability(CAP_SYS_RAWIO)) {
      return log_error(kDriver, "the register write was refused: errno 1");
    }
    return card.start(process, type, context->event_capacity);
  });
}

U32 counter_stop(Context* context, U32 process, U32 type) {
  return on_started(context, [&](DpaCard& card) { return card.stop(process, type); });
}

U32 counter_restart(Context* context, U32 process, U32 type) {
  return on_started(context, [&](DpaCard& card) { return card.reset(process, type); });
}

/// The firmware refuses these for all processes at once.
template <class Field>
U32 get_of_process(const Context* context, U32 process, U32* value, Field field) {
  return on_started(context, [&](const DpaCard& card) {
    const bool exists = process < DpaCard::kMostProcesses && card.processes.at(process).alive;
    return exists && !card.quirks.hides_state ? give(value, field(card.processes.at(process)))
                                              : kDriver;
  });
}

U32 get_state(Context* context, U32 process, U32* state) {
  return get_of_process(context, process, state,
                        [](const auto& each) { return each.active ? 1U : 2U; });
}

U32 get_type(Context* context, U32 process, U32* type) {
  return get_of_process(context, process, type, [](const auto& each) { return each.type; });
}

U32 get_timer_frequency(Context* context, U32* kilohertz) {
  return on_card(*context->device, [&](const DpaCard& card) {
    return give(kilohertz, context->has_report ? card.timer_kilohertz : 0);
  });
}

U32 get_max_events(Context* context, U32* count) { return give(count, context->event_capacity); }

U32 set_max_events(Context* context, U32 count) {
  if (context->started) return kBadState;
  return count > kMostEvents ? kNoMemory : give(&context->event_capacity, count);
}

// In bytes, and for the most that the card could hold.
U32 process_list_size(Context* /*context*/, U32 process, U32* bytes) {
  return give(bytes, 28 * (process == kAll ? DpaCard::kMostProcesses : 1));
}
U32 thread_list_size(Context* /*context*/, U32 /*process*/, U32 thread, U32* bytes) {
  return give(bytes, 28 * (thread == kAll ? DpaCard::kMostThreads : 1));
}
U32 cumulative_size(Context* /*context*/, U32 /*process*/, U32 thread, U32* bytes) {
  return give(bytes, 40 * (thread == kAll ? DpaCard::kMostThreads : 1));
}
U32 events_size(Context* context, U32* bytes) { return give(bytes, 32 * context->event_capacity); }

/// Runs `write`, which returns how many records it wrote, with the checks that all reads share.
template <class Write>
U32 read(Context* context, U32 process, U32 thread, U32* count, Write write) {
  if (process == kAll && thread != kAll) return kInvalidValue;
  return on_started(context, [&](DpaCard& card) {
    if (card.faults.reads != kSuccess) return card.faults.reads;
    const U32 written = write(card);
    if (written == 0) return kNotFound;
    context->has_report = true;
    return give(count, card.faults.overstates_counts ? 1U << 30U : written);
  });
}

bool matches(U32 selector, U32 id) { return selector == kAll || selector == id; }

template <class Value>
void put(char* record, std::size_t offset, const Value& value) {
  std::memcpy(record + offset, &value, sizeof value);
}

/// A process's record and a thread's have one shape.
void put_info(char* records, std::size_t index, U32 first, U32 second, const DpaCard::Name& name) {
  put(records, index * 28, first);
  put(records, (index * 28) + 4, second);
  put(records, (index * 28) + 8, name);
}

U32 read_processes(Context* context, U32 process, U32* count, char* records) {
  return read(context, process, kAll, count, [&](DpaCard& card) {
    ++card.process_lists;
    U32 written = 0;
    for (U32 id = 0; id < DpaCard::kMostProcesses; ++id) {
      const DpaCard::Process& each = card.processes[id];
      if (each.alive && matches(process, id)) {
        put_info(records, written++, id, each.threads, each.name);
      }
    }
    return written;
  });
}

U32 read_threads(Context* context, U32 process, U32 thread, U32* count, char* records) {
  return read(context, process, thread, count, [&](DpaCard& card) {
    U32 written = 0;
    for (const DpaCard::Thread& each : card.threads()) {
      if (!matches(process, each.process) || !matches(thread, each.id)) continue;
      put_info(records, written++, each.process, each.id, each.name);
    }
    return written;
  });
}

U32 read_cumulative(Context* context, U32 process, U32 thread, U32* count, char* records) {
  return read(context, process, thread, count, [&](DpaCard& card) {
    U32 written = 0;
    for (const DpaCard::Thread& each : card.threads()) {
      if (!matches(process, each.process) || !matches(thread, each.id)) continue;
      char* record = records + (std::size_t{40} * written++);
      put(record, 0, each.process);
      put(record, 4, each.id);
      put(record, 8, each.totals.ticks);
      put(record, 16, each.totals.cycles);
      put(record, 24, each.totals.instructions);
      put(record, 32, each.totals.executions);
      if (card.faults.reads_all_ones) std::memset(record + 8, 0xFF, 32);
    }
    return written;
  });
}

/// Always the whole buffer; and for all processes, that of only one.
U32 read_events(Context* context, U32 process, U32 thread, U32* count, char* records) {
  return read(context, process, thread, count, [&](const DpaCard& card) {
    const U32 chosen =
        process == kAll && !card.events().empty() ? card.events().front().process : process;
    if (chosen >= DpaCard::kMostProcesses || !card.processes.at(chosen).alive) return 0U;
    const U32 held = card.processes.at(chosen).held;
    for (const DpaCard::Event& event : card.events()) {
      if (event.process == chosen) put(records, std::size_t{32} * event.place, event.bytes);
    }
    return held;
  });
}

template <class Function>
void* address_of(Function* function) {
  return reinterpret_cast<void*>(function);
}

}  // namespace

void attach(std::shared_ptr<DpaMachine> machine) { attached() = std::move(machine); }

void* find_symbol(const std::string& name) {
  const std::string dpa = "doca_telemetry_dpa_";
  const std::map<std::string, void*> symbols{
      {"doca_devinfo_create_list", address_of(create_list)},
      {"doca_devinfo_destroy_list", address_of(destroy_list)},
      {"doca_devinfo_get_pci_addr_str", address_of(get_pci_address)},
      {"doca_dev_open", address_of(open_device)},
      {"doca_dev_close", address_of(close_device)},
      {"doca_error_get_name", address_of(error_name)},
      {"doca_version_runtime", address_of(version)},
      {"doca_log_backend_create_with_file_sdk", address_of(create_log)},
      {"doca_log_backend_set_sdk_level", address_of(set_log_level)},
      {dpa + "cap_is_supported", address_of(is_supported)},
      {dpa + "get_all_process_id", address_of(get_all_id)},
      {dpa + "get_all_thread_id", address_of(get_all_id)},
      {dpa + "create", address_of(create)},
      {dpa + "start", address_of(start)},
      {dpa + "stop", address_of(stop)},
      {dpa + "destroy", address_of(destroy)},
      {dpa + "counter_start", address_of(counter_start)},
      {dpa + "counter_stop", address_of(counter_stop)},
      {dpa + "counter_restart", address_of(counter_restart)},
      {dpa + "get_counter_state", address_of(get_state)},
      {dpa + "get_counter_type", address_of(get_type)},
      {dpa + "get_dpa_timer_freq", address_of(get_timer_frequency)},
      {dpa + "get_max_perf_event_samples", address_of(get_max_events)},
      {dpa + "set_max_perf_event_samples", address_of(set_max_events)},
      {dpa + "get_process_list_size", address_of(process_list_size)},
      {dpa + "get_thread_list_size", address_of(thread_list_size)},
      {dpa + "get_cumul_samples_size", address_of(cumulative_size)},
      {dpa + "get_perf_event_samples_size", address_of(events_size)},
      {dpa + "read_processes_list", address_of(read_processes)},
      {dpa + "read_thread_list", address_of(read_threads)},
      {dpa + "read_cumul_info_list", address_of(read_cumulative)},
      {dpa + "read_perf_event_list", address_of(read_events)},
  };
  return symbols.contains(name) ? symbols.at(name) : nullptr;
}

}  // namespace accelstat::simulated::doca
