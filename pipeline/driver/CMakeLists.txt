ingot_library(ingot_driver
  SOURCES
    pass_table.cc
    pipeline.cc
  DEPS ingot_passes absl::synchronization)
