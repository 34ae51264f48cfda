// One of asmjit's assemblers, with a buffer of its own.
#pragma once

#include <asmjit/core.h>

#include "absl/strings/string_view.h"
#include "pipeline/support/check.h"

namespace ingot::codegen::direct {

template <typename Base>
class Assembler final : public Base {
 public:
  explicit Assembler(asmjit::Arch arch) {
    holder_.init(asmjit::Environment(arch));
    holder_.setErrorHandler(&errors_);
    holder_.attach(this);
  }
  ~Assembler() override { holder_.detach(this); }

  absl::string_view bytes() const {
    return {reinterpret_cast<const char*>(this->bufferData()), this->offset()};
  }

 private:
  struct Errors final : asmjit::ErrorHandler {
    void handleError(asmjit::Error, const char* message, asmjit::BaseEmitter*) override {
      INGOT_UNREACHABLE(message);
    }
  };

  Errors errors_;
  asmjit::CodeHolder holder_;
};

}  // namespace ingot::codegen::direct
