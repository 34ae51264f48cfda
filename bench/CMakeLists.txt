add_executable(warm-hit EXCLUDE_FROM_ALL warm_hit.cc)
target_link_libraries(warm-hit PRIVATE ingot_cache ingot_compiler_grpc)
