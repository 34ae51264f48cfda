# Reads and writes the IR's stored forms, and reads other compilers' IR.
file(GLOB formats CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */reader.cc)
list(TRANSFORM formats REPLACE "/.*" "")
ingot_library(ingot_formats FOLDERS ${formats} wasm/binary
              DEPS ingot_compiler_proto ingot_ir ingot_runtime_headers crypto)
