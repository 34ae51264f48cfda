#include "codegen/llvm/module_lowering.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "codegen/llvm/c_calls.h"
#include "codegen/llvm/debug_info.h"
#include "ingot/abi.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#include "pipeline/ir/c_struct.h"

namespace ingot::codegen {
namespace {

using ir::Global;

llvm::Constant* Offset(llvm::Constant* base, uint64_t bytes) {
  llvm::LLVMContext& context = base->getContext();
  return llvm::ConstantExpr::getGetElementPtr(
      llvm::Type::getInt8Ty(context), base,
      llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), bytes));
}

// The bytes of a static object, as a packed structure.
llvm::Constant* StaticObject(ModuleLowering& module, const Global& global, const StaticForm& form) {
  llvm::IRBuilder<> builder(module.context());
  std::vector<llvm::Constant*> parts;
  size_t size = 0;
  const auto pad_to = [&](size_t end) {
    if (end == size) return;
    parts.push_back(
        llvm::ConstantAggregateZero::get(llvm::ArrayType::get(builder.getInt8Ty(), end - size)));
  };
  for (const auto& [offset, value] : form.members) {
    pad_to(offset);
    parts.push_back(value.type == ir::kBool ? builder.getInt8(value.bits)
                                            : module.ConstantOf(value));
    size = offset + ir::ByteWidth(value.type);
  }
  if (global.kind == Global::Kind::kBytes) {
    parts.push_back(llvm::ConstantDataArray::getString(module.context(), global.bytes));
  } else {
    pad_to(form.size);
  }
  return llvm::ConstantStruct::getAnon(parts, /*Packed=*/true);
}

// Adds a constructor that calls a function of the runtime.
void CallAtStart(ModuleLowering& module, const char* symbol, llvm::Constant* argument) {
  constexpr int kDefaultPriority = 65535;
  llvm::Type* none = module.TypeOf({});
  llvm::Function& constructor = module.DefineC(
      "ingot-register", llvm::FunctionType::get(none, false), llvm::GlobalValue::InternalLinkage);
  Emitter emitter(module, constructor);
  emitter.CallRuntime(symbol, none, {argument});
  emitter.CreateRetVoid();
  llvm::appendToGlobalCtors(module.target(), &constructor, kDefaultPriority);
}

// Hands the runtime an IngotStaticRoots.
void RegisterRoots(ModuleLowering& module, llvm::ArrayRef<llvm::Constant*> objects) {
  llvm::IRBuilder<> builder(module.context());
  const auto define = [&](llvm::Constant* value, const char* name) {
    return new llvm::GlobalVariable(module.target(), value->getType(), false,
                                    llvm::GlobalValue::PrivateLinkage, value, name);
  };
  llvm::Constant* list = define(
      llvm::ConstantArray::get(llvm::ArrayType::get(builder.getPtrTy(), objects.size()), objects),
      "root_objects");
  llvm::Constant* roots =
      define(llvm::ConstantStruct::getAnon({llvm::ConstantPointerNull::get(builder.getPtrTy()),
                                            builder.getInt64(objects.size()), list}),
             "roots");
  CallAtStart(module, "ingot_register_static_roots", roots);
}

}  // namespace

llvm::CallingConv::ID CallingConvOf(Convention::Kind kind) {
  switch (kind) {
      // clang-format off
    case Convention::kC: return llvm::CallingConv::C;
    case Convention::kFast: return llvm::CallingConv::Fast;
    case Convention::kPreserveMost: return llvm::CallingConv::PreserveMost;
    case Convention::kPreserveNone: return llvm::CallingConv::PreserveNone;
      // clang-format on
  }
  INGOT_UNREACHABLE("a convention has a kind");
}

ModuleLowering::ModuleLowering(const UnitContents& unit, llvm::Module& target)
    : unit_(unit), target_(target), info_(unit.options.target.info()) {
  const auto types_of = [&](size_t pointers, Registers registers) {
    std::vector<llvm::Type*> types(pointers, TypeOf(ir::kPtr));
    types.insert(types.end(), registers.integers, TypeOf(ir::kI64));
    types.insert(types.end(), registers.floats, TypeOf(ir::kF64));
    return types;
  };
  llvm::Type* results =
      llvm::StructType::get(context(), types_of(kFirstResult, convention().results));
  prototype_ =
      llvm::FunctionType::get(results, types_of(kFirstArgument, convention().arguments), false);
}

void ModuleLowering::Run() {
  DeclareSymbols();
  DefineGlobals();
  DefineEntryPoints();
  DefineFunctions();
}

void ModuleLowering::DeclareSymbols() {
  for (const ir::Function& function : source().functions) {
    llvm::Function* declared = llvm::Function::Create(
        prototype_, llvm::GlobalValue::ExternalLinkage, function.name, target_);
    declared->setVisibility(llvm::GlobalValue::HiddenVisibility);
    declared->setCallingConv(CallingConvOf(convention().calls));
    declared->setDoesNotThrow();
    functions_.push_back(declared);
  }
  // Declared without a size, since the code reaches into objects of which it knows only the name.
  llvm::Type* unsized = llvm::ArrayType::get(TypeOf(ir::kI8), 0);
  for (const Global& global : source().globals) {
    globals_.push_back(nullptr);
    if (global.kind == Global::Kind::kCode) continue;
    globals_.back() = new llvm::GlobalVariable(
        target_, unsized, false, llvm::GlobalValue::ExternalLinkage, nullptr, global.name);
    globals_.back()->setVisibility(llvm::GlobalValue::HiddenVisibility);
    globals_.back()->setAlignment(llvm::Align(kWordBytes));
  }
}

void ModuleLowering::DefineGlobals() {
  std::vector<llvm::Constant*> roots;
  for (const ir::GlobalId id : source().globals.ids()) {
    const Global& global = source().globals[id];
    if (global.linkage == ir::Linkage::kImported) continue;
    const StaticForm form(global);
    if (form.is_mixed) Require(kMixedRecords);
    globals_[id]->replaceInitializer(StaticObject(*this, global, form));
    globals_[id]->setConstant(!global.is_mutable);
    if (form.is_root) roots.push_back(ConstantOf(ir::Value::OfGlobal(ir::kRef, id)));
  }
  if (!roots.empty()) RegisterRoots(*this, roots);
  const auto register_table = [&](ir::GlobalId table, const char* symbol) {
    if (!table.valid()) return;
    llvm::Constant* bytes = ConstantOf(ir::Value::OfGlobal(ir::kRef, table));
    CallAtStart(*this, symbol, Offset(bytes, INGOT_ELEMENTS_OFFSET));
  };
  register_table(unit_.profile_table, "ingot_profile_register");
  register_table(unit_.edge_table, "ingot_profile_register_edges_v2");
  register_table(unit_.fixup_table, "ingot_register_fixups_v2");
}

void ModuleLowering::DefineEntryPoints() {
  if (std::ranges::count(source().foreigns, kCoroutineEntry, &ir::Foreign::symbol) > 0) {
    LowerCoroutineEntry(*this, kCoroutineEntry);
  }
  const auto prototypes = ir::CPrototypes(source());
  for (const ir::FunctionId id : source().functions.ids()) {
    if (source().functions[id].c_name.empty()) continue;
    LowerEntryPoint(*this, id, ir::AsSeenFromC(source(), id, prototypes[id]));
  }
  if (source().entry.valid()) {
    LowerEntryPoint(*this, source().entry, {.symbol = "ingot_main", .result = {{ir::kI32}}});
  }
}

void ModuleLowering::DefineFunctions() {
  std::optional<DebugInfo> debug_info;
  if (!unit_.debug_names.empty()) debug_info_ = &debug_info.emplace(unit_, target_);
  for (const ir::FunctionId id : source().functions.ids()) {
    if (!source().functions[id].blocks.empty()) LowerFunction(*this, id);
  }
  if (debug_info) debug_info->Finish();
  debug_info_ = nullptr;
}

llvm::Type* ModuleLowering::TypeOf(ir::TypeId type) const {
  if (!type.valid()) return llvm::Type::getVoidTy(context());
  if (type == ir::kF32) return llvm::Type::getFloatTy(context());
  if (type == ir::kF64) return llvm::Type::getDoubleTy(context());
  if (type == ir::kV128) return llvm::FixedVectorType::get(TypeOf(ir::kI64), 2);
  if (type >= ir::kPtr) return llvm::PointerType::getUnqual(context());
  return llvm::Type::getIntNTy(context(), ir::BitWidth(type));
}

llvm::Constant* ModuleLowering::ConstantOf(const ir::Value& value) const {
  if (value.is_global()) {
    const Global& global = source().globals[value.global()];
    if (global.kind == Global::Kind::kCode) return functions_[global.function];
    if (global.kind == Global::Kind::kValue) return globals_[value.global()];
    return Offset(globals_[value.global()], kHeaderBytes);
  }
  if (value.type == ir::kV128) return llvm::Constant::getNullValue(TypeOf(value.type));
  llvm::Constant* bits =
      llvm::ConstantInt::get(context(), llvm::APInt(ir::BitWidth(value.type), value.bits));
  return value.type >= ir::kPtr ? llvm::ConstantExpr::getIntToPtr(bits, TypeOf(value.type))
                                : llvm::ConstantExpr::getBitCast(bits, TypeOf(value.type));
}

llvm::FunctionCallee ModuleLowering::DeclareC(llvm::StringRef symbol, llvm::FunctionType* type,
                                              bool is_runtime) {
  llvm::FunctionCallee callee = target_.getOrInsertFunction(symbol, type);
  if (auto* function = llvm::dyn_cast<llvm::Function>(callee.getCallee())) {
    if (is_runtime) function->setVisibility(llvm::GlobalValue::HiddenVisibility);
    // Keeps LLVM from fitting a call to another prototype of the same symbol.
    if (function->getFunctionType() != type) function->addFnAttr("thunk");
  }
  return callee;
}

void ModuleLowering::Require(llvm::StringRef symbol) {
  if (target_.getNamedGlobal(symbol) != nullptr) return;
  llvm::GlobalVariable* needed = target_.getOrInsertGlobal(symbol, TypeOf(ir::kI8));
  // The linker refuses an undefined symbol that is hidden, even if nothing uses it.
  needed->setVisibility(llvm::GlobalValue::HiddenVisibility);
}

llvm::Constant* ModuleLowering::ContextField(size_t offset) {
  llvm::Type* type = llvm::ArrayType::get(TypeOf(ir::kI8), sizeof(IngotContext));
  llvm::GlobalVariable* variable = target_.getOrInsertGlobal("ingot_context", type);
  variable->setVisibility(llvm::GlobalValue::HiddenVisibility);
  variable->setAlignment(llvm::Align(kWordBytes));
  return Offset(variable, offset);
}

llvm::MDNode* ModuleLowering::AliasTag(uint32_t alias_class) {
  llvm::MDNode*& tag = alias_tags_[alias_class];
  if (tag == nullptr) {
    llvm::MDBuilder builder(context());
    llvm::MDNode* type = builder.createTBAAScalarTypeNode(std::to_string(alias_class),
                                                          builder.createTBAARoot("ingot"));
    tag = builder.createTBAAStructTagNode(type, type, 0);
  }
  return tag;
}

llvm::Function& ModuleLowering::DefineC(llvm::StringRef symbol, llvm::FunctionType* type,
                                        llvm::GlobalValue::LinkageTypes linkage) {
  llvm::Function* function = llvm::Function::Create(type, linkage, symbol, target_);
  AddDefinitionAttributes(*function);
  return *function;
}

void ModuleLowering::AddDefinitionAttributes(llvm::Function& function) const {
  function.setDoesNotThrow();
  if (options().debug_info || source().keeps_frames)
    function.setUWTableKind(llvm::UWTableKind::Async);
  function.addFnAttr("target-cpu", options().target.cpu);
  // It names a set of instructions. LLVM would tune for the oldest processor that has them.
  const TargetInfo& info = options().target.info();
  if (options().target.cpu == info.wasm_cpu && info.wasm_cpu != info.default_cpu) {
    function.addFnAttr("tune-cpu", "generic");
  }
  function.addFnAttr("target-features", options().target.features);
}

}  // namespace ingot::codegen
