// What i915 and xe have in common.

#include "collectors/simulated/intel_kernel.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <mutex>

#include "collectors/drm/oa/xe_interface.hpp"
#include "collectors/simulated/machine.hpp"
#include "collectors/simulated/oa_unit.hpp"
#include "collectors/simulated/tracefs.hpp"
#include "common/base/file.hpp"

namespace accelstat::simulated {
namespace {

namespace fs = std::filesystem;
using oa::Generation;

bool is_open_on(int descriptor, const fs::path& path) {
  struct stat open{};
  struct stat named{};
  return ::fstat(descriptor, &open) == 0 && ::stat(path.c_str(), &named) == 0 &&
         open.st_dev == named.st_dev && open.st_ino == named.st_ino;
}

/// From the kernel's way of failing to the C library's.
template <class Number>
Number with_errno(Number result) {
  if (result >= 0) return result;
  errno = static_cast<int>(-result);
  return -1;
}

bool is_uuid(std::string_view text) {
  for (std::size_t at = 0; at < 36; ++at) {
    const bool wants_dash = at == 8 || at == 13 || at == 18 || at == 23;
    if (wants_dash ? text.at(at) != '-'
                   : std::isxdigit(static_cast<unsigned char>(text.at(at))) == 0) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool is_allowed(Generation generation, oa::RegisterKind kind, std::uint32_t address) {
  const auto in = [&](std::uint32_t first, std::uint32_t last) {
    return first <= address && address <= last;
  };
  const bool is_gen12 = generation >= Generation::gen12;
  if (kind == oa::RegisterKind::flex) {
    constexpr std::array kFlex{0xe458U, 0xe558U, 0xe658U, 0xe758U, 0xe45cU, 0xe55cU, 0xe65cU};
    return generation != Generation::haswell && std::ranges::count(kFlex, address) > 0;
  }
  if (kind == oa::RegisterKind::boolean) {
    if (!is_gen12) return in(0x2710, 0x272c) || in(0x2740, 0x275c) || in(0x2770, 0x27ac);
    return address == 0x2b2c || in(0xd900, 0xd97c) || in(0xdc00, 0xdc44) ||
           (generation > Generation::gen12 && (address == 0xdc48 || in(0xdd00, 0xdd48)));
  }
  if (generation == Generation::xe2) {
    constexpr std::array kSingles{0x5194U, 0x8704U, 0xb1bcU, 0xe18cU, 0xe590U};
    return in(0x13000, 0x137fc) || in(0xd0e0, 0xd0f4) || std::ranges::count(kSingles, address) > 0;
  }
  if (is_gen12) {
    return in(0xd00, 0xd04) || in(0xd0c, 0xd2c) || in(0x9884, 0x9888) || address == 0x9840 ||
           (generation == Generation::gen12 ? address == 0x20cc : in(0x38d100, 0x38d114));
  }
  return in(0x91b8, 0x91cc) || in(0x9800, 0x9888) ||
         (generation == Generation::haswell ? in(0x25100, 0x2ff90) : in(0xd00, 0xd2c));
}

IntelKernel::IntelKernel(fs::path root, bool follows_clock)
    : root_(std::move(root)),
      follows_clock_(follows_clock),
      // Only one that follows the clock is shared. A mapped file ends the program on a full disk.
      card_(Lockable::map<IntelCard>(follows_clock ? root_ / "card" : "").value()) {}

int IntelKernel::ioctl(int descriptor, unsigned long request, void* argument) {
  const bool is_stream = is_open_on(descriptor, unit_file());
  if (!is_stream && !is_open_on(descriptor, node_file())) {
    return Kernel::ioctl(descriptor, request, argument);
  }
  const std::lock_guard lock{*card_};
  if (follows_clock_) card_->advance(Clock::now());
  if (card_->is_unplugged) return with_errno(-ENODEV);
  if (is_stream) return with_errno(stream_ioctl(request, argument));
  return with_errno(card_->is_xe ? xe_ioctl(request, argument) : i915_ioctl(request, argument));
}

ssize_t IntelKernel::read(int descriptor, std::span<char> buffer) {
  if (!is_open_on(descriptor, unit_file())) return Kernel::read(descriptor, buffer);
  const std::lock_guard lock{*card_};
  if (follows_clock_) card_->advance(Clock::now());
  return with_errno(stream_read(descriptor, buffer));
}

int IntelKernel::mkdir(const fs::path& path) {
  if (path.parent_path() != Tracefs::instances_of(root_)) return Kernel::mkdir(path);
  return with_errno(-Tracefs::make_instance(path));
}

int IntelKernel::rmdir(const fs::path& path) {
  if (path.parent_path() != Tracefs::instances_of(root_)) return Kernel::rmdir(path);
  return with_errno(-Tracefs::remove_instance(path));
}

int IntelKernel::check_access() const {
  constexpr int kNotSupported = 524;
  if (card_->lacks_oa) return card_->is_xe ? -ENODEV : -kNotSupported;
  return card_->is_paranoid ? -EACCES : 0;
}

fs::path IntelKernel::config_folder(std::string_view guid) const {
  for (const auto& node : fs::directory_iterator{root_ / "sys/class/drm"}) {
    if (node.path().filename().native().starts_with("card")) return node.path() / "metrics" / guid;
  }
  return root_ / guid;
}

int IntelKernel::add_config(std::string_view guid, std::span<const oa::Register> registers) {
  if (registers.empty() || !is_uuid(guid)) return -EINVAL;
  auto& configs = card_->configs;
  for (const IntelCard::Config& config : configs) {
    if (config.id != 0 && std::ranges::equal(config.guid, guid)) return -EADDRINUSE;
  }
  auto* config = std::ranges::find(configs, 0, &IntelCard::Config::id);
  if (config == configs.end()) return -ENOMEM;
  *config = {++card_->last_config_id, {}, card_->unit.counters.size(), card_->unit.counters.size()};
  guid.copy(config->guid.data(), config->guid.size());
  // On Xe2 a counter counts the event whose code is in its register.
  for (const auto& [address, value] : registers) {
    if (value == 0x60b && address >= 0x13000 && address < 0x13100) {
      config->instruction_counter = (address - 0x13000) / 8;
    }
    if (value == 0x5a00 && address >= 0x13300 && address < 0x13400) {
      config->busy_counter = 32 + ((address - 0x13300) / 8);
    }
  }
  put_file(config_folder(guid) / "id", fmt::format("{}\n", config->id));
  return config->id;
}

int IntelKernel::remove_config(std::uint64_t id) {
  auto* config = std::ranges::find(card_->configs, static_cast<int>(id), &IntelCard::Config::id);
  if (id == 0 || config == card_->configs.end()) return -ENOENT;
  fs::remove_all(config_folder({config->guid.data(), config->guid.size()}));
  config->id = 0;
  return 0;
}

int IntelKernel::open_stream(const StreamRequest& request) {
  if (!request.samples || request.exponent.value_or(0) > 31) return -EINVAL;
  Descriptor stream{::open(unit_file().c_str(), O_RDONLY | request.flags)};
  if (::flock(stream.get(), LOCK_EX | LOCK_NB) != 0) return -EBUSY;
  const auto* config =
      std::ranges::find(card_->configs, static_cast<int>(request.config), &IntelCard::Config::id);
  if (!request.has_format || request.config == 0 || config == card_->configs.end()) return -EINVAL;
  if (card_->unit.generation == Generation::xe2) {
    card_->unit.busy_counter = config->busy_counter;
    card_->unit.instruction_counter = config->instruction_counter;
  }
  card_->exponent = static_cast<std::uint32_t>(request.exponent.value_or(31));
  card_->is_enabled = false;
  if (!request.is_disabled) card_->enable();
  return stream.release();
}

int IntelKernel::stream_ioctl(unsigned long request, void* argument) {
  if (request == 0x6900) {
    card_->enable();
  } else if (request == 0x6901) {
    card_->is_enabled = false;
  } else if (request == xe::kStatusRequest && card_->is_xe) {
    *static_cast<xe::StreamStatus*>(argument) = {.bits = card_->last_status};
  } else {
    return -EINVAL;
  }
  return 0;
}

ssize_t IntelKernel::stream_read(int descriptor, std::span<char> buffer) {
  if (card_->is_unplugged || (!card_->is_enabled && !card_->is_xe)) return -EIO;
  const std::uint32_t status = card_->last_status = std::exchange(card_->status, 0);
  if (card_->is_xe && status != 0) return -EIO;
  std::string losses;
  if ((status & IntelCard::kBufferOverflow) != 0) losses += oa_record(3);
  if ((status & IntelCard::kReportLost) != 0) losses += oa_record(2);
  std::size_t size = losses.copy(buffer.data(), buffer.size());
  size += card_->take(buffer.subspan(size));
  if (size > 0) return static_cast<ssize_t>(size);
  if (card_->ring_end > 0) return -ENOSPC;
  // A real one would block, which would stall the device's thread.
  return (::fcntl(descriptor, F_GETFL) & O_NONBLOCK) != 0 ? -EAGAIN : -EDEADLK;
}

}  // namespace accelstat::simulated
