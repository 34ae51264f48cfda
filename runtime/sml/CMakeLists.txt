# GMP's header is the same for every target, since all have 64-bit limbs, but Debian keeps it among
# the host's own headers.
find_file(INGOT_GMP_HEADER gmp.h REQUIRED)
configure_file(${INGOT_GMP_HEADER} gmp/gmp.h COPYONLY)
include_directories(SYSTEM ${CMAKE_CURRENT_BINARY_DIR}/gmp)
set_source_files_properties(reals.c PROPERTIES COMPILE_OPTIONS -frounding-math)

ingot_runtime_archive(ingot_sml
  accounts.c collector.c descriptors.c environment.c files.c foreign.c integers.c network_names.c
  processes.c reals.c signals.c sockets.c start.c terminals.c threads.c time.c)
