add_executable(ingot-random
  calls.cc checker.cc control.cc generator.cc main.cc operations.cc shrinker.cc values.cc)
# Its time goes to the compiler that it tests, so optimizing it further only slows the build.
target_compile_options(ingot-random PRIVATE -O1)
target_link_libraries(ingot-random
                      PRIVATE ingot_codegen ingot_driver ingot_flags ingot_interpreter ingot_worker_pool)
set_target_properties(ingot-random PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(ingot-random ingot-worker ingot_runtime)
