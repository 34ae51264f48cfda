# libFuzzer targets. scripts/fuzz builds them, with sanitizers, in a build folder of their own.
function(ingot_fuzzer name source)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${source})
  target_compile_definitions(fuzz-${name} PRIVATE ${ARGN})
  target_link_libraries(fuzz-${name} PRIVATE ingot_formats)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
endfunction()

ingot_fuzzer(text reader_fuzzer.cc INGOT_FUZZED_FORMAT=kText)
ingot_fuzzer(protobuf reader_fuzzer.cc INGOT_FUZZED_FORMAT=kProtobuf)
ingot_fuzzer(ssa2 reader_fuzzer.cc INGOT_FUZZED_FORMAT=kSsa2)
ingot_fuzzer(wasm reader_fuzzer.cc INGOT_FUZZED_FORMAT=kWasm)
ingot_fuzzer(verifier verifier_fuzzer.cc)
