#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>

#include "collectors/collector.hpp"
#include "common/base/clock.hpp"

namespace accelstat::sqtt {

/// How long a file that looks cut or unfinished must lie still before that is believed.
inline constexpr Duration kSettleTime = std::chrono::seconds{3};
/// How long a file may lie still before we stop waiting for its writer to close it.
inline constexpr Duration kWriterTimeout = std::chrono::minutes{5};
/// Scans find what inotify cannot see, such as other machines' writes to a network file system.
inline constexpr Duration kScanInterval = std::chrono::seconds{30};

/// A collector that counts each trace that appears below `root` from now on, once.
std::unique_ptr<Collector> make_folder_collector(std::filesystem::path root,
                                                 std::filesystem::path decoder_library = {});

}  // namespace accelstat::sqtt
