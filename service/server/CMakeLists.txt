find_package(prometheus-cpp CONFIG REQUIRED)

# What both ends of a call use.
ingot_library(ingot_service_common
  SOURCES address.cc failure.cc usage.cc
  DEPS ingot_compiler_proto ingot_ir absl::cord absl::time)

ingot_library(ingot_flags SOURCES flags.cc DEPS absl::statusor absl::strings)
# CLI11 takes three times as long to optimize as to compile, and runs for microseconds.
target_compile_options(ingot_flags PRIVATE -O1)

ingot_library(ingot_scheduler
  SOURCES resources.cc scheduler.cc thread_pool.cc
  DEPS ingot_cache ingot_service_common)

# The service without a network, which `ingot` runs too.
ingot_library(ingot_service
  SOURCES compile_job.cc compile_options.cc explain.cc explain_functions.cc llvm_job.cc service.cc
          source_records.cc unit_compiler.cc
  DEPS ingot_codegen ingot_driver ingot_formats ingot_scheduler ingot_worker_pool)

# gRPC serves health checks without their schema, which reflection must be able to hand out.
set(health_schema grpc/health/v1/health)
add_custom_command(
  OUTPUT ${health_schema}.pb.cc
  COMMAND protoc -I/usr/share/grpc-proto --cpp_out=. ${health_schema}.proto)

add_executable(ingotd
  ${health_schema}.pb.cc
  call_record.cc
  config.cc
  farm_rpcs.cc
  gate.cc
  http_server.cc
  ingotd_main.cc
  log.cc
  metrics.cc
  rpc_service.cc
  tls.cc
  tokens.cc)
set_source_files_properties(config.cc service.cc PROPERTIES
                            COMPILE_DEFINITIONS INGOT_VERSION="${PROJECT_VERSION}")
target_link_libraries(ingotd PRIVATE
  -l:libgrpc++_reflection.a ingot_compiler_grpc ingot_config_proto ingot_flags ingot_service
  ingot_shared_cache absl::random_random civetweb prometheus-cpp::core)
# It takes an eighth off the time of the readers and passes.
target_link_libraries(ingotd PRIVATE mimalloc)
target_include_directories(ingotd PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_options(ingotd PRIVATE -Wl,--gc-sections)
add_dependencies(ingotd ingot-worker ingot-clang-worker)
