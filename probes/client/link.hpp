#pragma once

#include <sys/un.h>

#include <array>
#include <cstring>
#include <ctime>
#include <span>

#include "common/base/guarded_descriptor.hpp"
#include "common/protocol/wire.hpp"

namespace accelstat::probes {

inline std::uint64_t nanoseconds_now() {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<std::uint64_t>((time.tv_sec * 1'000'000'000) + time.tv_nsec);
}

std::uint64_t milliseconds_now();

/// A daemon that refuses a connection still reads what came before it did. So at its exit, a probe
/// connects up to so many times to tell of its losses.
inline constexpr int kLastTries = 8;

/// A probe's connection to the daemon. One thread at a time uses it, and only those with a deadline
/// wait.
class Link {
 public:
  /// Reads the environment, which only the program's own thread may safely do.
  void find_socket();
  /// Whether the daemon behind that socket takes live traces. It never waits.
  [[nodiscard]] bool daemon_takes_traces() const;

  /// Whether it counts kernels by name.
  [[nodiscard]] bool daemon_takes_names() const { return has_file(wire::kNamesSuffix); }

  /// Makes a new connection and says hello, or returns false. No packet may be waiting to go.
  bool connect(wire::Platform platform);
  /// A daemon that hangs up at once has refused us, and would again. It is then left for a second.
  [[nodiscard]] bool was_refused() const { return milliseconds_now() < refused_until_; }
  /// What to call the work that is dropped for want of a connection.
  [[nodiscard]] wire::Drop why_alone() const {
    return is_turned_away_ ? wire::Drop::refused : wire::Drop::no_daemon;
  }
  /// For a forked child.
  void leave_to_parent();
  [[nodiscard]] int descriptor() { return socket_.get(); }

  /// Adds to the next packet, which must have room.
  template <class Record>
  void add(const Record& record) {
    add_bytes({reinterpret_cast<const char*>(&record), sizeof record});
  }
  void add_bytes(std::span<const char> bytes) {
    std::memcpy(unsent_.data() + unsent_size_, bytes.data(), bytes.size());
    unsent_size_ += bytes.size();
  }
  [[nodiscard]] std::size_t room() const { return unsent_.size() - unsent_size_; }

  /// Returns whether the packet has gone. If the daemon is slow, it stays for the next call.
  bool flush();
  /// The same, waiting until milliseconds_now() is `deadline`.
  bool flush_by(std::uint64_t deadline);
  /// The same, and then until the socket is three quarters empty. Events for the timeline take only
  /// that first quarter, so that they never crowd out a count.
  bool has_slack_by(std::uint64_t deadline);
  /// Removes the packet that could not be sent. It lasts until the next add().
  std::span<const char> take_unsent();

  /// Sends a packet of one record and a descriptor, or fails.
  bool send_with(const wire::Trace& record, int passed);

  /// Passes the daemon's packets to `take`, but only so many: it might never stop talking.
  void listen(auto take) {
    for (int count = 0; count < 256; ++count) {
      const std::span<const char> packet = receive();
      if (packet.empty()) return;
      take(packet);
    }
  }

 private:
  /// Whether there is a file of the socket's name with that added.
  [[nodiscard]] bool has_file(const char* suffix) const;
  /// Empty if there is none.
  std::span<const char> receive();
  void note_hang_up();
  bool is_writable_by(std::uint64_t deadline);

  sockaddr_un address_;
  GuardedDescriptor socket_;
  std::uint64_t connected_at_;
  std::uint64_t refused_until_;
  bool is_turned_away_;
  std::array<char, wire::kLargestPacket> unsent_;
  std::size_t unsent_size_;
  std::array<char, 1024> received_;
};

/// Passes each record of a packet of ours, or of the daemon's, to `take` if it is a `Record`.
template <class Record>
void for_each(std::span<const char> packet, auto take) {
  wire::Header header{};
  for (; packet.size() >= sizeof header; packet = packet.subspan(header.size)) {
    std::memcpy(&header, packet.data(), sizeof header);
    if (header.size < sizeof header || header.size > packet.size()) return;
    if (header.type != Record::kType || header.size < sizeof(Record)) continue;
    Record record{};
    std::memcpy(&record, packet.data(), sizeof record);
    take(record);
  }
}

}  // namespace accelstat::probes
