#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "collectors/dpa/counter_source.hpp"
#include "collectors/dpa/doca.hpp"
#include "common/base/result.hpp"

namespace accelstat::dpa {

/// One open card. Closing it releases every handle, but what was armed stays armed: that state
/// lives in the card.
class Session final : public CounterSource {
 public:
  /// `event_samples` sizes the tracer's buffers; 0 keeps the card's own size.
  static Result<std::unique_ptr<Session>> open(const Doca& doca, const std::string& address,
                                               CounterType type, std::uint32_t event_samples);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override;

  // Each span is valid until the next call of the same function; has_process() calls the first.
  Result<std::span<const ProcessInfo>> processes();
  Result<std::span<const ThreadInfo>> threads();

  Result<std::span<const Cumulative>> cumulative() override;
  Result<std::span<const Event>> events(std::uint32_t process) override;
  [[nodiscard]] std::uint32_t event_capacity() const override { return event_capacity_; }
  bool has_process(std::uint32_t process) override;
  std::uint32_t timer_kilohertz() override;

  /// Which counters of one process are running, if any.
  Result<std::optional<CounterType>> armed(std::uint32_t process);

  /// Stands for every process in the three calls below.
  [[nodiscard]] std::uint32_t all_processes() const { return all_processes_; }
  Result<void> start(std::uint32_t process, CounterType type);
  Result<void> stop(std::uint32_t process, CounterType type);
  /// Sets the counters to zero, and leaves them stopped.
  Result<void> clear(std::uint32_t process, CounterType type);

 private:
  /// Sized for the most that the card could hold, and never cleared: untouched pages cost nothing.
  template <class Record>
  struct Buffer {
    std::unique_ptr<Record[]> records;  // NOLINT(*-avoid-c-arrays)
    std::size_t capacity = 0;

    void allocate(std::size_t bytes);
  };

  explicit Session(const Doca& doca) : doca_(doca) {}

  Result<void> open_device(const std::string& address);
  Result<void> allocate_lists();
  Result<void> allocate_events(std::uint32_t event_samples);

  template <class Record, class Call>
  Result<std::span<const Record>> read(std::string_view name, Buffer<Record>& buffer, Call call);

  Doca doca_;
  Doca::Dev* device_ = nullptr;
  Doca::Context* context_ = nullptr;
  bool started_ = false;
  std::uint32_t all_processes_ = 0;
  std::uint32_t all_threads_ = 0;
  std::uint32_t event_capacity_ = 0;
  Buffer<ProcessInfo> processes_;
  Buffer<ThreadInfo> threads_;
  Buffer<Cumulative> cumulative_;
  Buffer<Event> events_;
};

}  // namespace accelstat::dpa
