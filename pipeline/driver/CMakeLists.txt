# Runs pipelines: the table of passes, timing, dumps and views.
ingot_library(ingot_driver
  DEPS ingot_formats ingot_calls_passes ingot_closures_passes ingot_control_passes
       ingot_memory_passes ingot_objects_passes ingot_profile_passes ingot_scalar_passes)
