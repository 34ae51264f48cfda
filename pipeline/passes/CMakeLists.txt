# What every pass is given, and what it must give back.
ingot_library(ingot_passes DEPS ingot_analysis ingot_ir absl::hash)

foreach(group IN ITEMS scalar control calls closures objects memory profile)
  add_subdirectory(${group})
endforeach()
