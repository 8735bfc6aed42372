accelstat_library(accelstat_common)
target_link_libraries(accelstat_common PUBLIC Boost::headers fmt::fmt Threads::Threads tl::expected
                      PRIVATE ${CMAKE_DL_LIBS})
