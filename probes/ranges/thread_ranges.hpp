#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "probes/ranges/outbox.hpp"
#include "probes/ranges/tools.hpp"

namespace accelstat::ranges {

/// One thread's open ranges and totals. With no timeline, ftrace or NVTX, a range of a known tag
/// takes no lock and allocates nothing.
class ThreadRanges {
 public:
  /// Past this, new tags are not told apart.
  static constexpr std::size_t kMostTags = 1024;

  ThreadRanges(const Settings& settings, Outbox& outbox, Tools& tools);

  // For its own thread.
  void mark(const Call& call);
  std::uint64_t begin(const Call& call);
  void end(std::uint16_t channel, const char* tag);
  void end(std::uint64_t serial);
  timeline::Track lane();
  /// Counts the open ranges as unfinished.
  void count_open();
  /// Its last call.
  void finish();

  /// For the library's thread: adds what is new. Returns false if there will be no more.
  bool harvest(Sums<std::uint64_t>& sums);

 private:
  struct Tag {
    const char* text = nullptr;  ///< in its key
    std::uint16_t channel = 0;
    /// Only its thread writes these.
    std::atomic<std::uint64_t> completed = 0;
    std::atomic<std::uint64_t> nanoseconds = 0;
    Sum harvested{};
  };

  struct Open {
    Tag* tag;
    std::uint64_t serial;
    std::uint64_t start_ns;
    /// For a timeline, or a tag that there was no room for.
    std::unique_ptr<Record> record;

    [[nodiscard]] const char* text() const { return record ? record->tag.c_str() : tag->text; }
  };

  Tag* find_tag(const Call& call);
  Tag* search_tag(const Call& call);
  Tag& add_tag(std::uint16_t channel, std::string_view text);
  void begin_slowly(const Call& call, Tag* tag);
  template <class Is>
  void end_where(Is is_it);
  void close_innermost(std::uint64_t now_ns);
  void report(Open& open, std::uint64_t nanoseconds);

  const Settings& settings_;
  Outbox& outbox_;
  Tools& tools_;
  std::uint64_t id_;
  std::string name_;
  Time next_naming_;
  std::vector<Open> open_;
  std::uint64_t serial_;
  /// By the address of a tag's text, which is only a hint of what the text is.
  std::array<Tag*, 128> recent_{};

  /// Held to add to the tags, and by the library's thread to read them.
  std::mutex mutex_;
  std::unordered_map<std::string, Tag> tags_;  ///< by the channel's byte and the text
  std::atomic<bool> has_finished_ = false;
};

}  // namespace accelstat::ranges
