#include "daemon/cli/polls_file.hpp"

#include <boost/locale/encoding_utf.hpp>

#include "common/base/json_depth.hpp"
#include "common/base/lines.hpp"

namespace accelstat::cli {
namespace {

constexpr const char* kVersionKey = "accelstat_polls";
constexpr int kPollsVersion = 1;
constexpr int kDeepestAnswer = 16;

/// Names and sysfs's files are any bytes, and JSON holds only characters. So each byte is written
/// as the character of the same number.
std::string to_characters(const std::string& bytes) {
  const auto* first = reinterpret_cast<const unsigned char*>(bytes.data());
  return boost::locale::conv::utf_to_utf<char>(std::u32string(first, first + bytes.size()));
}

std::string to_bytes(const std::string& characters) {
  std::string bytes;
  for (const char32_t each : boost::locale::conv::utf_to_utf<char32_t>(characters))
    bytes += static_cast<char>(each);
  return bytes;
}

nlohmann::json with_strings(nlohmann::json line, std::string (*convert)(const std::string&)) {
  for (std::vector left{&line}; !left.empty();) {
    nlohmann::json& part = *left.back();
    left.pop_back();
    // Shares are a tape's only fractions, and times are multiplied by them.
    if (part.contains("share") && !(part["share"] >= 0 && part["share"] <= 1)) part["share"] = 0;
    if (part.is_string()) part = convert(part.get<std::string>());
    if (!part.is_structured()) continue;
    for (nlohmann::json& member : part) left.push_back(&member);
  }
  return line;
}

std::string text_of_line(nlohmann::json line) {
  return with_strings(std::move(line), to_characters).dump(-1, ' ', true) + '\n';
}

Result<PolledMachine> machine_in(const nlohmann::json& heading) {
  using namespace std::chrono_literals;
  if (heading.at(kVersionKey) != kPollsVersion) {
    return fail(Reason::unsupported, "is of version {}; upgrade accelstat",
                heading.at(kVersionKey).get<std::uint64_t>());
  }
  const Duration interval{heading.at("poll_interval_ns").get<Duration::rep>()};
  if (interval <= 0s || interval > 1min)
    return fail(Reason::corrupt, "poll_interval_ns must be above 0, and a minute at most");
  return PolledMachine{heading.at("procfs"),    heading.at("sysfs"),
                       heading.at("rootfs"),    interval,
                       heading.at("simulated"), heading.at("taken_ids")};
}

/// Takes a file's lines, and polls whenever it has all the answers of a poll.
class PollsPlayer final : private host::Tape {
 public:
  PollsPlayer(Sources sources, const OptionValues& options, Results& results)
      : sources_(sources), options_(options), results_(results) {}

  Result<void> take(std::string_view text) {
    if (trim(text).empty()) return {};
    if (json_depth(text) > kDeepestAnswer) return fail(Reason::corrupt, "is nested too deep");
    try {
      return take_parsed(with_strings(nlohmann::json::parse(text), to_bytes));
    } catch (const nlohmann::json::exception& error) {
      return fail(Reason::corrupt, "is damaged or cut off: {}",
                  std::string_view{error.what()}.substr(0, 200));
    }
  }

  /// Returns false if the file has ended within a poll.
  bool finish() {
    if (devices_) devices_->add_totals(results_);
    return devices_ && is_between_polls_;
  }

 private:
  struct Answers {
    nlohmann::json line;  ///< the question, and then each answer
    std::size_t given = 0;
  };

  Result<void> take_parsed(nlohmann::json line) {
    if (!machine_)
      return machine_in(line).map([this](PolledMachine read) { machine_ = std::move(read); });
    is_between_polls_ = line.contains("poll");
    if (is_between_polls_) {
      poll(*machine_);
    } else if (line.is_array() && line.size() > 1) {
      const std::string question = line.at(0);
      answers_[question] = {std::move(line)};
    } else {
      return fail(Reason::corrupt, "expected a question with its answers, or the end of a poll");
    }
    return {};
  }

  void poll(PolledMachine& machine) {
    if (!devices_) {
      for (const DeviceView& view : results_.devices)
        machine.taken_ids.insert(view.snapshot->info.id);
      devices_.emplace(static_cast<Tape&>(*this), machine, sources_, options_);
    }
    devices_->poll();
    for (const std::string& question : std::exchange(asked_, {})) answers_.at(question).given = 0;
  }

  /// One that is asked more often than it was recorded gets its last answer again.
  nlohmann::json answer(const std::string& question, const Ask& /*ask*/) override {
    const auto found = answers_.find(question);
    if (found == answers_.end()) return nullptr;
    auto& [line, given] = found->second;
    if (given == 0) asked_.push_back(question);
    return line[std::min(++given, line.size() - 1)];
  }

  [[nodiscard]] bool is_replay() const override { return true; }

  Sources sources_;
  const OptionValues& options_;
  Results& results_;
  std::optional<PolledMachine> machine_;
  std::map<std::string, Answers> answers_;  ///< by question
  std::vector<std::string> asked_;          ///< in this poll
  std::optional<PolledDevices> devices_;
  bool is_between_polls_ = false;
};

}  // namespace

bool begins_polls(Bytes start) {
  return without_mark({start.data(), start.size()})
      .starts_with(fmt::format("{{\"{}\"", kVersionKey));
}

PollsWriter::PollsWriter(const PolledMachine& machine, Pseudonyms* pseudonyms)
    : pseudonyms_(pseudonyms),
      unwritten_(text_of_line({{kVersionKey, kPollsVersion},
                               {"procfs", machine.procfs},
                               {"sysfs", machine.sysfs},
                               {"rootfs", machine.rootfs},
                               {"poll_interval_ns", machine.poll_interval.count()},
                               {"simulated", machine.is_simulated},
                               {"taken_ids", machine.taken_ids}})) {}

/// The collector gets the replaced names too, so that the live totals are those of the file.
nlohmann::json PollsWriter::answer(const std::string& question, const Ask& ask) {
  nlohmann::json answer = ask();
  if (pseudonyms_ != nullptr) pseudonyms_->replace_in(answer);
  nlohmann::json& line = answers_[question];
  if (line.is_null()) line.push_back(question);
  line.push_back(answer);
  return answer;
}

std::string PollsWriter::end_poll() {
  for (auto& [question, line] : std::exchange(answers_, {})) {
    while (line.size() > 2 && line.back() == line[line.size() - 2]) line.erase(line.size() - 1);
    if (std::exchange(written_[question], line) != line)
      unwritten_ += text_of_line(std::move(line));
  }
  return std::exchange(unwritten_, {}) + text_of_line({{"poll", ++polls_}});
}

Result<void> play_polls(const File& file, Sources sources, const OptionValues& options,
                        const File::Progress& progress, Results& results) {
  PollsPlayer player{sources, options, results};
  auto read =
      for_each_line(file, progress, [&](const Line& line) { return player.take(line.text); });
  if (player.finish() || !read) return read;
  return fail(Reason::corrupt, "{}: is cut off; only its whole polls are counted",
              file.path().native());
}

}  // namespace accelstat::cli
