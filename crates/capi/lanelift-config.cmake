# `find_package(lanelift)` gives `lanelift::static`, and `lanelift::lanelift`, which is the shared library if there is one.
if(TARGET lanelift::lanelift)
    return()
endif()
get_filename_component(_lanelift_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(lanelift::static STATIC IMPORTED)
set_target_properties(lanelift::static PROPERTIES
    IMPORTED_LOCATION "${_lanelift_prefix}/lib/liblanelift.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_lanelift_prefix}/include")
if(UNIX)
    include(CMakeFindDependencyMacro)
    find_dependency(Threads)
    set_property(TARGET lanelift::static PROPERTY INTERFACE_LINK_LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} m)
endif()

set(_lanelift_shared "${_lanelift_prefix}/lib/liblanelift${CMAKE_SHARED_LIBRARY_SUFFIX}")
if(EXISTS "${_lanelift_shared}")
    add_library(lanelift::lanelift SHARED IMPORTED)
    set_target_properties(lanelift::lanelift PROPERTIES
        IMPORTED_LOCATION "${_lanelift_shared}"
        IMPORTED_NO_SONAME TRUE
        INTERFACE_INCLUDE_DIRECTORIES "${_lanelift_prefix}/include")
else()
    add_library(lanelift::lanelift INTERFACE IMPORTED)
    set_property(TARGET lanelift::lanelift PROPERTY INTERFACE_LINK_LIBRARIES lanelift::static)
endif()
unset(_lanelift_prefix)
unset(_lanelift_shared)
