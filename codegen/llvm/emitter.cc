#include "codegen/llvm/emitter.h"

#include "ingot/abi.h"
#include "llvm/IR/MDBuilder.h"

namespace ingot::codegen {

llvm::Value* Emitter::Offset(llvm::Value* base, int64_t bytes) {
  return bytes == 0 ? base : CreatePtrAdd(base, getInt64(bytes));
}

llvm::Value* Emitter::BitsOf(llvm::Value* value) {
  llvm::Type* type = value->getType();
  if (!type->isFloatingPointTy() && !type->isVectorTy()) return value;
  return CreateBitCast(value, getIntNTy(type->getPrimitiveSizeInBits()));
}

llvm::Value* Emitter::Load(ir::TypeId type, llvm::Value* address,
                           std::optional<uint32_t> alias_class, bool is_aligned) {
  llvm::LoadInst* load =
      CreateAlignedLoad(type == ir::kBool ? getInt8Ty() : module_.TypeOf(type), address,
                        llvm::Align(is_aligned ? ir::AlignmentOf(type) : 1));
  if (alias_class) load->setMetadata(llvm::LLVMContext::MD_tbaa, module_.AliasTag(*alias_class));
  return type == ir::kBool ? CreateIsNotNull(load) : load;
}

void Emitter::Store(llvm::Value* value, llvm::Value* address, std::optional<uint32_t> alias_class,
                    bool is_aligned) {
  if (value->getType()->isIntegerTy(1)) value = CreateZExt(value, getInt8Ty());
  llvm::StoreInst* store = CreateStore(value, address);
  store->setAlignment(std::min(store->getAlign(), llvm::Align(is_aligned ? kWordBytes : 1)));
  if (alias_class) store->setMetadata(llvm::LLVMContext::MD_tbaa, module_.AliasTag(*alias_class));
}

llvm::Value* Emitter::LoadContext(ir::TypeId type, size_t offset) {
  return Load(type, module_.ContextField(offset), kContextClass);
}

void Emitter::StoreContext(llvm::Value* value, size_t offset) {
  Store(value, module_.ContextField(offset), kContextClass);
}

llvm::Value* Emitter::LoadHeapLimit() {
  llvm::Value* limit = LoadContext(ir::kPtr, offsetof(IngotContext, heap_limit));
  llvm::cast<llvm::LoadInst>(limit)->setVolatile(true);
  return limit;
}

void Emitter::NotePlace(llvm::Instruction* instruction) {
  if (!inlined_) return;
  // LLVM loses the place of a call. It keeps that of this fence, which takes no code.
  if (llvm::isa<llvm::CallInst>(instruction)) {
    instruction = new llvm::FenceInst(Context, llvm::AtomicOrdering::Release,
                                      llvm::SyncScope::SingleThread, instruction->getIterator());
  }
  llvm::MDNode* place =
      llvm::MDBuilder(Context).createPCSections({{INGOT_TRACE_SECTION, {getInt32(*inlined_)}}});
  instruction->setMetadata(llvm::LLVMContext::MD_pcsections, place);
}

llvm::MDNode* Emitter::RarelyTaken() {
  return llvm::MDBuilder(Context).createBranchWeights(1, 2000);
}

void Emitter::BranchRarely(llvm::Value* condition, llvm::BasicBlock* rare, llvm::MDNode* weights) {
  llvm::BasicBlock* usual = NewBlock();
  usual->moveAfter(GetInsertBlock());
  CreateCondBr(condition, rare, usual, weights != nullptr ? weights : RarelyTaken());
  SetInsertPoint(usual);
}

llvm::CallInst* Emitter::CallRuntime(llvm::StringRef symbol, llvm::Type* result,
                                     llvm::ArrayRef<llvm::Value*> args, bool is_slow_path) {
  llvm::SmallVector<llvm::Type*, 8> params;
  for (const llvm::Value* arg : args) params.push_back(arg->getType());
  llvm::FunctionCallee callee =
      module_.DeclareC(symbol, llvm::FunctionType::get(result, params, false), true);
  llvm::CallInst* call = CreateCall(callee, args);
  if (is_slow_path) {
    call->setCallingConv(CallingConvOf(module_.convention().slow_paths));
    llvm::cast<llvm::Function>(callee.getCallee())->setCallingConv(call->getCallingConv());
  }
  return call;
}

llvm::Value* Emitter::ToRegister(llvm::Value* value) {
  if (value->getType()->isDoubleTy()) return value;
  if (value->getType()->isPointerTy()) return CreatePtrToInt(value, getInt64Ty());
  return CreateZExt(BitsOf(value), getInt64Ty());
}

llvm::Value* Emitter::FromRegister(llvm::Value* word, ir::TypeId type) {
  if (type == ir::kF64) return CreateBitCast(word, getDoubleTy());
  if (type >= ir::kPtr) return CreateIntToPtr(word, getPtrTy());
  return CreateBitCast(CreateTrunc(word, getIntNTy(ir::BitWidth(type))), module_.TypeOf(type));
}

Values Emitter::Send(llvm::ArrayRef<llvm::Value*> values, Registers registers) {
  Values sent(registers.integers, llvm::PoisonValue::get(getInt64Ty()));
  sent.append(registers.floats, llvm::PoisonValue::get(getDoubleTy()));
  Places places(registers);
  for (llvm::Value* value : values) {
    const bool is_vector = value->getType()->isVectorTy();
    const auto index =
        is_vector ? std::nullopt : places.NextRegister(value->getType()->isDoubleTy());
    if (index) {
      sent[*index] = ToRegister(value);
    } else {
      StoreContext(value, places.NextTransfer(is_vector));
    }
  }
  return sent;
}

Values Emitter::Receive(llvm::ArrayRef<ir::TypeId> types, Registers registers,
                        llvm::function_ref<llvm::Value*(uint32_t)> read_register) {
  Values values;
  Places places(registers);
  for (const ir::TypeId type : types) {
    const bool is_vector = type == ir::kV128;
    const auto index = is_vector ? std::nullopt : places.NextRegister(type == ir::kF64);
    values.push_back(index ? FromRegister(read_register(*index), type)
                           : LoadContext(type, places.NextTransfer(is_vector)));
  }
  return values;
}

llvm::CallInst* Emitter::CallIngot(llvm::Value* callee, llvm::Value* heap, llvm::Value* shadow,
                                   llvm::ArrayRef<llvm::Value*> args) {
  const Convention& convention = module_.convention();
  Values registers = {heap, shadow};
  registers.append(Send(args, convention.arguments));
  llvm::CallInst* call = CreateCall(module_.prototype(), callee, registers);
  call->setCallingConv(CallingConvOf(convention.calls));
  return call;
}

Values Emitter::ReceiveParams(llvm::ArrayRef<ir::TypeId> types) {
  return Receive(types, module_.convention().arguments,
                 [&](uint32_t index) { return function_.getArg(kFirstArgument + index); });
}

void Emitter::Return(llvm::Value* heap, llvm::ArrayRef<llvm::Value*> results) {
  const Values registers = Send(results, module_.convention().results);
  llvm::Value* all =
      CreateInsertValue(llvm::PoisonValue::get(function_.getReturnType()), heap, kHeapPointer);
  for (uint32_t index = 0; index < registers.size(); ++index) {
    if (!llvm::isa<llvm::PoisonValue>(registers[index])) {
      all = CreateInsertValue(all, registers[index], kFirstResult + index);
    }
  }
  CreateRet(all);
}

Values Emitter::ReceiveResults(llvm::Value* call, llvm::ArrayRef<ir::TypeId> types) {
  return Receive(types, module_.convention().results,
                 [&](uint32_t index) { return CreateExtractValue(call, kFirstResult + index); });
}

void Emitter::StoreRaised(llvm::Value* heap, llvm::ArrayRef<llvm::Value*> values) {
  StoreContext(heap, offsetof(IngotContext, heap_pointer));
  Send(values, {});
}

void Emitter::ReturnRaised() { Return(llvm::ConstantPointerNull::get(getPtrTy()), {}); }

Values Emitter::ReceiveRaised(llvm::ArrayRef<ir::TypeId> types) {
  return Receive(types, {}, nullptr);
}

}  // namespace ingot::codegen
