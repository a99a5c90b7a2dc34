set(BOARD hexagon)
set(BOARD_TARGET hexagonv66)
set(BOARD_FEATURES "hexagon hvxv66")
set(CMAKE_C_COMPILER_TARGET hexagon-unknown-none-elf)
# QEMU 10 misreads a predicate that a jump's own packet sets; see docs/devices.md.
set(CMAKE_C_FLAGS_INIT "-mv66 -G0 -mllvm -disable-packetizer -Wno-unused-command-line-argument")
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-mllvm=-disable-packetizer)
include(${CMAKE_CURRENT_LIST_DIR}/clang.cmake)
