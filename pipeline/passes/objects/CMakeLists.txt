# Passes that find out where objects with an identity go.
ingot_library(ingot_objects_passes DEPS ingot_scalar_passes)
