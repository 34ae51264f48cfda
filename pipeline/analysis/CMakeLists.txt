ingot_library(ingot_analysis
  SOURCES
    analyses.cc
    call_graph.cc
    frequencies.cc
    liveness.cc
    loops.cc
    post_dominators.cc
    ranges.cc
  DEPS ingot_ir)
