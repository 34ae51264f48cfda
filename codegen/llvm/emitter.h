// An LLVM builder that knows the runtime's context and the calling convention.
#pragma once

#include <cstddef>

#include "codegen/llvm/module_lowering.h"
#include "llvm/IR/IRBuilder.h"

namespace ingot::codegen {

using Values = llvm::SmallVector<llvm::Value*, 8>;

class Emitter : public llvm::IRBuilder<> {
 public:
  // Makes the function's entry block, and starts there.
  Emitter(ModuleLowering& module, llvm::Function& function)
      : llvm::IRBuilder<>(module.context()), module_(module), function_(function) {
    SetInsertPoint(NewBlock());
  }

  ModuleLowering& module() const { return module_; }
  llvm::Function& function() const { return function_; }
  llvm::BasicBlock* NewBlock() { return llvm::BasicBlock::Create(Context, "", &function_); }

  llvm::Value* Offset(llvm::Value* base, int64_t bytes);
  // A float or a vector as the integer of its bits, and any other value as itself.
  llvm::Value* BitsOf(llvm::Value* value);
  // A bool is a byte in memory. With no alias class, the access may touch anything.
  llvm::Value* Load(ir::TypeId type, llvm::Value* address, std::optional<uint32_t> alias_class,
                    bool is_aligned = true);
  void Store(llvm::Value* value, llvm::Value* address, std::optional<uint32_t> alias_class,
             bool is_aligned = true);
  llvm::Value* LoadContext(ir::TypeId type, size_t offset);
  void StoreContext(llvm::Value* value, size_t offset);
  // A signal handler may change it at any time.
  llvm::Value* LoadHeapLimit();

  // For traces: what was inlined at the instructions that follow, as IngotTrace numbers it. With
  // nothing, places are not noted.
  void SetInlined(std::optional<uint32_t> list) { inlined_ = list; }
  void NotePlace(llvm::Instruction* instruction);

  llvm::MDNode* RarelyTaken();
  // Branches to `rare` if the condition holds, and goes on in a new block otherwise. `weights`
  // may know better how rare it is.
  void BranchRarely(llvm::Value* condition, llvm::BasicBlock* rare,
                    llvm::MDNode* weights = nullptr);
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
  // Gives all the registers, with poison in those that are unused.
  Values Send(llvm::ArrayRef<llvm::Value*> values, Registers registers);
  Values Receive(llvm::ArrayRef<ir::TypeId> types, Registers registers,
                 llvm::function_ref<llvm::Value*(uint32_t)> read_register);

  ModuleLowering& module_;
  llvm::Function& function_;
  std::optional<uint32_t> inlined_;
};

// The operations whose results follow from their operands alone, on scalars or on each lane of
// LLVM's vectors. In arithmetic.cc.
llvm::Value* EmitInteger(Emitter& emitter, ir::IntegerOp op, llvm::ArrayRef<llvm::Value*> args);
llvm::Value* EmitComparison(Emitter& emitter, ir::ComparisonOp op,
                            llvm::ArrayRef<llvm::Value*> args);
llvm::Value* EmitFloat(Emitter& emitter, ir::FloatOp op, llvm::ArrayRef<llvm::Value*> args);
llvm::Value* EmitConversion(Emitter& emitter, ir::ConversionOp op, llvm::Value* value,
                            llvm::Type* result);

// For an instruction of the families Lanewise and Vector. In vectors.cc.
llvm::Value* EmitVector(Emitter& emitter, const ir::Instruction& instruction,
                        llvm::ArrayRef<llvm::Value*> args, llvm::Type* result);

struct Checked {
  llvm::Value* result;
  llvm::Value* overflows;
};
// `intrinsic` is one of LLVM's *_with_overflow.
Checked EmitChecked(Emitter& emitter, llvm::Intrinsic::ID intrinsic,
                    llvm::ArrayRef<llvm::Value*> args);
Checked EmitCheckedDivision(Emitter& emitter, llvm::Value* left, llvm::Value* right);

}  // namespace ingot::codegen
