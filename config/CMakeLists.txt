accelstat_library(accelstat_config configuration.cpp file.cpp parse.cpp table.cpp web.cpp
  web_values.cpp yaml.cpp)
target_link_libraries(accelstat_config PUBLIC accelstat_collectors PRIVATE PkgConfig::yaml)
