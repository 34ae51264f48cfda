add_executable(warm-hit EXCLUDE_FROM_ALL warm_hit.cc)
target_link_libraries(warm-hit PRIVATE ingot_cache ingot_compiler_grpc)

# against_node.py builds these itself. The target only gives clang-tidy their commands.
file(GLOB wasm_programs CONFIGURE_DEPENDS wasm/*.c)
add_library(ingot_wasm_programs OBJECT EXCLUDE_FROM_ALL ${wasm_programs})
