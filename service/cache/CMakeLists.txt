ingot_library(ingot_cache
  SOURCES disk_tier.cc files.cc key.cc memory_tier.cc seal.cc tiered_cache.cc
  DEPS absl::cleanup absl::flat_hash_map absl::statusor absl::str_format absl::strings
       absl::synchronization absl::time crypto -l:libzstd.a Threads::Threads)

# Apart, because loading libcurl would double the start-up of `ingot`.
ingot_library(ingot_shared_cache
  SOURCES shared/aws_credentials.cc shared/http_client.cc shared/object_tiers.cc
          shared/redis_tier.cc shared/shared_tier.cc shared/store_url.cc
  DEPS ingot_cache ingot_protobuf curl hiredis)
