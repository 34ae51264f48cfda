ingot_library(ingot_driver
  SOURCES
    driver.cc
    escape.cc
    graphs.cc
    inspector.cc
    pass_table.cc
    pipeline.cc
    report.cc
    trace.cc
  DEPS ingot_formats ingot_passes ingot_profile_passes absl::str_format absl::synchronization)
