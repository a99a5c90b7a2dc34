# What the boards' toolchain files share: Clang, with no C library.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER clang-22)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
string(APPEND CMAKE_C_FLAGS_INIT " -ffreestanding")
string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT " -nostdlib -static -fuse-ld=lld")
