ingot_library(ingot_formats
  SOURCES draft.cc formats.cc printer.cc protobuf/reader.cc protobuf/writer.cc text/body_parser.cc
          text/lexer.cc text/module_names.cc text/reader.cc text/scope.cc text/spelling.cc
          text/writer.cc
  DEPS ingot_ir ingot_ir_proto ingot_ssa2)
