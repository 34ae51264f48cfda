ingot_library(ingot_generator
  SOURCES c_calls.cc c_functions.cc c_writer.cc calls.cc control.cc families.cc generator.cc
          operations.cc pipelines.cc program.cc shapes.cc values.cc vectors.cc
  DEPS ingot_driver ingot_ir)
ingot_test(generator_test SOURCES generator_test.cc DEPS ingot_generator)
add_executable(ingot-random checker.cc main.cc shrinker.cc toolchain.cc)
target_link_libraries(ingot-random PRIVATE ingot_direct ingot_driver ingot_generator
                                           ingot_interpreter ingot_worker_pool)
add_dependencies(ingot-random ingot-worker ingot_runtime ingot_wasm_interpreted)
add_executable(ingot-pairs pairs.cc)
target_link_libraries(ingot-pairs PRIVATE ingot_formats ingot_generator)

foreach(target ingot_generator ingot-pairs ingot-random)
  # Their time goes to the compiler that they test, so optimizing further only slows the build.
  target_compile_options(${target} PRIVATE -O1)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endforeach()
