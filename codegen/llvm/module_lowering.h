// Turns a unit's module into LLVM IR: the declarations that its parts share.
#pragma once

#include <cstdint>
#include <map>

#include "codegen/units/runtime_forms.h"
#include "codegen/units/unit_format.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "pipeline/ir/module.h"

namespace ingot::codegen {

class DebugInfo;

// Places among the arguments and the results of an Ingot function: see Convention.
inline constexpr uint32_t kHeapPointer = 0, kShadowPointer = 1, kFirstArgument = 2,
                          kFirstResult = 1;

// Memory of one class is never reached as another. Fields have the classes below these.
enum AliasClass : uint32_t { kImmutableClass = 0, kContextClass = UINT32_MAX - 1, kFrameClass };

class ModuleLowering {
 public:
  ModuleLowering(const UnitContents& unit, llvm::Module& target);

  // Adds all that the unit defines.
  void Run();

  const ir::Module& source() const { return unit_.module; }
  const Options& options() const { return unit_.options; }
  llvm::Module& target() const { return target_; }
  llvm::LLVMContext& context() const { return target_.getContext(); }
  const Convention& convention() const { return info_.convention; }
  const CAbi& c_abi() const { return info_.c; }
  llvm::FunctionType* prototype() const { return prototype_; }
  // While functions are lowered, and only if it was asked for.
  DebugInfo* debug_info() const { return debug_info_; }

  llvm::Type* TypeOf(ir::TypeId type) const;
  llvm::Function* FunctionOf(ir::FunctionId id) const { return functions_[id]; }
  // Of a constant or a global. For a global that is a cell, it is the cell's address.
  llvm::Constant* ConstantOf(const ir::Value& value) const;
  // A function of C, or with `is_runtime` one that is known to be in the same linked program.
  llvm::FunctionCallee DeclareC(llvm::StringRef symbol, llvm::FunctionType* type, bool is_runtime);
  // Makes the link fail unless the runtime has this symbol.
  void Require(llvm::StringRef symbol);
  // The address of a field of IngotContext.
  llvm::Constant* ContextField(size_t offset);
  llvm::MDNode* AliasTag(uint32_t alias_class);
  // A function with the attributes below, and with no block yet.
  llvm::Function& DefineC(llvm::StringRef symbol, llvm::FunctionType* type,
                          llvm::GlobalValue::LinkageTypes linkage);
  // Gives a definition the target's CPU and the other attributes that all of them have.
  void AddDefinitionAttributes(llvm::Function& function) const;

 private:
  void DeclareSymbols();
  void DefineGlobals();
  void DefineEntryPoints();
  void DefineFunctions();

  const UnitContents& unit_;
  llvm::Module& target_;
  const TargetInfo& info_;
  llvm::FunctionType* prototype_;
  ir::IdVector<ir::FunctionId, llvm::Function*> functions_;
  ir::IdVector<ir::GlobalId, llvm::GlobalVariable*> globals_;
  std::map<uint32_t, llvm::MDNode*> alias_tags_;
  DebugInfo* debug_info_ = nullptr;
};

// In function_lowering.cc.
void LowerFunction(ModuleLowering& module, ir::FunctionId id);

llvm::CallingConv::ID CallingConvOf(Convention::Kind kind);

}  // namespace ingot::codegen
