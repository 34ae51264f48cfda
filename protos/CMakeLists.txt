find_package(Protobuf REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# Loading gRPC, Protocol Buffers and Abseil as shared libraries takes several times as long as a
# whole cache hit, so they are linked statically. OpenSSL stays shared, for its security updates.
get_directory_property(imported_targets DIRECTORY ${PROJECT_SOURCE_DIR} IMPORTED_TARGETS)
list(FILTER imported_targets INCLUDE REGEX "^absl::")
foreach(target IN LISTS imported_targets)
  get_target_property(location ${target} IMPORTED_LOCATION_NONE)
  if(location)
    string(REGEX REPLACE "\\.so[.0-9]*$" ".a" location ${location})
    set_target_properties(${target} PROPERTIES IMPORTED_LOCATION_NONE ${location})
  endif()
endforeach()

add_library(ingot_protobuf INTERFACE)
target_link_libraries(ingot_protobuf INTERFACE -l:libprotobuf.a -l:libz.a Threads::Threads)

# pkg-config takes seconds over gRPC's dependencies, and pkg_check_modules would run it many times.
if(NOT GRPC_STATIC_LIBRARIES)
  execute_process(COMMAND ${PKG_CONFIG_EXECUTABLE} --static --libs-only-l grpc++
                  OUTPUT_VARIABLE flags COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(flags UNIX_COMMAND ${flags})
  list(TRANSFORM flags REPLACE "^-l" "")
  set(GRPC_STATIC_LIBRARIES ${flags} CACHE INTERNAL "")
endif()
list(FILTER GRPC_STATIC_LIBRARIES EXCLUDE REGEX "^(ssl|crypto|dl|rt|atomic|m|pthread)$")
list(REMOVE_DUPLICATES GRPC_STATIC_LIBRARIES)
list(TRANSFORM GRPC_STATIC_LIBRARIES REPLACE "(.+)" "-l:lib\\1.a")
add_library(ingot_grpc INTERFACE)
target_link_libraries(ingot_grpc INTERFACE ${GRPC_STATIC_LIBRARIES} ssl crypto ingot_protobuf)

# Each ingot/v1/NAME.proto becomes the library ingot_NAME_proto, with its messages in
# "ingot/v1/NAME.pb.h". If it has a service, the stubs are a library of their own, ingot_NAME_grpc,
# so that code that only handles messages does not link gRPC.
file(GLOB schemas CONFIGURE_DEPENDS ingot/v1/*.proto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schemas})
foreach(schema IN LISTS schemas)
  get_filename_component(name ${schema} NAME_WE)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/ingot/v1/${name})
  file(STRINGS ${schema} imports REGEX "^import \"ingot/v1/")
  list(TRANSFORM imports REPLACE ".*/([a-z_]+)\\.proto.*" "ingot_\\1_proto")
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h
    COMMAND protobuf::protoc -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. ${schema}
    DEPENDS ${schema})
  ingot_library(ingot_${name}_proto SOURCES ${stem}.pb.cc DEPS ${imports} ingot_protobuf)
  target_include_directories(ingot_${name}_proto SYSTEM
                             PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)

  file(STRINGS ${schema} services REGEX "^service ")
  if(services)
    add_custom_command(
      OUTPUT ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
      COMMAND protobuf::protoc -I${CMAKE_CURRENT_SOURCE_DIR} --grpc_out=.
              --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${schema}
      DEPENDS ${schema})
    ingot_library(ingot_${name}_grpc SOURCES ${stem}.grpc.pb.cc
                  DEPS ingot_${name}_proto ingot_grpc)
  endif()
endforeach()

# The Python modules and stubs, in python/ of the build folder, for examples/scheme and the tutorial.
find_program(GRPC_PYTHON_PLUGIN grpc_python_plugin REQUIRED)
set(python_folder ${PROJECT_BINARY_DIR}/python)
add_custom_command(
  OUTPUT ${python_folder}/ingot/v1/compiler_pb2_grpc.py
  COMMAND ${CMAKE_COMMAND} -E make_directory ${python_folder}
  COMMAND protobuf::protoc -I${CMAKE_CURRENT_SOURCE_DIR} --python_out=${python_folder}
          --pyi_out=${python_folder} --grpc_out=${python_folder}
          --plugin=protoc-gen-grpc=${GRPC_PYTHON_PLUGIN} ${schemas}
  DEPENDS ${schemas})
add_custom_target(ingot_python_stubs ALL DEPENDS ${python_folder}/ingot/v1/compiler_pb2_grpc.py)
