#include "collectors/dpa/session.hpp"

#include <algorithm>

#include "collectors/dpa/device_list.hpp"

namespace accelstat::dpa {
namespace {

constexpr std::uint32_t kActive = 1;  // of doca_telemetry_dpa_counter_state

}  // namespace

template <class Record>
void Session::Buffer<Record>::allocate(std::size_t bytes) {
  // A read is never told the room that it has, so give it twice what it asked for.
  capacity = std::max<std::size_t>(bytes / sizeof(Record), 2048) * 2;
  records = std::make_unique_for_overwrite<Record[]>(capacity);  // NOLINT(*-avoid-c-arrays)
}

Result<std::unique_ptr<Session>> Session::open(const Doca& doca, const std::string& address,
                                               CounterType type, std::uint32_t event_samples) {
  std::unique_ptr<Session> session{new Session{doca}};
  // The order of NVIDIA's sample. The tracer's size can be set only before the start.
  const auto opened =
      session->open_device(address)
          .and_then([&] { return session->allocate_lists(); })
          .and_then([&] {
            return type == CounterType::event_tracer ? session->allocate_events(event_samples)
                                                     : Result<void>{};
          })
          .and_then([&] { return doca.check("start", doca.start(session->context_)); });
  if (!opened) return Failure{opened.error()};
  session->started_ = true;
  return session;
}

Session::~Session() {
  // Nothing can be done if these fail, as they do once the driver is unbound.
  if (started_) doca_.stop(context_);
  if (context_ != nullptr) doca_.destroy(context_);
  if (device_ != nullptr) doca_.dev_close(device_);
}

Result<void> Session::open_device(const std::string& address) {
  const auto list = DeviceList::make(doca_);
  if (!list) return Failure{list.error()};
  const auto info = (*list)->find_capable(address);
  if (!info) return Failure{info.error()};

  Doca::Dev* device = nullptr;
  if (auto opened = doca_.check("dev_open", doca_.dev_open(*info, &device)); !opened) return opened;
  device_ = device;
  Doca::Context* context = nullptr;
  if (auto made = doca_.check("create", doca_.create(device_, &context)); !made) return made;
  context_ = context;
  return doca_.check("get_all_process_id", doca_.get_all_process_id(*info, &all_processes_))
      .and_then([&] {
        return doca_.check("get_all_thread_id", doca_.get_all_thread_id(*info, &all_threads_));
      });
}

Result<void> Session::allocate_lists() {
  Doca::Count bytes = 0;
  const auto allocate = [&](auto& buffer, std::string_view call, Status status) {
    return doca_.check(call, status).map([&] { buffer.allocate(bytes); });
  };
  return allocate(processes_, "get_process_list_size",
                  doca_.get_process_list_size(context_, all_processes_, &bytes))
      .and_then([&] {
        return allocate(threads_, "get_thread_list_size",
                        doca_.get_thread_list_size(context_, all_processes_, all_threads_, &bytes));
      })
      .and_then([&] {
        return allocate(
            cumulative_, "get_cumul_samples_size",
            doca_.get_cumul_samples_size(context_, all_processes_, all_threads_, &bytes));
      });
}

Result<void> Session::allocate_events(std::uint32_t event_samples) {
  Doca::Count bytes = 0;
  const Status sized =
      event_samples == 0 ? kSuccess : doca_.set_max_perf_event_samples(context_, event_samples);
  return doca_.check("set_max_perf_event_samples", sized)
      .and_then([&] {
        return doca_.check("get_max_perf_event_samples",
                           doca_.get_max_perf_event_samples(context_, &event_capacity_));
      })
      .and_then([&] {
        return doca_.check("get_perf_event_samples_size",
                           doca_.get_perf_event_samples_size(context_, &bytes));
      })
      .and_then([&]() -> Result<void> {
        if (event_capacity_ < 2) {
          return fail(
              Reason::failed,
              "the tracer has no room for a pair of records; raise --collector.dpa.event-samples");
        }
        // Another program may have armed a process with a larger buffer than ours.
        events_.allocate(std::max<std::size_t>(
            bytes, std::max(event_capacity_, kMostEventSamples / 2) * sizeof(Event)));
        return {};
      });
}

template <class Record, class Call>
Result<std::span<const Record>> Session::read(std::string_view name, Buffer<Record>& buffer,
                                              Call call) {
  Doca::Count count = 0;
  const Status status = call(&count, buffer.records.get());
  if (status == kNotFound) return std::span<const Record>{};
  if (auto done = doca_.check(name, status); !done) return Failure{done.error()};
  if (count > buffer.capacity) {
    return fail(Reason::corrupt, "DOCA's {} gave {} records, more than it said that it could", name,
                count);
  }
  return std::span<const Record>{buffer.records.get(), count};
}

Result<std::span<const ProcessInfo>> Session::processes() {
  return read("read_processes_list", processes_, [&](Doca::Count* count, ProcessInfo* records) {
    return doca_.read_processes_list(context_, all_processes_, count, records);
  });
}

Result<std::span<const ThreadInfo>> Session::threads() {
  return read("read_thread_list", threads_, [&](Doca::Count* count, ThreadInfo* records) {
    return doca_.read_thread_list(context_, all_processes_, all_threads_, count, records);
  });
}

Result<std::span<const Cumulative>> Session::cumulative() {
  return read("read_cumul_info_list", cumulative_, [&](Doca::Count* count, Cumulative* records) {
    return doca_.read_cumul_info_list(context_, all_processes_, all_threads_, count, records);
  });
}

Result<std::span<const Event>> Session::events(std::uint32_t process) {
  return read("read_perf_event_list", events_, [&](Doca::Count* count, Event* records) {
    return doca_.read_perf_event_list(context_, process, all_threads_, count, records);
  });
}

bool Session::has_process(std::uint32_t process) {
  const auto listed = processes();
  return !listed || std::ranges::count(*listed, process, &ProcessInfo::process) > 0;
}

std::uint32_t Session::timer_kilohertz() {
  std::uint32_t kilohertz = 0;
  return doca_.get_dpa_timer_freq(context_, &kilohertz) == kSuccess ? kilohertz : 0;
}

Result<std::optional<CounterType>> Session::armed(std::uint32_t process) {
  std::uint32_t state = 0;
  const auto asked =
      doca_.check("get_counter_state", doca_.get_counter_state(context_, process, &state));
  if (!asked) return Failure{asked.error()};
  if (state != kActive) return std::nullopt;
  CounterType type{};
  return doca_.check("get_counter_type", doca_.get_counter_type(context_, process, &type)).map([&] {
    return std::optional{type};
  });
}

Result<void> Session::start(std::uint32_t process, CounterType type) {
  return doca_.check("counter_start", doca_.counter_start(context_, process, type));
}

Result<void> Session::stop(std::uint32_t process, CounterType type) {
  return doca_.check("counter_stop", doca_.counter_stop(context_, process, type));
}

Result<void> Session::clear(std::uint32_t process, CounterType type) {
  return doca_.check("counter_restart", doca_.counter_restart(context_, process, type));
}

}  // namespace accelstat::dpa
