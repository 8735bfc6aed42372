cmake_minimum_required(VERSION 3.22)
# -O3 is kept for the code that gains from it: see accelstat_library().
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags of a Release build")
project(accelstat VERSION 0.2.0 LANGUAGES CXX)

option(BUILD_TESTING "Build the tests and the benchmarks" ON)
option(ACCELSTAT_WERROR "Treat warnings in the source as errors" OFF)
set(ACCELSTAT_SANITIZE "" CACHE STRING "Sanitizers for everything, as -fsanitize takes them")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(ACCELSTAT_SANITIZE)
  add_compile_options(-fsanitize=${ACCELSTAT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  # A vendor's functions are called through our own names for their types.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  add_link_options(-fsanitize=${ACCELSTAT_SANITIZE})
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
if(ACCELSTAT_PORTABLE_LIBRARIES)
  include(packaging/portable/libraries.cmake)
else()
  find_package(Boost 1.74 REQUIRED)
  find_package(CLI11 REQUIRED)
  find_package(fmt REQUIRED)
  find_package(nlohmann_json REQUIRED)
  find_package(OpenSSL 3 REQUIRED)
  find_package(pugixml REQUIRED)
  find_package(spdlog REQUIRED)
  find_package(tl-expected REQUIRED)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(crypt REQUIRED IMPORTED_TARGET libxcrypt)
  pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
  pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
  pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
  pkg_check_modules(tracing REQUIRED IMPORTED_TARGET libtraceevent libtracefs)
  pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
  # Of these, only the headers are used at build time.
  pkg_check_modules(drm REQUIRED libdrm)
  find_path(protozero_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
  pkg_check_modules(systemd REQUIRED libsystemd)
  pkg_check_modules(tracecmd REQUIRED libtracecmd)
endif()

# These are for the source; tests only have to compile. Distributions' hardening is on in every
# build, so that the binary that is tested is the one that is packaged.
function(accelstat_strict target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -fstack-protector-strong
                         $<$<BOOL:${ACCELSTAT_WERROR}>:-Werror>)
  if(NOT ACCELSTAT_SANITIZE AND NOT CMAKE_CXX_FLAGS MATCHES _FORTIFY_SOURCE)
    target_compile_options(${target} PRIVATE
      "$<$<CONFIG:Release,RelWithDebInfo>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
  endif()
  target_link_options(${target} PRIVATE LINKER:-z,relro,-z,now)
endfunction()

# Most of a file's time goes to its headers and their templates. So under CMAKE_UNITY_BUILD, which
# ./dev sets, a target is compiled as one file, but for the folders named here, which are one each.
function(accelstat_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    string(REGEX REPLACE "/.*" "" group ${source})
    if(group STREQUAL "" OR NOT group IN_LIST ARGN)
      set(group rest)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

function(accelstat_source target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  # The tests link it into a library that stands in for the kernel.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        CXX_VISIBILITY_PRESET hidden)
  accelstat_strict(${target})
  accelstat_unity(${target} ${ARGN})
endfunction()

# A library of all the .cpp files below the current folder. Those that match HOT get -O3. They are a
# target of their own, because a file with its own flags is left out of a unity build.
function(accelstat_library name)
  cmake_parse_arguments(PARSE_ARGV 1 the "" "" "HOT;EXCEPT;UNITY")
  set(from_here RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS)
  file(GLOB_RECURSE sources ${from_here} *.cpp)
  if(the_HOT)
    file(GLOB hot ${from_here} ${the_HOT})
    list(REMOVE_ITEM sources ${hot} ${the_EXCEPT})
    add_library(${name}_hot OBJECT ${hot})
    target_link_libraries(${name}_hot PRIVATE accelstat_common)
    target_compile_options(${name}_hot PRIVATE $<$<CONFIG:Release>:-O3>)
    accelstat_source(${name}_hot)
    list(APPEND sources $<TARGET_OBJECTS:${name}_hot>)
  endif()
  add_library(${name} STATIC ${sources})
  accelstat_source(${name} ${the_UNITY})
endfunction()

# tests/layers_test.cpp says which folder may include which.
add_subdirectory(common)
add_subdirectory(probes)
add_subdirectory(collectors)
add_subdirectory(config)
add_subdirectory(daemon)

add_subdirectory(packaging)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
elseif(ACCELSTAT_PORTABLE_LIBRARIES)
  add_subdirectory(tests/stand_ins EXCLUDE_FROM_ALL)  # for the test of the packages
endif()
