cmake_minimum_required(VERSION 3.20)
project(saxpy C)

find_package(lanelift 0.1 REQUIRED)
add_executable(saxpy saxpy.c)
target_link_libraries(saxpy lanelift::lanelift)
