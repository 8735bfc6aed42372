accelstat_library(accelstat_config configuration.cpp file.cpp parse.cpp table.cpp)
target_link_libraries(accelstat_config PUBLIC accelstat_collectors PRIVATE PkgConfig::yaml)
