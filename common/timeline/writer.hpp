#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/base/guarded_descriptor.hpp"
#include "common/timeline/options.hpp"
#include "common/timeline/span.hpp"

namespace accelstat::timeline {

/// Writes events to NAME.json, whose predecessors are NAME.1.json and so on. Each file stands
/// alone. Any call may wait for the disk; what the disk refuses is dropped.
class Writer {
 public:
  explicit Writer(Options options);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { close(); }

  /// Returns false, with trouble() set, if it cannot. flush() opens the file too, if need be.
  bool open();
  /// Whether the file of that age, if any, is an old timeline. If not, it sets trouble().
  bool may_replace(std::uint64_t age = 0);
  void add(Event event);
  void flush();
  void close();
  /// For a forked child: lets go of the file without a word.
  void leave_to_parent() { file_.close(); }

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Tally tally() const { return tally_; }
  /// Why the last open() or flush() failed, with the remedy; else empty.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

 private:
  [[nodiscard]] std::filesystem::path path_of(std::uint64_t age) const;
  bool make_way();
  bool create();
  bool write(std::string text);
  /// Whether the file is still under its name, and as we left it.
  bool is_intact();
  void write_lines();
  void end_file();
  bool refuse(const std::filesystem::path& path, std::string_view why);
  bool refuse_for_errno(const std::filesystem::path& path);

  void name_lanes(const Event& event);
  void append(std::string_view lines);

  Options options_;
  probes::GuardedDescriptor file_{};
  /// Of the file, or of a new one while none is open.
  std::uint64_t size_;
  /// They become text only when it is known which file gets them.
  std::vector<Event> waiting_;
  std::string lines_;
  std::uint64_t events_in_lines_ = 0;
  /// What this file has said of processes, whose key has no thread, and of threads.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::string> names_;
  std::uint64_t last_id_ = 0;
  Tally tally_;
  std::string trouble_;
};

}  // namespace accelstat::timeline
