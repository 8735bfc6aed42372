#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "collectors/file_format.hpp"
#include "collectors/host/tape/tape.hpp"
#include "daemon/cli/polled_devices.hpp"
#include "daemon/cli/pseudonyms.hpp"

/// polls.jsonl, the file of a tape. docs/reference.md gives its format.
namespace accelstat::cli {

inline constexpr const char* kPollsFile = "polls.jsonl";

bool begins_polls(Bytes start);

/// How `replay` recognises one. It is played by play_polls(), since it takes whole devices.
inline constexpr FileFormat kPollsFormat{
    .extension = kPollsFile, .is_start = begins_polls, .play = nullptr};

class PollsWriter final : public host::Tape {
 public:
  /// `pseudonyms` is null unless names are to be replaced.
  PollsWriter(const PolledMachine& machine, Pseudonyms* pseudonyms);

  nlohmann::json answer(const std::string& question, const Ask& ask) override;
  [[nodiscard]] bool is_replay() const override { return false; }

  /// Ends a poll, and returns what the file is to grow by.
  std::string end_poll();

 private:
  Pseudonyms* pseudonyms_;
  std::string unwritten_;
  /// By question: the answers of this poll, and those that were last written.
  std::map<std::string, nlohmann::json> answers_;
  std::map<std::string, nlohmann::json> written_;
  std::uint64_t polls_ = 0;
};

/// Adds the totals of a file's whole polls to `results`, also if it then fails.
Result<void> play_polls(const File& file, Sources sources, const OptionValues& options,
                        const File::Progress& progress, Results& results);

}  // namespace accelstat::cli
