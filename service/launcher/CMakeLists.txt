# Stands in for a compiler: source keys, checkouts, stored results and refusals.

# What a compiler's front end needs too.
set(of_keys checkout.cc checksums.cc dependency_file.cc file_digests.cc observer.cc refusal.cc)
ingot_library(ingot_source_key SOURCES ${of_keys}
              DEPS ingot_cache ingot_launcher_proto absl::node_hash_map)
ingot_library(ingot_launcher EXCEPT ${of_keys} DEPS ingot_command ingot_source_key)

foreach(folder IN ITEMS watch toolchains agent clang cc)
  add_subdirectory(${folder})
endforeach()
