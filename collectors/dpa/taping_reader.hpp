#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "collectors/dpa/reader.hpp"
#include "collectors/dpa/tape_format.hpp"

namespace accelstat::dpa {

/// Writes down all that another reader is given, for `accelstat record`.
class TapingReader final : public Reader {
 public:
  TapingReader(std::unique_ptr<Reader> reader, const Counting& counting);

  void note_lists(std::span<const ProcessInfo> processes, std::span<const ThreadInfo> threads);

  /// It also hands the sink all that has been written down.
  Result<void> collect(Sink& sink, CounterSource& source, Roster& roster) override;
  void forget(Roster& roster) override;
  Result<void> prepare(CounterSource& source, Process& process) override;
  [[nodiscard]] Meter meter() const override { return reader_->meter(); }

 private:
  class Tap;

  void write(tape::Type type, std::string_view head, Bytes rest = {});
  void write_events(std::uint32_t process, std::span<const Event> buffer);

  std::unique_ptr<Reader> reader_;
  std::string unsent_;
  std::string last_lists_;
  std::map<std::uint32_t, std::vector<Event>> last_events_;  ///< by process
};

}  // namespace accelstat::dpa
