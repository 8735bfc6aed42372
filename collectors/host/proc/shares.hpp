#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include "collectors/host/proc/tasks.hpp"

namespace accelstat::host {

/// A weight for each process, such as its busy time, by which a total can be divided.
class Shares {
 public:
  /// `who` may be null.
  void add(const IdentityPtr& who, std::uint64_t weight) {
    if (weight == 0) return;
    Share& share = by_pid_[who && who->process ? std::optional{who->process->id} : std::nullopt];
    share = {who, share.weight + weight};
    total_ += weight;
  }

  void add(const Shares& other) {
    for (const auto& [pid, share] : other.by_pid_) add(share.who, share.weight);
  }

  [[nodiscard]] std::uint64_t total() const { return total_; }

  /// Calls `give(who, part)` with parts that add up to `whole` exactly. With no shares, all goes to
  /// nobody.
  void divide(Work whole, auto give) const {
    if (total_ == 0) give(IdentityPtr{}, whole);
    std::uint64_t weight_left = total_;
    for (const auto& [pid, share] : by_pid_) {
      Work part;
      for (std::size_t at = 0; at < part.values.size(); ++at) {
        const __uint128_t product = __uint128_t{whole.values[at]} * share.weight;
        // NOLINTNEXTLINE(*.DivideZero): every weight is 1 or more
        part.values[at] = static_cast<std::uint64_t>(product / weight_left);
        whole.values[at] -= part.values[at];
      }
      weight_left -= share.weight;
      give(share.who, part);
    }
  }

 private:
  struct Share {
    IdentityPtr who;
    std::uint64_t weight = 0;
  };

  std::map<std::optional<std::uint64_t>, Share> by_pid_;
  std::uint64_t total_ = 0;
};

}  // namespace accelstat::host
