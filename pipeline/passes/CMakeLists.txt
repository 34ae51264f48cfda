ingot_library(ingot_passes
  SOURCES
    convert_closures.cc
    pass.cc
  DEPS ingot_analysis ingot_ir)
