// An LLVM builder that knows the runtime's context and the calling convention.
#pragma once

#include <cstddef>

#include "codegen/llvm/module_lowering.h"
#include "llvm/IR/IRBuilder.h"

namespace ingot::codegen {

using Values = llvm::SmallVector<llvm::Value*, 8>;

class Emitter : public llvm::IRBuilder<> {
 public:
  Emitter(ModuleLowering& module, llvm::Function& function)
      : llvm::IRBuilder<>(module.context()), module_(module), function_(function) {}

  ModuleLowering& module() const { return module_; }
  llvm::Function& function() const { return function_; }
  llvm::BasicBlock* NewBlock() { return llvm::BasicBlock::Create(Context, "", &function_); }

  llvm::Value* Offset(llvm::Value* base, int64_t bytes);
  // A bool is a byte in memory. With no alias class, the access may touch anything.
  llvm::Value* Load(ir::TypeId type, llvm::Value* address, std::optional<uint32_t> alias_class,
                    bool is_aligned = true);
  void Store(llvm::Value* value, llvm::Value* address, std::optional<uint32_t> alias_class,
             bool is_aligned = true);
  llvm::Value* LoadContext(ir::TypeId type, size_t offset);
  void StoreContext(llvm::Value* value, size_t offset);
  // A signal handler may change it at any time.
  llvm::Value* LoadHeapLimit();

  // Branches to `rare` if the condition holds, and goes on in a new block otherwise.
  void BranchRarely(llvm::Value* condition, llvm::BasicBlock* rare);
  llvm::CallInst* CallRuntime(llvm::StringRef symbol, llvm::Type* result,
                              llvm::ArrayRef<llvm::Value*> args, bool is_slow_path = false);

  // The two ends of a call: see Convention.
  llvm::CallInst* CallIngot(llvm::Value* callee, llvm::Value* heap, llvm::Value* shadow,
                            llvm::ArrayRef<llvm::Value*> args);
  Values ReceiveParams(llvm::ArrayRef<ir::TypeId> types);
  void Return(llvm::Value* heap, llvm::ArrayRef<llvm::Value*> results);
  Values ReceiveResults(llvm::Value* call, llvm::ArrayRef<ir::TypeId> types);
  // Leaves an exception in the context; ReturnRaised() then passes it to the caller.
  void StoreRaised(llvm::Value* heap, llvm::ArrayRef<llvm::Value*> values);
  void ReturnRaised();
  Values ReceiveRaised(llvm::ArrayRef<ir::TypeId> types);

 private:
  llvm::Value* ToRegister(llvm::Value* value);
  llvm::Value* FromRegister(llvm::Value* word, ir::TypeId type);
  // Gives `integers` + `floats` registers, with poison in those that are unused.
  Values Send(llvm::ArrayRef<llvm::Value*> values, uint32_t integers, uint32_t floats);
  Values Receive(llvm::ArrayRef<ir::TypeId> types, uint32_t integers, uint32_t floats,
                 llvm::function_ref<llvm::Value*(uint32_t)> read_register);

  ModuleLowering& module_;
  llvm::Function& function_;
};

// The attribute that widens a value to a register as the target's C ABI wants, or None.
llvm::Attribute::AttrKind CExtension(const ModuleLowering& module, const ir::Foreign::Param& param);

// Calls an Ingot function from a C function, whose caller has left the heap pointer and the shadow
// pointer in the context. An exception ends the program.
Values CallFromC(Emitter& emitter, llvm::Value* callee, llvm::ArrayRef<llvm::Value*> args,
                 llvm::ArrayRef<ir::TypeId> results);
// Defines, for this unit alone, the `entry` that ingot_stack_new() takes.
void LowerCoroutineEntry(ModuleLowering& module, llvm::StringRef symbol);

// An operation whose result follows from its operands alone. In arithmetic.cc.
llvm::Value* EmitArithmetic(Emitter& emitter, ir::Op op, llvm::Type* result,
                            llvm::ArrayRef<llvm::Value*> args);
// Gives the result of a checked operation, and whether it overflowed.
std::pair<llvm::Value*, llvm::Value*> EmitChecked(Emitter& emitter, ir::Op op, llvm::Value* left,
                                                  llvm::Value* right);

}  // namespace ingot::codegen
