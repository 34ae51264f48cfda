# `cmake --install build`, and the .deb that scripts/package makes of it.
#
# The component `programs` is all that a daemon needs. The programs find each other and
# ../lib/ingot by their own path, so the tree can be moved, and these folders are fixed.
set(programs ingot ingotd ingot-job ingot-worker ingot-clang-worker ingot-front-end ingot-prof
    ingot-cc ingot-agent ingot-mlton)
if(TARGET ingot-thinlto)
  list(APPEND programs ingot-thinlto)
endif()
install(TARGETS ${programs} DESTINATION bin COMPONENT programs)
# A daemon hands the runtime out.
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/ingot DESTINATION lib COMPONENT programs)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/runtime/include/ingot DESTINATION include COMPONENT programs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/protos/ingot DESTINATION share/ingot/protos)

# The C++ client.
install(TARGETS ingot_client ingot_api ingot_cache ingot_support ingot_compiler_grpc
                ingot_compiler_proto ingot_ir_proto
        DESTINATION lib/ingot/client)
install(FILES ${PROJECT_SOURCE_DIR}/service/client/client.h
              ${PROJECT_SOURCE_DIR}/service/api/failure.h
        DESTINATION include/ingot)
install(FILES ${PROJECT_BINARY_DIR}/protos/ingot/v1/compiler.pb.h
              ${PROJECT_BINARY_DIR}/protos/ingot/v1/ir.pb.h
        DESTINATION include/ingot/v1)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(IngotConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/IngotConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/IngotConfigVersion.cmake
        DESTINATION lib/cmake/Ingot)

# The programs write their own manual pages and completion, so that those cannot go out of date.
set(generated "")
foreach(program IN ITEMS ingot ingotd)
  add_custom_command(
    OUTPUT ${program}.1.gz ${program}.bash
    COMMAND ${program} --print-manual > ${program}.1
    COMMAND gzip -9nf ${program}.1
    COMMAND ${program} --print-completion > ${program}.bash
    DEPENDS ${program})
  list(APPEND generated ${program}.1.gz)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${program}.1.gz DESTINATION share/man/man1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${program}.bash RENAME ${program}
          DESTINATION share/bash-completion/completions)
endforeach()
add_custom_target(ingot_manuals ALL DEPENDS ${generated})

install(FILES systemd/ingotd.service DESTINATION lib/systemd/system)
install(FILES ingotd.textproto DESTINATION share/doc/ingot/examples)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/ingot)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION share/doc/ingot USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME ingot)
set(CPACK_PACKAGE_CONTACT "The Ingot project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "optimizing compiler back end, run as a service")
set(CPACK_PACKAGE_DESCRIPTION
    "Ingot compiles its typed SSA form, MLton's SSA2 and LLVM bitcode to native code,\n"
    "in one command or through a caching gRPC daemon.")
string(JOIN "" CPACK_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# `ingot build` links with these.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc, libc6-dev, libgmp-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "mlton, clang-22, graphviz, qemu-user, libgrpc++-dev, libprotobuf-dev, libssl-dev, libzstd-dev")
include(CPack)
