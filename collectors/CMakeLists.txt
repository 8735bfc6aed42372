accelstat_library(accelstat_collectors
  UNITY amd cuda dpa drm simulated
  HOT amd/sqtt/decoder.cpp amd/sqtt/gfx9_*.cpp amd/sqtt/rdna_*.cpp amd/sqtt/shader_clock.cpp
      amd/sqtt/tally.cpp dpa/cumulative_reader.cpp dpa/roster.cpp drm/oa/decoder.cpp
      drm/oa/report.cpp drm/oa/sums*.cpp)
target_link_libraries(accelstat_collectors
  PUBLIC accelstat_common
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::nghttp2 PkgConfig::tracing pugixml::pugixml)
# Only their headers: DRM's ioctls are made directly, protozero has nothing else, and libtracecmd is
# loaded when it is needed.
target_include_directories(accelstat_collectors SYSTEM PRIVATE ${drm_INCLUDE_DIRS}
  ${protozero_INCLUDE_DIR} ${tracecmd_INCLUDE_DIRS})
