#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <span>

#include "collectors/probes/wire.hpp"

namespace accelstat::probes {

/// A descriptor of ours in a program that may close any, and open a file under the same number.
class GuardedDescriptor {
 public:
  void take(int number);
  /// -1 if there is none, or if it is no longer ours.
  int get();
  void close();

 private:
  bool is_open_;
  int number_;
  dev_t device_;
  ino_t inode_;
};

/// A probe's connection to the daemon. One thread at a time uses it, and no call waits.
class Link {
 public:
  /// Reads the environment, which only the program's own thread may safely do.
  void find_socket();

  /// Returns whether a new connection was made.
  bool connect();
  void close();
  [[nodiscard]] int descriptor() { return socket_.get(); }

  /// Adds to the next packet, which must have room.
  template <class Record>
  void add(const Record& record) {
    std::memcpy(&unsent_[unsent_size_], &record, sizeof record);
    unsent_size_ += sizeof record;
  }

  /// Returns whether the packet has gone. If the daemon is slow, it stays for the next call.
  bool flush();
  /// Removes the packet that could not be sent. It lasts until the next add().
  std::span<const char> take_unsent();

  /// Sends a packet of one record and a descriptor, or fails.
  bool send_with(const wire::Trace& record, int passed);

  /// The next packet from the daemon; empty if there is none.
  std::span<const char> receive();

 private:
  sockaddr_un address_;
  GuardedDescriptor socket_;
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
