#include "codegen/llvm/c_calls.h"

#include <vector>

#include "ingot/abi.h"
#include "pipeline/ir/c_struct.h"

namespace ingot::codegen {
namespace {

using ir::CStruct;
using ir::Foreign;
using llvm::Attribute;
using llvm::Value;

Value* Promote(Emitter& emitter, const Foreign& foreign, size_t index, Value* value) {
  const ir::TypeId type = PromotedType(foreign, index);
  if (type == foreign.params[index].type) return value;
  if (type == ir::kF64) return emitter.CreateFPExt(value, emitter.getDoubleTy());
  return emitter.CreateIntCast(value, emitter.getInt32Ty(), IsSigned(foreign.params[index]));
}

// The attribute that widens a scalar to a register, or an invalid one.
Attribute Extension(const ModuleLowering& module, const Foreign::Param& param) {
  const auto get = [&](bool is_signed) {
    return Attribute::get(module.context(), is_signed ? Attribute::SExt : Attribute::ZExt);
  };
  if (ir::BitWidth(param.type) < 32) return get(IsSigned(param));
  return param.type == ir::kI32 && module.c_abi().sign_extends_i32 ? get(true) : Attribute();
}

llvm::Type* TypeOf(const ModuleLowering& module, const Passing::Piece& piece) {
  llvm::Type* type = module.TypeOf(piece.type == ir::kBool ? ir::kI8 : piece.type);
  return piece.array_length == 0 ? type : llvm::ArrayType::get(type, piece.array_length);
}

llvm::Type* WordsOf(const ModuleLowering& module, const CStruct& shape) {
  return llvm::ArrayType::get(module.TypeOf(ir::kI64), llvm::divideCeil(shape.bytes, kWordBytes));
}

// A foreign's prototype as LLVM must see it. Both ends hold a struct in memory, which LLVM removes.
struct Prototype {
  Prototype(const ModuleLowering& lowering, const Foreign& source)
      : module(lowering), foreign(source), free(module.c_abi().arguments) {
    llvm::Type* result_type =
        returns_struct() ? AddStructResult()
                         : module.TypeOf(foreign.result ? foreign.result->type : ir::TypeId());
    size_t fixed = types.size();
    for (size_t index = 0; index < foreign.params.size(); ++index) {
      params.push_back(foreign.params[index].by_value ? AddStruct(index) : AddScalar(index));
      if (!IsVariadic(foreign, index)) fixed = types.size();
    }
    type = llvm::FunctionType::get(result_type, llvm::ArrayRef(types).take_front(fixed),
                                   foreign.fixed_params.has_value());
  }

  bool returns_struct() const { return foreign.result && foreign.result->by_value; }

  CStruct ShapeOf(const Foreign::Param& param) const {
    return CStruct(module.source().types[param.type]);
  }

  void Add(llvm::Type* param, Attribute attribute = {}) {
    const unsigned index = types.size();
    if (attribute.isValid())
      attributes = attributes.addParamAttribute(module.context(), {index}, attribute);
    types.push_back(param);
  }

  llvm::Type* AddStructResult() {
    const CStruct shape = ShapeOf(*foreign.result);
    Registers registers = module.c_abi().results;
    result = module.c_abi().take_struct(shape, false, registers);
    std::vector<llvm::Type*> pieces;
    for (const Passing::Piece& piece : result.pieces) pieces.push_back(TypeOf(module, piece));
    if (pieces.size() == 1) return pieces[0];
    if (!pieces.empty()) return llvm::StructType::get(module.context(), pieces);
    llvm::Type* memory = llvm::ArrayType::get(module.TypeOf(ir::kI8), shape.bytes);
    Add(module.TypeOf(ir::kPtr), Attribute::getWithStructRetType(module.context(), memory));
    module.c_abi().TakeScalar(ir::kPtr, false, free);
    return module.TypeOf({});
  }

  Passing AddScalar(size_t index) {
    const Foreign::Param promoted = {PromotedType(foreign, index), foreign.params[index].is_signed};
    module.c_abi().TakeScalar(promoted.type, IsVariadic(foreign, index), free);
    Add(module.TypeOf(promoted.type), Extension(module, promoted));
    return {};
  }

  Passing AddStruct(size_t index) {
    llvm::LLVMContext& context = module.context();
    const CStruct shape = ShapeOf(foreign.params[index]);
    Passing passing = module.c_abi().take_struct(shape, IsVariadic(foreign, index), free);
    if (passing.kind == Passing::kByAddress) Add(module.TypeOf(ir::kPtr));
    if (passing.kind == Passing::kOnStack) {
      Add(module.TypeOf(ir::kPtr), Attribute::getWithByValType(context, WordsOf(module, shape)));
    }
    for (const Passing::Piece& piece : passing.pieces) {
      const llvm::MaybeAlign alignment(piece.stack_alignment);
      Add(TypeOf(module, piece),
          alignment ? Attribute::getWithStackAlignment(context, *alignment) : Attribute());
    }
    return passing;
  }

  const ModuleLowering& module;
  const Foreign& foreign;
  Registers free;
  Passing result;
  std::vector<Passing> params;
  std::vector<llvm::Type*> types;
  llvm::AttributeList attributes;
  llvm::FunctionType* type = nullptr;
};

// Whole words, so that the last piece can be read whatever the struct's size.
Value* Reserve(Emitter& emitter, const CStruct& shape) {
  llvm::BasicBlock& entry = emitter.function().getEntryBlock();
  llvm::IRBuilder<> builder(&entry, entry.begin());
  Value* memory = builder.CreateAlloca(WordsOf(emitter.module(), shape));
  // Padding that is undefined would make the whole of a piece so.
  emitter.CreateMemSet(memory, emitter.getInt8(0), llvm::alignTo(shape.bytes, kWordBytes),
                       llvm::Align(kWordBytes));
  return memory;
}

void LoadPieces(Emitter& emitter, Value* memory, const Passing& passing, Values& values) {
  for (const Passing::Piece& piece : passing.pieces) {
    values.push_back(emitter.CreateAlignedLoad(
        TypeOf(emitter.module(), piece), emitter.Offset(memory, piece.offset), llvm::Align(1)));
  }
}

void StoreAt(Emitter& emitter, Value* value, Value* memory, uint32_t offset) {
  emitter.Store(value, emitter.Offset(memory, offset), std::nullopt, false);
}

// GCC reads the whole byte of a bool that has a register of its own, but Clang writes only one bit.
void ReceivePiece(Emitter& emitter, Value* value, Value* memory, const Passing::Piece& piece) {
  if (piece.type == ir::kBool) value = emitter.CreateAnd(value, 1);
  StoreAt(emitter, value, memory, piece.offset);
}

// The symbol is weak only if every foreign that names it says so.
llvm::FunctionCallee Declare(ModuleLowering& module, const Foreign& foreign,
                             llvm::FunctionType* type) {
  const bool is_new = module.target().getNamedValue(foreign.symbol) == nullptr;
  llvm::FunctionCallee callee = module.DeclareC(foreign.symbol, type, false);
  auto* symbol = llvm::cast<llvm::GlobalValue>(callee.getCallee());
  if (is_new && foreign.is_weak) symbol->setLinkage(llvm::GlobalValue::ExternalWeakLinkage);
  if (!foreign.is_weak && symbol->hasExternalWeakLinkage()) {
    symbol->setLinkage(llvm::GlobalValue::ExternalLinkage);
  }
  return callee;
}

llvm::CallInst* Call(Emitter& emitter, const Prototype& prototype, const Values& args) {
  llvm::CallInst* call =
      emitter.CreateCall(Declare(emitter.module(), prototype.foreign, prototype.type), args);
  emitter.NotePlace(call);
  const llvm::AttrBuilder own(emitter.getContext(), call->getAttributes().getFnAttrs());
  call->setAttributes(prototype.attributes.addFnAttributes(emitter.getContext(), own));
  // What the program calls is what runs, on every target, whatever LLVM knows of the name.
  call->addFnAttr(Attribute::NoBuiltin);
  return call;
}

Value* CallWithStructs(Emitter& emitter, const Prototype& prototype, const Values& args) {
  const Foreign& foreign = prototype.foreign;
  const Passing& result = prototype.result;
  Value* returned =
      prototype.returns_struct() ? Reserve(emitter, prototype.ShapeOf(*foreign.result)) : nullptr;
  Values passed;
  if (result.kind != Passing::kPieces) passed.push_back(returned);
  Value* const* next = args.data();
  for (size_t index = 0; index < foreign.params.size(); ++index) {
    if (!foreign.params[index].by_value) {
      passed.push_back(Promote(emitter, foreign, index, *next++));
      continue;
    }
    const CStruct shape = prototype.ShapeOf(foreign.params[index]);
    Value* memory = Reserve(emitter, shape);
    for (const auto& [type, offset] : shape.fields) StoreAt(emitter, *next++, memory, offset);
    if (prototype.params[index].kind != Passing::kPieces) passed.push_back(memory);
    LoadPieces(emitter, memory, prototype.params[index], passed);
  }
  llvm::CallInst* call = Call(emitter, prototype, passed);
  for (unsigned index = 0; index < result.pieces.size(); ++index) {
    Value* piece = result.pieces.size() == 1 ? call : emitter.CreateExtractValue(call, index);
    ReceivePiece(emitter, piece, returned, result.pieces[index]);
  }
  return prototype.returns_struct() ? returned : call;
}

// Gives the parameters of a C function from `next` on, with each struct's fields in its place.
Values ReceiveFromC(Emitter& emitter, const Prototype& prototype, llvm::Argument* next) {
  Values args;
  for (const auto& [param, passing] : llvm::zip(prototype.foreign.params, prototype.params)) {
    if (!param.by_value) {
      args.push_back(next++);
      continue;
    }
    const CStruct shape = prototype.ShapeOf(param);
    Value* memory = passing.kind == Passing::kPieces ? Reserve(emitter, shape) : next++;
    for (const Passing::Piece& piece : passing.pieces) ReceivePiece(emitter, next++, memory, piece);
    for (const auto& [type, offset] : shape.fields) {
      args.push_back(emitter.Load(type, emitter.Offset(memory, offset), std::nullopt, false));
    }
  }
  return args;
}

// Calls an Ingot function from a C function, whose caller has left the heap pointer and the shadow
// pointer in the context.
Values CallFromC(Emitter& emitter, llvm::Value* callee, llvm::ArrayRef<llvm::Value*> args,
                 llvm::ArrayRef<ir::TypeId> results) {
  llvm::Value* shadow = emitter.LoadContext(ir::kPtr, offsetof(IngotContext, shadow_pointer));
  llvm::Value* call = emitter.CallIngot(
      callee, emitter.LoadContext(ir::kPtr, offsetof(IngotContext, heap_pointer)), shadow, args);
  emitter.StoreContext(shadow, offsetof(IngotContext, shadow_pointer));
  llvm::Value* heap = emitter.CreateExtractValue(call, kHeapPointer);
  llvm::BasicBlock* raised = emitter.NewBlock();
  emitter.BranchRarely(emitter.CreateIsNull(heap), raised);
  {
    const llvm::IRBuilderBase::InsertPointGuard guard(emitter);
    emitter.SetInsertPoint(raised);
    emitter.CallRuntime("ingot_uncaught_exception", emitter.getVoidTy(), {});
    emitter.CreateUnreachable();
  }
  emitter.StoreContext(heap, offsetof(IngotContext, heap_pointer));
  return emitter.ReceiveResults(call, results);
}

}  // namespace

llvm::FunctionCallee DeclareForeign(ModuleLowering& module, const Foreign& foreign) {
  // Only the address is wanted, so a struct may as well be a pointer.
  Foreign plain = foreign;
  for (Foreign::Param& param : plain.params) param.by_value = false;
  if (plain.result) plain.result->by_value = false;
  return Declare(module, foreign, Prototype(module, plain).type);
}

Value* CallForeign(Emitter& emitter, HeapEmitter& heap, const Foreign& foreign, Values args) {
  const Prototype prototype(emitter.module(), foreign);
  const bool passes_structs = ir::PassesStructs(foreign);
  for (size_t index = 0; index < args.size() && !passes_structs; ++index) {
    args[index] = Promote(emitter, foreign, index, args[index]);
  }
  const bool collects = foreign.kind == Foreign::Kind::kCollects;
  if (collects) heap.EnterRuntime();
  Value* result =
      passes_structs ? CallWithStructs(emitter, prototype, args) : Call(emitter, prototype, args);
  if (collects) heap.LeaveRuntime();
  if (foreign.kind == Foreign::Kind::kPure && !passes_structs) {
    auto* call = llvm::cast<llvm::CallInst>(result);
    call->addFnAttr(Attribute::WillReturn);
    call->setMemoryEffects(emitter.module().source().dynamic_rounding
                               ? llvm::MemoryEffects::inaccessibleMemOnly()
                               : llvm::MemoryEffects::none());
  }
  return result;
}

void LowerEntryPoint(ModuleLowering& module, ir::FunctionId id, const Foreign& foreign) {
  const Prototype prototype(module, foreign);
  llvm::Function& function =
      module.DefineC(foreign.symbol, prototype.type, llvm::GlobalValue::ExternalLinkage);
  for (llvm::Argument& arg : function.args()) {
    // Not every ABI has the caller widen a narrow argument, so its upper bits are never trusted.
    llvm::AttrBuilder attributes(module.context(),
                                 prototype.attributes.getParamAttrs(arg.getArgNo()));
    arg.addAttrs(attributes.removeAttribute(Attribute::SExt).removeAttribute(Attribute::ZExt));
  }
  const Attribute extension = foreign.result ? Extension(module, *foreign.result) : Attribute();
  if (extension.isValid()) function.addRetAttr(extension);

  // The function writes a struct that it returns to an address that it takes last.
  Emitter emitter(module, function);
  const Passing& result = prototype.result;
  llvm::Argument* next = function.arg_begin();
  Value* returned = result.kind != Passing::kPieces ? next++ : nullptr;
  if (!result.pieces.empty()) returned = Reserve(emitter, prototype.ShapeOf(*foreign.result));
  Values args = ReceiveFromC(emitter, prototype, next);
  if (returned != nullptr) args.push_back(returned);
  Values results = CallFromC(emitter, module.FunctionOf(id), args,
                             module.source().functions[id].signature.results);
  LoadPieces(emitter, returned, result, results);
  if (function.getReturnType()->isVoidTy()) {
    emitter.CreateRetVoid();
  } else if (results.size() > 1) {
    emitter.CreateAggregateRet(results.data(), results.size());
  } else {
    // An entry function with no result exits with status 0.
    emitter.CreateRet(results.empty() ? emitter.getInt32(0) : results[0]);
  }
}

void LowerCoroutineEntry(ModuleLowering& module, llvm::StringRef symbol) {
  llvm::Type* word = module.TypeOf(ir::kRef);
  llvm::Function& function =
      module.DefineC(symbol, llvm::FunctionType::get(word, {word, word, word}, false),
                     llvm::GlobalValue::InternalLinkage);
  Emitter emitter(module, function);
  Value* code = function.getArg(0);
  emitter.CreateRet(
      CallFromC(emitter, code, {function.getArg(1), function.getArg(2)}, {ir::kRef})[0]);
}

}  // namespace ingot::codegen
