#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace accelstat::cli {

/// For `record --anonymous`: gives each name a number, and always the same one.
class Pseudonyms {
 public:
  /// Such as "pod-3". An empty name stays empty.
  std::string replace(const std::string& kind, std::string_view name);
  /// Replaces the names of processes and workloads, and the users' ids, in an answer of a tape.
  void replace_in(nlohmann::json& answer);

 private:
  std::size_t number_of(const std::string& kind, std::string_view name);
  void replace_member(const std::string& key, nlohmann::json& value);

  std::map<std::string, std::map<std::string, std::size_t>> numbers_;  ///< by kind and name
};

}  // namespace accelstat::cli
