ingot_library(ingot_cache
  SOURCES disk_tier.cc files.cc key.cc memory_tier.cc seal.cc tiered_cache.cc
  DEPS absl::cleanup absl::flat_hash_map absl::statusor absl::str_format absl::strings
       absl::synchronization absl::time crypto -l:libzstd.a Threads::Threads)
