ingot_library(ingot_generator
  SOURCES calls.cc control.cc generator.cc operations.cc shapes.cc values.cc
  DEPS ingot_ir)
add_executable(ingot-random checker.cc main.cc shrinker.cc)
target_link_libraries(ingot-random PRIVATE ingot_codegen ingot_driver ingot_flags ingot_generator
                                           ingot_interpreter ingot_worker_pool)
add_dependencies(ingot-random ingot-worker ingot_runtime)
add_executable(ingot-pairs pairs.cc)
target_link_libraries(ingot-pairs PRIVATE ingot_formats ingot_generator)

foreach(target ingot_generator ingot-pairs ingot-random)
  # Their time goes to the compiler that they test, so optimizing further only slows the build.
  target_compile_options(${target} PRIVATE -O1)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endforeach()
