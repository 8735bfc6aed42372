accelstat_library(accelstat_base apart.cpp file.cpp library.cpp result.cpp text.cpp)
target_link_libraries(accelstat_base PUBLIC Boost::headers fmt::fmt tl::expected
                      PRIVATE ${CMAKE_DL_LIBS})
