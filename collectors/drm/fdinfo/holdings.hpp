#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>

#include "collectors/drm/fdinfo/text.hpp"
#include "collectors/host/proc/descriptor_scan.hpp"
#include "collectors/sink.hpp"

namespace accelstat::fdinfo {

/// The memory of one GPU's clients, as each was last read. Many polls read only some, or none.
class Holdings {
 public:
  using ChooseOwner = std::function<host::IdentityPtr(const std::set<std::uint64_t>& pids)>;

  void note(const host::OpenDescriptor& holder, const Client& client);
  void forget(const host::OpenDescriptor& holder);
  void keep_only(const std::set<host::OpenDescriptor>& holders);
  /// A client's memory goes to the process that its work goes to.
  void set_owner(std::uint64_t client, const host::IdentityPtr& owner);

  /// Each client counts once, however many descriptors and processes share it.
  void report(Sink& sink, const ChooseOwner& choose_owner);

 private:
  struct Holding {
    Result<HeldMemory> memory{};
    std::set<std::uint64_t> pids{};
    host::IdentityPtr owner{};
  };

  void regroup();

  std::map<host::OpenDescriptor, std::uint64_t> client_of_;
  std::map<std::uint64_t, Holding> clients_;
  bool has_new_holders_ = false;  ///< since the clients' pids were set
};

}  // namespace accelstat::fdinfo
