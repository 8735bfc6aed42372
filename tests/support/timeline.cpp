#include "tests/support/timeline.hpp"

#include <nlohmann/json.hpp>

#include "common/base/text.hpp"

namespace accelstat::test {
namespace {

/// A double would lose nanoseconds, so each time's point is taken out.
std::string with_whole_times(const std::string& text) {
  std::string whole;
  std::size_t copied = 0;
  for (auto key = text.find(",\""); key != std::string::npos; key = text.find(",\"", key + 1)) {
    if (text.compare(key, 6, ",\"ts\":") != 0 && text.compare(key, 7, ",\"dur\":") != 0) continue;
    const std::size_t start = text.find(':', key) + 1;
    const std::size_t point = text.find('.', start);
    whole.append(text, copied, start - copied);
    whole +=
        std::to_string(std::stoull(text.substr(start, point - start) + text.substr(point + 1, 3)));
    copied = point + 4;
  }
  return whole.append(text, copied);
}

}  // namespace

TimelineFiles::TimelineFiles(const fs::path& path) {
  if (!fs::is_directory(path)) {
    read(contents(path));
    return;
  }
  for (const auto& entry : fs::directory_iterator{path}) {
    if (entry.path().extension() == ".json") read(contents(entry.path()));
  }
}

void TimelineFiles::read(std::string text) {
  ++files;
  // As Perfetto, which needs the bracket and stops there.
  if (nlohmann::json::accept(text)) ++closed_files;
  text.resize(text.find("\n]") + 2);
  if (!nlohmann::json::accept(text)) throw std::runtime_error{"a timeline is not JSON"};
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::string> names;
  std::map<std::pair<std::uint64_t, std::string>, std::size_t> begun;
  for (const auto& json : nlohmann::json::parse(with_whole_times(text))) {
    const std::string phase = json.at("ph");
    const std::uint64_t pid = json.at("pid");
    if (phase == "M") {
      if (json["name"] == "process_name") names[{pid, UINT64_MAX}] = json.at("args").at("name");
      if (json["name"] == "thread_name") names[{pid, json.at("tid")}] = json.at("args").at("name");
      continue;
    }
    if (phase == "e") {
      const auto pair = begun.extract({pid, json.at("id2").at("local")});
      if (!pair) throw std::runtime_error{"a pair has no begin"};
      events[pair.mapped()].nanoseconds =
          json.at("ts").get<std::uint64_t>() - events[pair.mapped()].start_ns;
      continue;
    }
    if (phase == "b") begun[{pid, json.at("id2").at("local")}] = events.size();
    const std::uint64_t tid = json.at("tid");
    TimelineEvent event{json.at("cat"),
                        json.at("name"),
                        names[{pid, UINT64_MAX}],
                        names[{pid, tid}],
                        pid,
                        tid,
                        json.at("ts"),
                        json.value("dur", std::uint64_t{0}),
                        {}};
    for (const auto& [name, value] : json.at("args").items()) {
      event.arguments[name] = value.is_string() ? value.get<std::string>() : value.dump();
    }
    events.push_back(std::move(event));
  }
  if (!begun.empty()) throw std::runtime_error{"a pair has no end"};
}

std::vector<TimelineEvent> TimelineFiles::select(const std::string& category,
                                                 const std::string& name) const {
  std::vector<TimelineEvent> chosen;
  std::ranges::copy_if(events, std::back_inserter(chosen), [&](const TimelineEvent& event) {
    return event.category == category && (name.empty() || event.name == name);
  });
  return chosen;
}

std::uint64_t TimelineFiles::nanoseconds(const std::string& category,
                                         const std::string& name) const {
  std::uint64_t sum = 0;
  for (const TimelineEvent& event : select(category, name)) sum += event.nanoseconds;
  return sum;
}

}  // namespace accelstat::test
