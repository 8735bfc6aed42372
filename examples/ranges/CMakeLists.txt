cmake_minimum_required(VERSION 3.16)
project(ranges_example LANGUAGES C)

find_package(accelstat REQUIRED)
find_package(Threads REQUIRED)

add_executable(camera camera.c)
target_link_libraries(camera PRIVATE accelstat::ranges Threads::Threads)
