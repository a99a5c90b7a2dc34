# Firmware in C. docs/devices.md says how to build and start it.
cmake_minimum_required(VERSION 3.21)
project(firmware C)
set(CMAKE_C_STANDARD 23)

find_package(lanelift REQUIRED)
find_program(GLSLANG glslangValidator REQUIRED)
find_program(LANELIFT lanelift REQUIRED)
set(root ${PROJECT_SOURCE_DIR}/../../..)

add_compile_options(-O2 -Wall -Wextra -Werror -ffunction-sections -fdata-sections --embed-dir=${PROJECT_BINARY_DIR})
add_link_options(LINKER:--gc-sections)
include_directories(boards)
add_library(board OBJECT boards/board.c boards/${BOARD}.c)
target_compile_definitions(board PUBLIC BOARD_TARGET="${BOARD_TARGET}" BOARD_FEATURES="${BOARD_FEATURES}")
target_link_libraries(board PUBLIC lanelift::static)

function(add_spirv name source)
    add_custom_command(OUTPUT ${name}.spv DEPENDS ${source} ${ARGN}
        COMMAND ${GLSLANG} -V --quiet --target-env vulkan1.1 ${source} -o ${name}.spv)
endfunction()

add_spirv(saxpy ${root}/examples/saxpy.comp)
add_custom_command(OUTPUT saxpy.kernel DEPENDS saxpy.spv ${LANELIFT}
    COMMAND ${LANELIFT} compile saxpy.spv --target ${BOARD_TARGET} --allocator scan --emit saved -o saxpy.kernel)
add_custom_target(saxpy DEPENDS saxpy.kernel)

function(add_firmware name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} board)
    add_dependencies(${name} saxpy)
endfunction()

add_firmware(saved saved.c)
add_firmware(arena-test ${root}/crates/capi/tests/arena.c)

if(BOARD STREQUAL an547)
    # On Hexagon, each program that links the compiler takes a minute to link.
    target_compile_definitions(arena-test PRIVATE COMPILES)
    set(keywords ${PROJECT_SOURCE_DIR}/keywords)
    foreach(shader convolution depthwise dense pool)
        add_spirv(${shader} ${keywords}/${shader}.comp ${keywords}/layer.glsl)
        list(APPEND shaders ${shader}.spv)
    endforeach()
    add_firmware(keywords keywords/main.c keywords/network.c ${shaders})
endif()
