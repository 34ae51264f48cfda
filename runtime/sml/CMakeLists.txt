# Standard ML's system library.

# GMP's header is the same for every target, since all have 64-bit limbs, but Debian keeps it among
# the host's own headers.
find_file(INGOT_GMP_HEADER gmp.h REQUIRED)
configure_file(${INGOT_GMP_HEADER} gmp/gmp.h COPYONLY)
include_directories(SYSTEM ${CMAKE_CURRENT_BINARY_DIR}/gmp)
set_source_files_properties(reals.c PROPERTIES COMPILE_OPTIONS -frounding-math)

file(GLOB sml_sources CONFIGURE_DEPENDS *.c)
ingot_runtime_archive(ingot_sml ${sml_sources})

# The interpreter runs only whole programs.
list(FILTER sml_sources EXCLUDE REGEX "/library\\.c$")
ingot_interpreted_library(ingot_sml_interpreted ${sml_sources})
target_link_libraries(ingot_sml_interpreted PRIVATE gmp m)
